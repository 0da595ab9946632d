"""Sums about a point, and affine maps."""

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.block import Block
from anyclust.core.moments import split_origin
from anyclust_cpu import threads
from anyclust_cpu.buffers import aligned_empty, aligned_zeros, contiguous, padded, round_up
from anyclust_cpu.jobs.moments import COLUMN_LANES, Affine, ColumnSums, ProductSums
from anyclust_cpu.jobs.source import RUN_ROWS
from anyclust_cpu.loader import Kernel, load_kernel
from anyclust_cpu.processor import PANEL, processor
from anyclust_cpu.source import describe, run_buffer_bytes
from anyclust_cpu.tasks import LEAST_TASK_WORK, MOST_TASK_WORK, MOST_TASKS, even_or_one, table_count

_MOST_TABLE_BYTES = 24 << 20
_STRIPE_COLUMNS = 256  # every stripe reads all columns, which so many of its own repay
_CHUNK_BYTES = 256 << 10


def column_sums(block: Block, about: HostArray) -> HostArray:
    stride = round_up(block.d, COLUMN_LANES)
    work = block.n * (8 + stride)
    tasks = _table_count(work, 3 * stride)
    job = ColumnSums(
        source=describe(block),
        weights=contiguous(block.weights),
        about=padded(about, stride, "float64"),
        stride=stride,
        task_rows=-(-block.n // tasks),
        tables=aligned_zeros((tasks, 3 * stride)),
    )
    threads.run(
        load_kernel("moments.column_sums", real=job.source.real), job, tasks, work, run_buffer_bytes(job.source)
    )
    sums: HostArray = job.tables.sum(axis=0).reshape(-1, 3, COLUMN_LANES).mT.reshape(-1, 3)[: block.d]
    return sums


def product_sums(block: Block, about: HostArray, real: str) -> HostArray:
    lanes = 2 * _register_lanes(real)
    stride = round_up(block.d, lanes)
    size, row_work = stride + stride * (stride + lanes) // 2, stride + stride * (stride + lanes) // (2 * lanes)
    bands = _table_count(block.n * row_work, size)
    stripes = 1 if block.d < 1024 else even_or_one(block.d // _STRIPE_COLUMNS)
    job = ProductSums(
        source=describe(block),
        weights=contiguous(block.weights),
        about=padded(about, stride, real),
        stride=stride,
        band_rows=min(-(-block.n // bands), max(MOST_TASK_WORK * stripes // row_work, 256)),
        # Two panels fit in the first cache. Longer sums spare the table, but lose more in float32.
        chunk_rows=min(round_up(block.n, 8), 40 if block.d <= 32 else 168),
        stripes=stripes,
        tables=aligned_zeros((bands, size)),
        table_size=size,
    )
    kernel = load_kernel("moments.product_sums", real=job.source.real, working=real, lanes=lanes)
    scratch = 8 * job.chunk_rows * (stride + PANEL) + run_buffer_bytes(job.source)
    for first in range(0, block.n, bands * job.band_rows):
        job.first_row = first
        threads.run(kernel, job, bands * stripes, min(block.n, bands * job.band_rows) * row_work, scratch)
    return _unpacked(job.tables.sum(axis=0), stride, lanes)[: 1 + block.d, : block.d]


def _unpacked(table: HostArray, stride: int, lanes: int) -> HostArray:
    sums = np.empty((1 + stride, stride))
    sums[0], products = table[:stride], sums[1:]
    for start in range(0, stride, lanes):
        stop = start + lanes
        panel = table[stride + start * stop // 2 :][: stop * lanes].reshape(stop, lanes)
        products[start:stop, :stop] = panel.T
        products[:stop, start:stop] = panel
    return sums


def rescale(
    block: Block, origin: HostArray, factors: HostArray, shifts: HostArray, dtype: str
) -> tuple[HostArray, np.bool_]:
    stride = round_up(block.d, COLUMN_LANES)
    origin, factors, shifts = (padded(part, stride, "float64") for part in (origin, factors, shifts))
    job = Affine(source=describe(block), origin=origin, factors=factors, shifts=shifts, outputs=block.d, chunk_rows=1)
    kernel = load_kernel("moments.rescale", real=job.source.real)
    return _mapped(kernel, job, 8 + 2 * stride, run_buffer_bytes(job.source), dtype)


def project(
    block: Block, origin: HostArray, matrix: HostArray, shifts: HostArray, dtype: str
) -> tuple[HostArray, np.bool_]:
    source, outputs = describe(block), matrix.shape[1]
    real, register = source.real, _register_lanes(source.real)
    lanes = register if outputs <= register else 2 * register
    # The odd number of cache lines keeps a tile's rows from competing for one set of the cache.
    stride, columns = round_up(block.d, PANEL) | PANEL, round_up(outputs, lanes)
    head, shifts = split_origin(origin, matrix, shifts, real)
    panels = aligned_empty(block.d * columns, real).reshape(-1, block.d, lanes)
    panels[:] = padded(matrix, columns, real).reshape(block.d, -1, lanes).swapaxes(0, 1)
    job = Affine(
        source=source,
        origin=padded(head, stride, real),
        factors=panels,
        shifts=padded(shifts, columns, real),
        stride=stride,
        outputs=outputs,
        chunk_rows=(RUN_ROWS if source.is_by_column else 8)
        if panels.nbytes <= _CHUNK_BYTES
        else round_up(max(_CHUNK_BYTES // (4 * stride), 32), 8),
    )
    kernel = load_kernel("moments.project", real=real, lanes=lanes)
    row_work = 8 + stride + columns * (block.d + 16) // (2 * register)
    return _mapped(kernel, job, row_work, 8 * job.chunk_rows * (stride + PANEL) + run_buffer_bytes(source), dtype)


def _mapped(kernel: Kernel, job: Affine, row_work: int, scratch: int, dtype: str) -> tuple[HostArray, np.bool_]:
    rows = job.source.count
    task_work = min(max(rows * row_work // MOST_TASKS, LEAST_TASK_WORK), MOST_TASK_WORK)
    job.task_rows = round_up(task_work // row_work + 1, job.chunk_rows)
    job.out, job.faults = np.empty((rows, job.outputs), job.source.real), np.empty(-(-rows // job.task_rows))
    threads.run(kernel, job, len(job.faults), rows * row_work, scratch)
    return job.out.astype(dtype, copy=False), ~job.faults.any()


def _register_lanes(real: str) -> int:
    return processor().register_lanes // (1 if real == "float32" else 2)


def _table_count(work: int, size: int) -> int:
    return table_count(work, size, most=_MOST_TABLE_BYTES // (8 * size))
