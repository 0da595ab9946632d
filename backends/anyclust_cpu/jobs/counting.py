"""The records of the counting kernels."""

from anyclust_cpu.records import Bytes, Constant, Float64s, Int32s, Int64s, Record

FIRST_SLOT_BITS = 12


class PairCounts(Record):
    """Two columns of integers, and a table for each task over a range of each."""

    count: int
    task_rows: int
    first: Bytes
    first_step: int  # bytes
    first_least: int
    height: int
    second: Bytes
    second_step: int
    second_least: int
    width: int
    weights: Float64s
    table_size: int  # at least height * width + 1: the cell after the table takes the pairs out of range
    counts: Int32s  # (tasks, table_size)
    sums: Float64s  # (tasks, table_size)
    first_type: Constant
    second_type: Constant
    weighted: Constant


class Numbering(Record):
    """Items of a fixed size, which each task numbers by their bytes, in the order that it meets them."""

    count: int
    task_rows: int
    items: Bytes
    step: int  # bytes
    words: int  # in one item
    codes: Int32s  # (count,)
    found: Int64s  # (tasks,) distinct items
    # (tasks, task_rows) for each of a task's numbers, a row that has it; later, what it is to become
    entries: Int32s
    word: Constant
    is_one_word: Constant
