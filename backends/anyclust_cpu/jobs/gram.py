"""The records of the kernel functions' kernels."""

from anyclust_cpu.jobs.source import Source
from anyclust_cpu.records import Bytes, Constant, Float64s, Int64s, Record

RUN = 64  # points whose kernel values are held at once


class Gram(Record):
    source: Source
    origin: Float64s
    scale: float
    task_rows: int
    # The rows in the frame, one in each lane; both are null if they are to be packed in scratch space.
    panels: Bytes  # (rows / lanes, width, lanes) of the type `working`
    row_squares: Float64s
    is_packed: int
    count: int
    points: Bytes  # (count, width) of the type `working`
    squares: Float64s
    form: int
    coef0: float
    degree: int
    by_differences: int
    matrix: Bytes  # (count, rows) of the type `working`, or null if `sums` is wanted
    groups: int
    starts: Int64s
    outputs: int
    factors: Float64s  # (outputs, count)
    sums: Float64s  # (groups, outputs, padded_rows), zeroed
    padded_rows: int
    working: Constant
    lanes: Constant


class Combination(Record):
    source: Source
    count: int
    chosen: Int64s
    factors: Float64s
    task_columns: int
    total: Float64s  # (width, padded to whole panels), zeroed
