"""The kernels that need every distance, so that there is nothing to screen out."""

import numpy as np

from anyclust_cpu.kernels.language import compiled, is_set, local, pointer_to
from anyclust_cpu.kernels.measure import measure
from anyclust_cpu.kernels.rows import read_row
from anyclust_cpu.kernels.tiles import ROWS, spread_run, sum_rows
from anyclust_cpu.kernels.vectors import convert, full, lane_numbers, load, root, store, where
from anyclust_cpu.pairs_jobs import LANES, ClusterDistances, Pairwise
from anyclust_cpu.records import Pointer

_TILE = ROWS * LANES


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
def cluster_distances(job: ClusterDistances, task: int, scratch: Pointer) -> None:
    first, width, lanes = task * job.task_rows, job.width, job.lanes
    count, sums = min(job.task_rows, job.count - first), pointer_to(np.float64, scratch)
    panels, present = pointer_to(job.points, sums + job.task_rows), local(job.points, ROWS)
    for position in range((count + lanes - 1) // lanes * lanes):
        row, sums[position] = job.points + (first + min(position, count - 1)) * width, 0
        for column in range(width):
            panels[position // lanes * lanes * width + column * lanes + position % lanes] = row[column]
    for cluster in range(job.clusters):
        start, stop = job.starts[cluster], job.starts[cluster + 1]
        for entry in range(start, stop, ROWS):
            store(present, convert(where(lane_numbers(ROWS) < stop - entry, full(1.0, ROWS), 0), present))
            for at in range(0, count, lanes):
                tile = measure(job, job.points, job.order + entry, panels + at * width)
                counted = (root(tile) if job.rooted else tile) * spread_run(present, job.lanes, ROWS)
                store(sums + at, load(sums + at, job.lanes) + convert(sum_rows(counted), np.float64))
        for position in range(count):
            if job.labels[first + position] == cluster:
                job.own[first + position] = sums[position]
            else:
                job.other[first + position] = min(job.other[first + position], sums[position] / (stop - start))
            sums[position] = 0
