"""The records of the hinge losses' kernels."""

from anyclust_cpu.jobs.source import Source
from anyclust_cpu.records import Bytes, Constant, Float64s, Int32s, Record

LANES = 8  # planes side by side
SCORES, SUMS, PRODUCTS, SLOPES = range(4)


class Margins(Record):
    """Planes lie one in each lane, in groups. `planes` and each table are (groups, lines, LANES).

    The lines of `planes` are its `stride` entries, the four of `Hinges.table`, and a direction's entries.
    Those of SUMS are the losses, the slack, and `stride` each of the pull, the band's pull and the diagonal.
    """

    source: Source
    weights: Float64s
    targets: Int32s
    origin: Float64s
    stride: int  # width + 1, padded
    count: int
    groups: int
    planes: Float64s
    ceiling: float
    ending: int
    chunk_rows: int
    task_rows: int
    tables: Float64s  # one for each task
    lines: int
    lengths: Float64s  # (lines,) for SLOPES
    scores: Float64s  # (rows, count) for SCORES
    bands: Bytes  # (groups, rows), with a bit for each lane; null if the diagonal is wanted instead
    # Full curvatures are summed afterwards, by `parts` tasks for each plane.
    first_row: int
    part_rows: int
    parts: int
    batch: int
    curvatures: Float64s  # (count, parts, stride, stride), of which the upper triangle is filled
    lanes: Constant
