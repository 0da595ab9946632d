"""Sums by a given label."""

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.block import Block
from anyclust.core.statistics import GroupSums
from anyclust_cpu import threads
from anyclust_cpu.buffers import contiguous, round_up
from anyclust_cpu.jobs.groups import Grouping
from anyclust_cpu.jobs.source import SUM_LANES
from anyclust_cpu.loader import load_kernel
from anyclust_cpu.source import describe, row_buffer_bytes
from anyclust_cpu.tasks import MOST_TASKS

_LEAST_TASK_WORK = 150_000
_MOST_TABLE_CELLS = 2 << 20


def group_sums(block: Block, points: HostArray) -> GroupSums:
    stride, work = round_up(block.d, SUM_LANES) + SUM_LANES, block.n * (20 + 2 * block.d)
    cells = len(points) * stride
    wanted = min(work // max(_LEAST_TASK_WORK, 16 * cells), MOST_TASKS, _MOST_TABLE_CELLS // cells)
    task_rows = -(-block.n // max(wanted, 1))
    tables = np.zeros((-(-block.n // task_rows), cells + 16))  # The spare cells keep tasks off each other's lines.
    job = Grouping(
        source=describe(block),
        weights=contiguous(block.weights),
        targets=contiguous(np.asarray(block.targets, np.int32)),
        points=contiguous(points),
        stride=stride,
        table_size=tables.shape[1],
        task_rows=task_rows,
        tables=tables,
    )
    kernel = load_kernel("groups.group_sums", real=job.source.real)
    threads.run(kernel, job, len(tables), work, row_buffer_bytes(block.d))
    return GroupSums.from_table(tables.sum(axis=0)[:cells].reshape(-1, stride), block.d)
