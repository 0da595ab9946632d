"""Kernel values between a block's rows and some points."""

from typing import NamedTuple

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.block import Block
from anyclust.core.similarity import Framed, Similarity
from anyclust_cpu import threads
from anyclust_cpu.buffers import aligned_empty, contiguous, round_up
from anyclust_cpu.jobs.gram import RUN, Combination, Gram
from anyclust_cpu.loader import load_kernel
from anyclust_cpu.processor import PANEL, processor
from anyclust_cpu.source import describe, row_buffer_bytes

_TASK_BYTES = 400 << 10
_MOST_TASK_ROWS = 128


class _Packed(NamedTuple):
    """A block's memo: its rows in the frame of `kernel`."""

    kernel: Similarity
    panels: HostArray
    squares: HostArray


def gram(block: Block, points: Framed, kernel: Similarity) -> HostArray:
    matrix = np.empty((len(points.values), block.n), kernel.real)
    _run(block, points, kernel, Gram(matrix=matrix, groups=1, outputs=0, starts=np.array([0, len(matrix)], np.int64)))
    return matrix


def expand(block: Block, points: Framed, kernel: Similarity, factors: HostArray, starts: HostArray) -> HostArray:
    groups, outputs, padded_rows = len(starts) - 1, len(factors), round_up(block.n, _lanes(kernel))
    sums, starts = np.zeros((groups, outputs, padded_rows)), starts.astype(np.int64)
    job = Gram(sums=sums, groups=groups, outputs=outputs, starts=starts, padded_rows=padded_rows)
    job.factors = contiguous(factors)
    _run(block, points, kernel, job)
    return sums[:, :, : block.n]


def _lanes(kernel: Similarity) -> int:
    """Two registers to a row of a tile."""
    return processor().register_lanes * (2 if kernel.real == "float32" else 1)


def _run(block: Block, points: Framed, kernel: Similarity, job: Gram) -> None:
    lanes, row_bytes = _lanes(kernel), block.d * points.values.itemsize
    job.source, job.origin, job.scale = describe(block), contiguous(kernel.origin), kernel.scale
    job.count, job.points, job.squares = len(points.values), contiguous(points.values), contiguous(points.squares)
    job.form, job.coef0, job.degree = kernel.form, kernel.coef0, kernel.degree
    job.by_differences = kernel.by_differences
    job.task_rows = max(min(_TASK_BYTES // row_bytes, _MOST_TASK_ROWS) // lanes, 1) * lanes
    packed, padded_rows = block.memo.get(_Packed), round_up(block.n, lanes)
    if packed is not None and packed.kernel is kernel:
        job.is_packed = True
    elif padded_rows * row_bytes <= block.memo.budget:
        packed = _Packed(kernel, aligned_empty(padded_rows * row_bytes, np.uint8), np.empty(padded_rows))
    else:
        packed = None
    if packed is not None:
        job.panels, job.row_squares = packed.panels, packed.squares
    threads.run(
        load_kernel("gram.evaluate", real=job.source.real, working=kernel.real, lanes=lanes),
        job,
        tasks=-(-block.n // job.task_rows),
        work=block.n * (block.d + job.count * (2 + row_bytes / 100 + job.outputs / 12)),
        scratch_bytes=8 * RUN * lanes + row_buffer_bytes(block.d) + job.task_rows * (row_bytes + 8),
    )
    if packed is not None:
        block.memo.keep(packed)


def combine(block: Block, chosen: HostArray, factors: HostArray) -> HostArray:
    source, total = describe(block), np.zeros(round_up(block.d, PANEL))
    # A converter writes a whole row, so such rows are not split among tasks.
    columns = len(total) if source.converter else 1024
    job = Combination(
        source=source,
        count=len(chosen),
        chosen=chosen.astype(np.int64),
        factors=contiguous(factors),
        task_columns=columns,
        total=total,
    )
    kernel = load_kernel("gram.combine", real=source.real)
    threads.run(kernel, job, -(-block.d // columns), len(chosen) * block.d, row_buffer_bytes(block.d))
    return total[: block.d]
