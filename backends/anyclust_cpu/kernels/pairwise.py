"""The kernel for all distances. They are the result, so there is nothing to screen out."""

import numpy as np

from anyclust_cpu.jobs import PAIRWISE_LANES, Pairwise
from anyclust_cpu.kernels.language import compiled, is_set, local, pointer_to
from anyclust_cpu.kernels.rows import read_row
from anyclust_cpu.kernels.tiles import ROWS, spread
from anyclust_cpu.kernels.vectors import convert, full, lane_numbers, load, root, store
from anyclust_cpu.records import Pointer

_TILE = ROWS * PAIRWISE_LANES


@compiled
def _write(out: Pointer, tile: Pointer, rows: int, left: int, stride: int) -> None:
    for row in range(rows):
        if left >= PAIRWISE_LANES:
            store(out + row * stride, convert(load(tile + row * PAIRWISE_LANES, PAIRWISE_LANES), out))
        else:
            for lane in range(left):
                out[row * stride + lane] = tile[row * PAIRWISE_LANES + lane]


@compiled
def pairwise(job: Pairwise, task: int, scratch: Pointer) -> None:
    source, width = job.source, job.source.width
    listed, tile = local(np.int32, ROWS), local(np.float64, _TILE)
    store(listed, lane_numbers(ROWS))
    first, rows = task * job.task_rows, pointer_to(np.float64, scratch) + width + 8
    count = min(job.task_rows, source.count - first)
    for position in range((count + ROWS - 1) // ROWS * ROWS):
        values = read_row(source, first + min(position, count - 1), scratch)
        for column in range(width):
            rows[position * width + column] = values[column]
    for point in range(0, job.count, PAIRWISE_LANES):
        for position in range(0, count, ROWS):
            squares = full(0.0, PAIRWISE_LANES, ROWS)
            for column in range(width):
                panel = load(job.panels + point * width + column * PAIRWISE_LANES, PAIRWISE_LANES)
                gaps = spread(rows + position * width + column, listed, width, PAIRWISE_LANES) - panel
                squares += gaps * gaps
            store(tile, root(squares) if job.rooted else squares)
            at, filled = (first + position) * job.count + point, min(ROWS, count - position)
            if is_set(job.singles):
                _write(job.singles + at, tile, filled, job.count - point, job.count)
            else:
                _write(job.doubles + at, tile, filled, job.count - point, job.count)
