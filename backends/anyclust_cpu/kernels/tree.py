"""The kernels that build a k-d tree."""

import numpy as np

from anyclust_cpu.jobs.pairs import LANES, Growth, Search, Traits, Tree
from anyclust_cpu.kernels.language import compiled, is_set, local
from anyclust_cpu.kernels.vectors import full, load_first, maximum, minimum, store
from anyclust_cpu.records import Pointer


@compiled
def _select(keys: Pointer, order: Pointer, start: int, stop: int, middle: int) -> None:
    """Partition at `middle`, by key and then by index, so that equal keys cost no more than distinct ones."""
    luck = start + stop
    while stop - start > 1:
        luck = (luck * 1103515245 + 12345) & 0x7FFFFFFF
        chosen, last, low = start + (luck * (stop - start) >> 31), stop - 1, start
        pivot, pivot_row = keys[chosen], order[chosen]
        keys[chosen], order[chosen] = keys[last], order[last]
        for at in range(start, last):
            key, row = keys[at], order[at]
            keys[at], order[at] = keys[low], order[low]
            keys[low], order[low] = key, row
            low += (key < pivot) | ((key == pivot) & (row < pivot_row))
        keys[last], order[last] = keys[low], order[low]
        keys[low], order[low] = pivot, pivot_row
        if middle - 1 <= low <= middle:
            return
        start, stop = (low + 1, stop) if low < middle else (start, low)


@compiled
def _enclose(tree: Tree, node: int, start: int, stop: int) -> int:
    """Record a node's box and lowest index, and return the box's longest side."""
    ends, width, longest, length, first = local(np.float64, 16), tree.width, 0, 0.0, tree.count
    for column in range(0, width, LANES):
        low, high = full(np.inf, LANES), full(-np.inf, LANES)
        for at in range(start, stop):
            values = load_first(tree.points + tree.order[at] * width + column, width - column, LANES)
            low, high, first = minimum(values, low), maximum(values, high), min(first, tree.order[at])
        store(ends, low)
        store(ends + LANES, high)
        for lane in range(min(LANES, width - column)):
            place = node * width + column + lane
            tree.lows[place], tree.highs[place] = ends[lane], ends[LANES + lane]
            if ends[LANES + lane] - ends[lane] > length:
                longest, length = column + lane, ends[LANES + lane] - ends[lane]
    tree.firsts[node] = first
    return longest


@compiled
def grow(job: Growth, task: int, scratch: Pointer) -> None:
    tree = job.tree
    for below in range(job.levels):
        level = job.level + below
        size = tree.leaf_rows << (tree.depth - level)
        for place in range(task << below, (task + 1) << below):
            start, stop = place * size, min((place + 1) * size, tree.count)
            column = _enclose(tree, (1 << level) + place, start, stop)
            if level < tree.depth and start + size // 2 < stop:
                for at in range(start, stop):
                    job.keys[at] = tree.points[tree.order[at] * tree.width + column]
                _select(job.keys, tree.order, start, stop, start + size // 2)


@compiled
def _absorb(nodes: Traits, node: int, source: Traits, index: int, is_first: bool) -> None:
    if is_set(nodes.groups):
        nodes.groups[node] = source.groups[index] if is_first or nodes.groups[node] == source.groups[index] else -1
    if is_set(nodes.shares):
        nodes.shares[node] = source.shares[index] if is_first else max(nodes.shares[node], source.shares[index])
    if is_set(nodes.cores):
        nodes.cores[node] = source.cores[index] if is_first else min(nodes.cores[node], source.cores[index])


@compiled
def summarise(job: Search, task: int, scratch: Pointer) -> None:
    """Give each node its traits. One without rows takes those of the last row."""
    tree, leaves = job.tree, 1 << job.tree.depth
    for leaf in range(leaves):
        start = min(leaf * tree.leaf_rows, tree.count - 1)
        for at in range(start, min(start + tree.leaf_rows, tree.count)):
            _absorb(job.nodes, leaves + leaf, job.asked, tree.order[at], at == start)
    for child in range(2 * leaves - 1, 1, -1):
        _absorb(job.nodes, child >> 1, job.nodes, child, child & 1 == 1)
