"""The records of the moments kernels. Arrays with an entry per column are padded with zeros to whole vectors."""

from anyclust_cpu.jobs.source import Source
from anyclust_cpu.records import Bytes, Constant, Float64s, Record

COLUMN_LANES = 8


class ColumnSums(Record):
    source: Source
    weights: Float64s
    about: Float64s
    stride: int
    task_rows: int
    tables: Float64s  # (tasks, stride / COLUMN_LANES, 3, COLUMN_LANES)


class ProductSums(Record):
    """Each band of rows has a table: a line of offset sums, then the upper triangle of the products.

    The triangle is stored a panel of `lanes` columns at a time, down to the end of its diagonal block.
    """

    source: Source
    weights: Float64s
    about: Bytes  # of the working type
    stride: int
    first_row: int
    band_rows: int
    chunk_rows: int
    stripes: int  # tasks that share a band, taking its panels in turn
    tables: Float64s
    table_size: int
    working: Constant
    lanes: Constant


class Affine(Record):
    """The map is in float64 for `rescale`, and in the rows' own type for `project`. `out` is of the rows' type."""

    source: Source
    origin: Bytes
    factors: Bytes  # for `project`: (panels, width, lanes)
    shifts: Bytes
    stride: int
    outputs: int
    task_rows: int
    chunk_rows: int
    out: Bytes  # (rows, outputs)
    faults: Float64s  # (tasks,) not 0 if the task wrote a value that it should not have
    lanes: Constant
