"""The record of the kernel that prices swaps of medoids."""

from anyclust_cpu.records import Constant, Float64s, Int32s, Reals, Record

LANES = 16  # candidates that are priced side by side


class Swaps(Record):
    rows: int
    task_rows: int
    width: int  # candidates
    distances: Reals
    row_step: int  # in values
    weights: Float64s
    owners: Int32s
    first: Float64s
    second: Float64s
    count: int
    stride: int  # width, padded to whole vectors
    tables: Float64s  # (tasks, count + 1, stride): the losses of each medoid's rows, then the gains of all
    real: Constant
