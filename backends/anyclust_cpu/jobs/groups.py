"""The record of the kernel that sums by a given label."""

from anyclust_cpu.jobs.source import Source
from anyclust_cpu.records import Float64s, Int32s, Record


class Grouping(Record):
    """A table has a row per point: its offset sums, padded to whole vectors, then three totals."""

    source: Source
    weights: Float64s
    targets: Int32s
    points: Float64s  # (count, width)
    stride: int
    table_size: int
    task_rows: int
    tables: Float64s  # (tasks, table_size)
