"""The record of the kernel for rows of numbers and categories."""

from anyclust_cpu.records import Constant, Float64s, Int32s, Int64s, Reals, Record

LANES = 32  # rows that are measured side by side


class Matching(Record):
    """Each result is made only if it has an array. `real` is the type of the codes."""

    rows: int
    task_rows: int
    code_width: int
    number_width: int
    codes: Reals  # (q, rows)
    numbers: Float64s  # (p, rows)
    weights: Float64s
    factors: Float64s
    gamma: float
    count: int
    points: Float64s  # (count, p + q)
    point_codes: Reals  # (count, q)
    labels: Int32s
    least: Float64s  # each row's distance from its nearest point
    distances: Float64s  # (count, rows)
    reach: Float64s
    gains: Float64s  # (tasks, count, LANES)
    # (tasks, count, table_width): the columns of `PrototypeSums.unpack`, then weights of categories.
    tables: Float64s
    table_width: int
    tallied_count: int
    tallied: Int64s  # for each column of codes that is tallied, its number and its start in a table's row
    real: Constant
