"""The kernels that need every distance, so that there is nothing to screen out."""

import numpy as np

from anyclust_cpu.jobs.pairs import LANES, DistanceSums, Pairwise
from anyclust_cpu.kernels.language import compiled, is_set, local, pointer_to
from anyclust_cpu.kernels.measure import measure
from anyclust_cpu.kernels.rows import read_row
from anyclust_cpu.kernels.tiles import ROWS, spread_run, sum_rows
from anyclust_cpu.kernels.vectors import convert, full, lane_numbers, load, root, store, total, where
from anyclust_cpu.records import Pointer

_TILE = ROWS * LANES
_WIDEST_TILE = 2 * _TILE


@compiled
def _write(job: Pairwise, out: Pointer, tile: Pointer, first: int, rows: int, point: int) -> None:
    for row in range(first, first + rows):
        values, skipped = tile + (row - first) * LANES, row + 1 if job.is_condensed else 0
        line = out + (row * job.count - skipped * (skipped + 1) // 2 + point)
        if skipped <= point and point + LANES <= job.count:
            store(line, convert(load(values, LANES), out))
        else:
            for lane in range(max(skipped - point, 0), min(job.count - point, LANES)):
                line[lane] = values[lane]


@compiled
def pairwise(job: Pairwise, task: int, scratch: Pointer) -> None:
    source, width = job.source, job.width
    listed, tile = local(np.int32, ROWS), local(np.float64, _TILE)
    store(listed, lane_numbers(ROWS))
    first, rows = task * job.task_rows, pointer_to(np.float64, scratch) + width + 8
    count = min(job.task_rows, source.count - first)
    for position in range((count + ROWS - 1) // ROWS * ROWS):
        values = read_row(source, first + min(position, count - 1), scratch)
        for column in range(width):
            rows[position * width + column] = values[column]
    # A few panels at a time: they stay in the cache, and each row of the result gets a run of whole lines.
    span = max(min(2048 // width, 512) & -LANES, LANES)
    for start in range(first & -LANES if job.is_condensed else 0, job.count, span):
        for position in range(0, count, ROWS):
            for point in range(start, min(start + span, job.count), LANES):
                distances = measure(job, rows + position * width, listed, job.panels + point * width)
                store(tile, root(distances) if job.rooted else distances)
                if is_set(job.singles):
                    _write(job, job.singles, tile, first + position, min(ROWS, count - position), point)
                else:
                    _write(job, job.doubles, tile, first + position, min(ROWS, count - position), point)


@compiled
def distance_sums(job: DistanceSums, task: int, scratch: Pointer) -> None:
    present, tile_room = local(job.points, ROWS), local(job.points, _WIDEST_TILE)
    sums, stop = job.of_pieces + task * ((job.count + job.lanes - 1) & -job.lanes), job.starts[task + 1]
    for entry in range(job.starts[task], stop, ROWS):
        store(present, convert(where(lane_numbers(ROWS) < stop - entry, full(1.0, ROWS), 0), present))
        across = convert(full(0.0, job.lanes, ROWS), present)
        for at in range(0, job.count, job.lanes):
            tile = measure(job, job.points, job.order + entry, job.panels + at * job.width)
            tile = root(tile) if job.rooted else tile
            across += tile * convert(where(lane_numbers(job.lanes) < job.count - at, full(1.0, job.lanes), 0), present)
            down = sum_rows(tile * spread_run(present, job.lanes, ROWS))
            store(sums + at, load(sums + at, job.lanes) + convert(down, np.float64))
        store(tile_room, across)
        for row in range(min(ROWS, stop - entry)):
            job.of_rows[entry + row] += total(load(tile_room + row * job.lanes, job.lanes))
