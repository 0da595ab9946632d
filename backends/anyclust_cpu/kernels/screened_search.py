"""The search among wide rows, where a tree rules out little: screen every pair, and measure the few that pass."""

import numpy as np

from anyclust_cpu.jobs.pairs import Search
from anyclust_cpu.kernels.costs import askers, cost, distance_limit
from anyclust_cpu.kernels.engine import (
    ROOM,
    finish_rows,
    open_chunk,
    pack_row,
    pad_list,
    scaled_reach,
    visit_hits,
)
from anyclust_cpu.kernels.heap import replace_top, sort_heap
from anyclust_cpu.kernels.language import compiled, is_set, local
from anyclust_cpu.kernels.rows import distance, weight_of
from anyclust_cpu.kernels.vectors import full, load, total
from anyclust_cpu.processor import PANEL
from anyclust_cpu.records import Pointer

_FLOATS = 4 * ROOM
_NOBODY = np.int32(2**31 - 1)


@compiled
def _offer(context: tuple[Search, int], position: int, slot: int) -> None:
    job, first = context
    query, other = first + position, job.screen.order[slot]
    own, row = askers(job.asking, load(job.rows + query, 1)), job.queries + job.rows[query] * job.width
    costs, indices = job.costs + query * job.kept, job.indices + query * job.kept
    if not job.kept:
        if (
            job.costs[query] < job.enough
            and distance(row, job.points + other * job.width, job.width) <= job.radii[query]
        ):
            job.costs[query] += weight_of(job.weights, other)
    elif (total(cost(full(0.0, 1), own, job.asked, other)), other) < (costs[0], indices[0]):
        measured = total(cost(full(distance(row, job.points + other * job.width, job.width), 1), own, job.asked, other))
        if (measured, other) < (costs[0], indices[0]):
            replace_top(costs, indices, job.kept, measured, other)


@compiled
def _limit(job: Search, query: int, first: int, last: int, lowest: int) -> float:
    """Return the greatest distance that is still of use in a span, or a negative number.

    The other arguments are the span's first and last rows, and its lowest.
    """
    if not job.kept:
        return job.radii[query] if job.costs[query] < job.enough else -1.0
    worst, groups = load(job.costs + query * job.kept, 1), job.asked.groups
    least = job.asking.cores[job.rows[query]] if is_set(job.asking.cores) else 0.0
    if total(worst) <= least and job.indices[query * job.kept] < lowest:  # Among duplicates, not even a tie can win.
        return -1.0
    if is_set(job.asked.shares):
        worst = distance_limit(worst, askers(job.asking, load(job.rows + query, 1)), job.asked.shares[first])
    elif is_set(groups) and groups[first] == groups[last] == job.asking.groups[job.rows[query]]:
        return -1.0
    limit: float = total(worst)
    return limit


@compiled
def search(job: Search, task: int, scratch: Pointer) -> None:
    floats, listed, screen = local(np.float32, _FLOATS), local(np.int32, ROOM), job.screen
    first, chunk, limits = task * job.task_rows, open_chunk(screen, job.task_rows, scratch, floats), floats + 3 * ROOM
    count = min(job.task_rows, job.count - first)
    for position in range(count):
        # The engine counts rows from `first`, and packs each at its own position.
        listed[0] = listed[2] = position
        pack_row(job.source, screen, chunk, job.rows[first + position] - position, listed, 0)
        for place in range((first + position) * job.kept, (first + position + 1) * job.kept):
            job.costs[place], job.indices[place] = job.radii[first + position], _NOBODY
    for at in range(0, count, PANEL):
        finish_rows(screen, chunk, at)
    start = 0
    while start < screen.count:
        # No query has a limit at first, so the early spans are short.
        stop, length = min(start + min(max(start, PANEL), screen.span), screen.count), 0
        lowest = screen.count
        for slot in range(start, stop):
            lowest = min(lowest, screen.order[slot])
        for position in range(count):
            limit = _limit(job, first + position, screen.order[start], screen.order[stop - 1], lowest)
            limits[position], listed[length] = scaled_reach(screen, chunk, position, limit), position
            length += limit >= 0
        pad_list(listed, length)
        visit_hits(screen, chunk, (listed, length), (start, stop), limits, _offer, (job, first))
        start = stop
    for query in range(first, first + count):
        sort_heap(job.costs + query * job.kept, job.indices + query * job.kept, job.kept)
        for place in range(query * job.kept, (query + 1) * job.kept):
            if job.indices[place] == _NOBODY:
                job.costs[place], job.indices[place] = np.inf, -1
