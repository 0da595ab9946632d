"""The records of the kernels that measure rows against centres."""

from anyclust_cpu.jobs.screen import Screen
from anyclust_cpu.jobs.source import Source
from anyclust_cpu.records import Float32s, Float64s, Int32s, Int64s, Record

NARROW_WIDTH = 64  # the most columns of rows that can be read one to a lane
SHORTEN, GAIN, RANK = range(3)  # the endings of a sweep


class Assignment(Record):
    """Each row's nearest point, with bounds on its distances, in the screen's scale."""

    source: Source
    centred_source: Source  # for narrow rows: the same, read in the screen's frame
    screen: Screen
    chunk_rows: int
    groups: int
    group_shift: int  # a group is 2 ** group_shift consecutive slots
    fresh: int  # the bounds hold nothing yet
    slots: Int32s  # (rows,); if null, no state is kept
    upper: Float32s  # (rows,) at least the distance to the row's own point
    lower: Float32s  # (chunks, groups, chunk_rows) at most the distance to any other point of the group
    drifts: Float32s  # (slots,)
    group_drifts: Float32s  # (groups,)
    neighbourhoods: Float32s  # for narrow rows, in place of the drifts: see `Neighbourhood`
    moved: Int64s  # (1,) counts changes of label
    labels: Int32s  # (rows,), or null
    distances: Float64s  # (rows,), or null


class Neighbourhood(Record):
    """For each point, four numbers that age the bounds of its rows. All are in the screen's scale.

    They are its drift; the greatest drift of the others within some radius; the distance to the
    nearest one beyond that radius; and the distance to the nearest of all.
    """

    screen: Screen
    drifts: Float32s
    totals: Float64s  # each point's weight and scatter, as a hint for the radius
    totals_stride: int
    table: Float32s  # (count, 4)


class Sweep(Record):
    """Exact distances from each row to the points that may be within its reach."""

    source: Source
    screen: Screen  # or null, to measure every pair
    points: Float64s
    count: int
    chunk_rows: int
    task_rows: int
    kept: int
    reach: Float64s  # (rows, kept)
    labels: Int32s  # (rows, kept)
    weights: Float64s
    gains: Float64s  # (tasks, gains_stride)
    gains_stride: int
    ending: int


class Summation(Record):
    """A table with a row per point: its offset sums, padded, then SUM_LANES totals."""

    source: Source
    weights: Float64s
    points: Float64s
    previous: Float64s
    count: int
    stride: int
    order: Int32s
    slots: Int32s  # (rows,) where each row belongs
    summed: Int32s  # (rows,) where the table has it, or -1
    task_rows: int
    tables: Float64s  # (tasks, count, stride)
    report: Float64s  # (count * (width + 2) + 1,) offsets, weights, scatter, and how many points are spoiled
    spoiled: Int32s  # (count,)
