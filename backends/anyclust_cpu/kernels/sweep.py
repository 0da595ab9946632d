"""The kernel that measures each row exactly against the points that may be within its reach.

What happens to a measured pair is the sweep's ending: it shortens the row's reach, adds to the
point's gain, or enters the row's ranking, whose last distance is then the reach.
"""

import numpy as np

from anyclust_cpu.jobs.centres import GAIN, RANK, SHORTEN, Sweep
from anyclust_cpu.kernels.engine import (
    ROOM,
    Chunk,
    finish_rows,
    open_chunk,
    pack_row,
    pad_list,
    scaled_reach,
    visit_hits,
)
from anyclust_cpu.kernels.heap import replace_top, sort_heap
from anyclust_cpu.kernels.language import compiled, is_set, local
from anyclust_cpu.kernels.rows import distance, read_row, weight_of
from anyclust_cpu.processor import PANEL
from anyclust_cpu.records import Pointer

_FLOATS = 4 * ROOM


@compiled
def _measure(job: Sweep, task: int, row: int, values: Pointer, point: int) -> None:
    width, reach = job.source.width, job.reach + row * job.kept
    measured = distance(values, job.points + point * width, width)
    if job.ending == SHORTEN:
        reach[0] = measured if measured < reach[0] else reach[0]
    elif job.ending == GAIN:
        weight = weight_of(job.weights, row)
        job.gains[task * job.gains_stride + point] += weight * (reach[0] - min(reach[0], measured))
    elif measured < reach[0]:
        replace_top(reach, job.labels + row * job.kept, job.kept, measured, point)


@compiled
def _measure_hit(context: tuple[Sweep, int, int, Chunk], position: int, point: int) -> None:
    job, task, first, chunk = context
    _measure(job, task, first + position, read_row(job.source, first + position, chunk.buffer), point)


@compiled
def _sweep_chunk(
    job: Sweep,
    task: int,
    first: int,
    count: int,
    chunk: Chunk,
    listed: Pointer,
    limits: Pointer,
) -> None:
    screen = job.screen
    for position in range(count):
        listed[position] = position
    pad_list(listed, count)
    for position in range(count):
        pack_row(job.source, screen, chunk, first, listed + position, 0)
    for at in range(0, count, PANEL):
        finish_rows(screen, chunk, at)
    start = 0
    while start < screen.count:
        # A ranking has no reach at first, so its early spans are short.
        stop = min(start + (min(max(start, PANEL), screen.span) if job.ending == RANK else screen.span), screen.count)
        for position in range(count):
            limits[position] = scaled_reach(screen, chunk, position, job.reach[(first + position) * job.kept])
        visit_hits(screen, chunk, (listed, count), (start, stop), limits, _measure_hit, (job, task, first, chunk))
        start = stop


@compiled
def sweep(job: Sweep, task: int, scratch: Pointer) -> None:
    floats, listed = local(np.float32, _FLOATS), local(np.int32, ROOM)
    begin, end = task * job.task_rows, min((task + 1) * job.task_rows, job.source.count)
    if is_set(job.screen):
        chunk = open_chunk(job.screen, job.chunk_rows, scratch, floats)
        for first in range(begin, end, job.chunk_rows):
            _sweep_chunk(job, task, first, min(job.chunk_rows, end - first), chunk, listed, floats + 3 * ROOM)
    else:
        for row in range(begin, end):
            values = read_row(job.source, row, scratch)
            for point in range(job.count):
                _measure(job, task, row, values, point)
    if job.ending == RANK:
        for row in range(begin, end):
            sort_heap(job.reach + row * job.kept, job.labels + row * job.kept, job.kept)
