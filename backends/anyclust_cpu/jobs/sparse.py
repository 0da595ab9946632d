"""The records of the kernels for sparse rows."""

from anyclust_cpu.records import Constant, Float32s, Float64s, Int32s, Int64s, Reals, Record

LANES = 8


class SparseRows(Record):
    count: int
    width: int
    starts: Int64s  # (count + 1,)
    columns: Int32s
    values: Reals
    scales: Float64s
    weights: Float64s
    squares: Float64s  # (count,) squared lengths, unscaled
    faults: Int64s  # (2,) whether a row repeats a column, and whether a column is out of range
    real: Constant


class SparsePass(Record):
    """Each result is made only if it has an array."""

    rows: SparseRows
    task_rows: int
    count: int
    stride: int  # count, padded to whole vectors
    points: Float64s  # (count, width)
    table: Float64s  # (width, stride) the points transposed; null if there are too few values to repay that
    task_columns: int
    point_squares: Float64s  # (stride,)
    least_share: float
    rounding: float
    labels: Int32s
    least: Float64s  # each row's distance from its nearest point
    reach: Float64s
    gains: Float64s  # (tasks, stride)
    rooted: int
    singles: Float32s  # (rows, count) distances
    doubles: Float64s
    offsets: Float64s  # (count, width)
    totals: Float64s  # (2, count) weights, then scatter
