"""Hinge losses of many planes."""

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.block import Block
from anyclust.core.planes import Hinges, HingeSums
from anyclust_cpu import threads
from anyclust_cpu.buffers import contiguous, round_up
from anyclust_cpu.jobs.margins import LANES, PRODUCTS, SCORES, SLOPES, SUMS, Margins
from anyclust_cpu.loader import load_kernel
from anyclust_cpu.processor import processor
from anyclust_cpu.source import describe
from anyclust_cpu.tasks import LEAST_TASK_WORK, MOST_TASK_WORK, even_or_one

_CHUNK_BYTES, _BATCH_BYTES, _TABLE_BYTES = 128 << 10, 512 << 10, 16 << 20
_MOST_TASKS = 32


def scores(block: Block, planes: HostArray) -> HostArray:
    job, result = _job(block, Hinges(np.zeros(block.d), planes, np.ones((4, 1)), 0)), np.empty((block.n, len(planes)))
    job.scores = result
    _run(job, SCORES, 0)
    job.scores = None
    return result


def hinge_sums(block: Block, model: Hinges, is_full: bool) -> HingeSums:
    job, width = _job(block, model), block.d + 1
    job.bands = np.empty((job.groups, block.n), np.uint8) if is_full else None
    table = _run(job, SUMS, 2 + 3 * job.stride)
    pull, band_pull, diagonal = (table[:, at : at + width] for at in range(2, table.shape[1], job.stride))
    return HingeSums(table[:, 0], table[:, 1], pull, band_pull, _curvatures(job) if is_full else diagonal)


def hinge_products(block: Block, model: Hinges, directions: HostArray) -> HostArray:
    job = _job(block, model, directions)
    return _run(job, PRODUCTS, job.stride)[:, : block.d + 1]


def hinge_slopes(block: Block, model: Hinges, directions: HostArray, lengths: HostArray) -> HostArray:
    job = _job(block, model, directions)
    job.lengths = contiguous(lengths)
    return _run(job, SLOPES, len(lengths)).T


def _job(block: Block, model: Hinges, directions: HostArray | None = None) -> Margins:
    # Small fits would spend most of their time on making the job afresh.
    job = block.memo.get(Margins) or block.memo.keep(_new_job(block))
    count, width = model.planes.shape
    lines = np.zeros((round_up(count, LANES), 2 * job.stride + 4))
    lines[:count, :width], lines[count:, job.stride + 3] = model.planes, 1
    lines[:count, job.stride : job.stride + 4] = model.table.T
    if directions is not None:
        lines[:count, job.stride + 4 : job.stride + 4 + width] = directions
    job.planes = lines.reshape(-1, LANES, lines.shape[1]).mT.copy()
    job.count, job.groups, job.origin, job.ceiling = count, len(job.planes), contiguous(model.origin), model.ceiling
    return job


def _new_job(block: Block) -> Margins:
    stride = round_up(block.d + 1, LANES) | LANES  # An odd number of cache lines spreads rows over the cache.
    return Margins(
        source=describe(block),
        weights=contiguous(block.weights),
        targets=None if block.targets is None else np.require(block.targets, np.int32, ["C", "A"]),
        stride=stride,
        chunk_rows=round_up(min(_CHUNK_BYTES // (8 * stride) + 1, 64), 8),
        batch=max(min(_BATCH_BYTES // (8 * stride), 128), 48),
    )


def _run(job: Margins, ending: int, lines: int) -> HostArray:
    """Run the kernel with a table for each task, and return their sum, as (count, lines)."""
    rows, size = job.source.count, job.groups * lines * LANES
    work = rows * (job.stride + job.groups * (20 + job.stride + 2 * lines * (ending == SLOPES)))
    wanted = min(work // LEAST_TASK_WORK, _MOST_TASKS, max(_TABLE_BYTES // (8 * size + 1), 2))
    job.task_rows = round_up(-(-rows // max(even_or_one(wanted), work // MOST_TASK_WORK)), 8)
    tasks = -(-rows // job.task_rows)
    job.ending, job.lines, job.tables = ending, lines, np.zeros((tasks, job.groups, lines, LANES))
    scratch = 8 * (job.chunk_rows * (job.stride + 4 * LANES) + job.stride + 8)
    threads.run(load_kernel("margins.evaluate", real=job.source.real), job, tasks, work, scratch)
    total: HostArray = job.tables[0] if tasks == 1 else job.tables.sum(axis=0)
    job.tables = None
    return total.mT.reshape(job.groups * LANES, lines)[: job.count]


def _curvatures(job: Margins) -> HostArray:
    rows, width, cells = job.source.count, job.source.width + 1, job.stride**2
    work = 30 + cells // 32
    most = max(_TABLE_BYTES // (8 * cells), 2)
    job.parts = max(even_or_one(min(rows * job.count * work // LEAST_TASK_WORK, _MOST_TASKS, most)) // job.count, 1)
    job.part_rows = min(-(-rows // job.parts), MOST_TASK_WORK // work + job.batch)
    job.curvatures = tables = np.zeros((job.count, job.parts, job.stride, job.stride))
    kernel = load_kernel("margins.sum_curvatures", real=job.source.real, lanes=processor().register_lanes)
    for first in range(0, rows, job.parts * job.part_rows):
        job.first_row = first
        scratch = 8 * (job.batch + 3) * job.stride + 128
        threads.run(kernel, job, job.count * job.parts, job.count * job.parts * job.part_rows * work, scratch)
    job.curvatures = job.bands = None
    upper = (tables[:, 0] if job.parts == 1 else tables.sum(axis=1))[:, :width, :width]
    columns = np.arange(width)
    return np.where(columns[:, None] > columns, upper.mT, upper)
