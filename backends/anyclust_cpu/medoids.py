"""Rows against rows that might become medoids."""

import numpy as np

from anyclust.core.arrays import HostArray, result_dtype
from anyclust.core.block import Block
from anyclust_cpu import threads
from anyclust_cpu.buffers import aligned_zeros, contiguous, round_up
from anyclust_cpu.jobs.medoids import LANES, Swaps
from anyclust_cpu.loader import load_kernel
from anyclust_cpu.tasks import even_or_one

_MOST_TASKS = 16
_LEAST_TASK_ROWS = 1024


def swap_changes(block: Block, first: HostArray, second: HostArray, count: int) -> HostArray:
    values, real, stride = block.values, result_dtype(block.values), round_up(block.d, LANES)
    if values.dtype != real or values.strides[1] != values.itemsize or not values.flags.aligned:
        values = np.array(values, real, order="C")
    tasks = even_or_one(min(block.n // max(_LEAST_TASK_ROWS, 8 * count), _MOST_TASKS))
    tables = aligned_zeros((tasks, count + 1, stride))
    job = Swaps(
        rows=block.n,
        task_rows=-(-block.n // tasks),
        width=block.d,
        distances=values,
        row_step=values.strides[0] // values.itemsize,
        weights=contiguous(block.weights),
        owners=contiguous(block.targets),
        first=contiguous(first),
        second=contiguous(second),
        count=count,
        stride=stride,
        tables=tables,
    )
    threads.run(load_kernel("medoids.price", real=real), job, tasks, block.n * stride * 0.7)
    table = tables.sum(axis=0)[:, : block.d]
    changes: HostArray = table[:count] + table[count]
    return changes
