"""Passes of a Gaussian mixture."""

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.block import Block
from anyclust.core.gaussians import FULL, NO_PRODUCTS, Gaussians, GaussianSums, RowDensities
from anyclust_cpu import threads
from anyclust_cpu.buffers import contiguous, padded, round_up
from anyclust_cpu.jobs.mixture import LEAST_EXPONENT, MOST_MIXTURE_ROWS, Mixture
from anyclust_cpu.loader import load_kernel
from anyclust_cpu.processor import PANEL, processor
from anyclust_cpu.source import describe
from anyclust_cpu.tasks import MOST_TASK_WORK, table_count

_CHUNK_BYTES = 512 << 10
_MOST_TABLE_BYTES = 32 << 20


def gaussian(block: Block, model: Gaussians, products: int, is_hard: bool) -> GaussianSums:
    job, (count, width) = _job(block, model), model.means.shape
    lines = width if products == FULL else int(products != NO_PRODUCTS)
    job.products, job.is_hard, job.cutoff, job.weights = products, is_hard, model.cutoff, contiguous(block.weights)
    job.component_size = PANEL + (1 + lines) * job.stride
    table = _run(job, model)
    sums = table[PANEL:].reshape(count, job.component_size)
    moments = sums[:, PANEL:].reshape(count, 1 + lines, job.stride)[:, :, :width]
    second = moments[:, 1:]
    if products == FULL:
        second = np.where(np.tri(width, dtype=bool), second.mT, second)
    return GaussianSums.pack(table[0], sums[:, 0], moments[:, 0], second)


def log_densities(block: Block, model: Gaussians, dtype: str | None) -> RowDensities:
    job = _job(block, model)
    job.scores, job.labels = np.empty(block.n), np.empty(block.n, np.int32)
    job.cutoff, job.component_size, probabilities = model.cutoff, 0, None
    if dtype is not None:
        job.cutoff, probabilities = LEAST_EXPONENT, np.empty((block.n, job.count), dtype)
        setattr(job, "singles" if dtype == "float32" else "doubles", probabilities)
    _run(job, model)
    return RowDensities(job.scores, job.labels, probabilities)


def _job(block: Block, model: Gaussians) -> Mixture:
    (count, width), is_full = model.means.shape, model.factors.ndim == 3
    # Diagonal tiles are half as high, since each sum needs a difference and two factors beside it.
    height = processor().tile_rows // (1 if model.real == "float32" else 2) // (1 if is_full else 2)
    stride, slots = round_up(width, PANEL), round_up(count, height)
    heads, factors, shifts = model.in_working_type()
    if is_full:
        factors, shifts = _side_by_side(factors.mT, height), padded(shifts, round_up(width, height), shifts.dtype)
    else:
        heads, factors, shifts = (_side_by_side(a[None], height) for a in (heads, factors, shifts))
    rows = min(_CHUNK_BYTES // (8 * (slots + 4 * stride)) + 1, MOST_MIXTURE_ROWS, block.n)
    return Mixture(
        source=describe(block, by_panel=True),
        count=count,
        slots=slots,
        stride=stride,
        chunk_rows=round_up(rows, PANEL),
        is_full=is_full,
        means=padded(model.means, stride, np.float64),
        heads=contiguous(heads),
        factors=factors,
        shifts=shifts,
        log_offsets=contiguous(model.log_offsets),
        height=height,
    )


def _side_by_side(stacks: HostArray, height: int) -> HostArray:
    """Lay (stacks, lines, width) out so that each `height` lines have their columns side by side."""
    count, lines, width = stacks.shape
    whole = np.zeros((count, round_up(lines, height), width), stacks.dtype)
    whole[:, :lines] = stacks
    return whole.reshape(-1, height, width).mT.copy()


def _run(job: Mixture, model: Gaussians) -> HostArray:
    """Run the kernel over all rows, with a table for each task, and return their sum."""
    rows, width = job.source.count, job.source.width
    job.table_size = size = PANEL + job.count * job.component_size
    work = 2 * width + job.count * (4 + (width * (width + 8) / 16 if job.is_full else width / 4))
    tasks = table_count(rows * work, size, most=max(_MOST_TABLE_BYTES // (8 * size), 2))
    job.task_rows = round_up(int(min(-(-rows // tasks), MOST_TASK_WORK // work + 1)), PANEL)
    job.tables = np.zeros((tasks, size))
    kernel = load_kernel("mixture.evaluate", real=model.real, height=job.height, is_full=job.is_full)
    scratch = 8 * (job.chunk_rows * (4 * job.stride + job.slots) + (2 * width + 1) * PANEL)
    for first in range(0, rows, tasks * job.task_rows):
        job.first_row = first
        threads.run(kernel, job, tasks, min(rows, tasks * job.task_rows) * work, scratch)
    total: HostArray = job.tables.sum(axis=0)
    return total
