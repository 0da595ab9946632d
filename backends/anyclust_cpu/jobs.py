"""The records that Python fills in and the kernels read."""

from anyclust_cpu.records import Bytes, Constant, Float32s, Float64s, Int32s, Int64s, Reals, Record

MOST_CHUNK_ROWS = 1024
MOST_SPAN = 256  # points in one scan, so that a point's number fits in the low byte of its score
QUANTISED_LENGTH = 32000.0  # rows and points are scaled to this length, so no int32 sum overflows
SUM_LANES = 4
COUNTER_STRIDE, FINISHED, SEEN = 8, 0, 1
NARROW_WIDTH = 64  # the most columns of rows that can be read one to a lane


class Team(Record):
    """Threads that share out the tasks of one kernel."""

    size: int
    kernel: int
    job: int
    tasks: int
    quota: int
    # A cache line for each member, with the tasks claimed from its range. Then one with the tasks
    # FINISHED, and those SEEN finished by the caller, or -1 if it stopped at its quota.
    counters: Int64s
    bell: Int64s  # counts the times that any caller has started work
    rung: int  # the bell before this team started
    patience: int


class Source(Record):
    """Rows of any type and layout, read as rows of the type `real`."""

    values: Bytes
    count: int
    width: int
    row_step: int  # bytes
    column_step: int  # bytes
    item_size: int
    scales: Float64s
    fixed_width: Constant  # `width`, if it is so small that loops over it should be unrolled; else 0
    converter: int  # the kernel that copies out a row or a panel; 0 if rows are read where they lie
    origin: Reals  # with `scale`, the frame of a screen
    scale: float
    centres: Constant
    scaled: Constant
    real: Constant
    stored: Constant
    half: Constant
    swapped: Constant


class Screen(Record):
    """Points in the form that the tile engine reads. A slot is a place in a panel."""

    count: int
    width: int
    slots: int
    span: int  # slots whose panels fit in the cache together
    stride: int  # width, padded to whole vectors
    words: int  # 32-bit steps along one row of a tile
    tile_stride: int
    scale: float
    own_error: float
    cross_error: float
    margin: int  # the most that quantising can take from an integer product
    points: Float64s  # (count, width)
    order: Int32s  # (slots,) the point in each slot
    origin: Reals  # (stride,)
    exact_origin: Float64s  # (stride,) the same values
    centred: Float32s  # (count, stride) by slot, from the origin, scaled
    panels: Float32s  # (slots / PANEL, words, PANEL)
    floors: Float32s  # (slots,) the point's part of a lower bound on the distance
    units: Float32s  # (slots,) what one step of the integer product is worth
    lengths: Float32s  # (slots,)
    lanes: Constant
    quantised: Constant


class Preparation(Record):
    screen: Screen
    slots_per_task: int
    previous: Float64s  # (count, width), or null
    drifts: Float32s  # (slots,) at least how far each point is from its previous place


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


class Mixture(Record):
    """A table starts with a panel that holds the log likelihood. Then, for each component, come a panel
    that holds its weight, a line of offset sums, and one or `width` lines of products.
    """

    source: Source
    weights: Float64s
    count: int
    slots: int  # count, padded to whole tiles
    stride: int  # width, padded to whole panels
    means: Float64s  # (count, stride)
    heads: Reals  # see `Gaussians.in_working_type`; laid out for tiles
    factors: Reals
    shifts: Reals
    log_offsets: Float64s
    cutoff: float
    is_hard: int
    products: int
    first_row: int
    task_rows: int
    chunk_rows: int
    tables: Float64s  # (tasks, table_size)
    table_size: int
    component_size: int
    scores: Float64s  # (rows,), or null
    labels: Int32s
    singles: Float32s  # (rows, count) probabilities; at most one of the two is set
    doubles: Float64s
    is_full: Constant
    height: Constant  # rows in a tile of reals


MOST_MIXTURE_ROWS = 256
SHORTEN, GAIN, RANK = range(3)  # the endings of a sweep
