"""Passes that need exact distances to the few points within each row's reach."""

import math

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.block import Block
from anyclust_cpu import threads
from anyclust_cpu.buffers import contiguous, round_up
from anyclust_cpu.jobs.centres import GAIN, NARROW_WIDTH, RANK, SHORTEN, Sweep
from anyclust_cpu.loader import load_kernel
from anyclust_cpu.screen import ScreenBuilder, narrow_kernel, screen_constants
from anyclust_cpu.source import describe, row_buffer_bytes

_MOST_TASKS = 256
_MOST_TASK_WORK = 200_000_000  # so that Ctrl-C is seen soon


def is_worth_screening(block: Block, count: int) -> bool:
    """Packing a row or a point costs about as much as measuring it three times."""
    return min(block.n, count) > 3 and block.n * count * (block.d + 16) > 500_000


def shorten(block: Block, points: HostArray, reach: HostArray) -> HostArray:
    shortened: HostArray = contiguous(reach)
    _sweep(block, points, SHORTEN, Sweep(kept=1, reach=shortened))
    return shortened


def gains(block: Block, points: HostArray, reach: HostArray) -> HostArray:
    job = Sweep(kept=1, reach=contiguous(reach), weights=contiguous(block.weights))
    _sweep(block, points, GAIN, job)
    totals: HostArray = job.gains[:, : len(points)].sum(axis=0)
    return totals


def rank(block: Block, points: HostArray, count: int) -> tuple[HostArray, HostArray]:
    job = Sweep(kept=count, reach=np.full((block.n, count), np.inf), labels=np.full((block.n, count), -1, np.int32))
    _sweep(block, points, RANK, job)
    return job.labels, job.reach


def _is_narrow(block: Block, count: int, ending: int) -> bool:
    """Whether measuring every pair, with a row in each lane, beats screening."""
    return ending != RANK and block.d <= NARROW_WIDTH and count * (block.d - 4) < 600


def _sweep(block: Block, points: HostArray, ending: int, job: Sweep) -> None:
    job.points, job.count, job.ending = contiguous(points), len(points), ending
    is_narrow = _is_narrow(block, job.count, ending)
    job.source = source = describe(block, by_panel=is_narrow)
    if is_narrow:
        unit, scratch, work = 2048, 32 * job.count, (job.count + 4) * (block.d + 2) / 6
    elif is_worth_screening(block, job.count):
        builder = ScreenBuilder(source, job.count)
        builder.fill(job.points)
        job.screen, job.chunk_rows = builder.screen, builder.chunk_rows(block.n)
        unit, scratch, work = job.chunk_rows, builder.scratch_bytes(job.chunk_rows), builder.work_per_row()
    else:
        unit, scratch, work = 256, row_buffer_bytes(block.d), job.count * (10 + block.d / 2)
    if ending == RANK:  # Keeping a long ranking costs more than finding it.
        work += 40 * job.kept * math.log2(job.count + 1)
        unit = min(unit, max(int(_MOST_TASK_WORK // work), 1))
    # Each task has totals of its own only when the ending is GAIN.
    job.task_rows = round_up(-(-block.n // _MOST_TASKS), unit) if ending == GAIN else unit
    tasks = -(-block.n // job.task_rows)
    if ending == GAIN:
        job.gains_stride = job.count + 8  # so that no two tasks share a cache line
        job.gains = np.zeros((tasks, job.gains_stride))
    kernel = narrow_kernel("sweep", block.d) if is_narrow else load_kernel("sweep.sweep", **screen_constants(source))
    threads.run(kernel, job, tasks=tasks, work=block.n * work, scratch_bytes=scratch)
