"""The record of a mixture's pass."""

from anyclust_cpu.jobs.source import Source
from anyclust_cpu.records import Constant, Float32s, Float64s, Int32s, Reals, Record

MOST_MIXTURE_ROWS = 256
LEAST_EXPONENT = -700.0  # the least that the kernel's `exp` takes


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
