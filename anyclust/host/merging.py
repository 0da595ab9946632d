"""Merging clusters whose distances are all held: in a condensed matrix, or on the edges of a graph.

Each routine does the steps from `start` to `stop`, so that its caller can see Ctrl-C in between.
A cluster goes by one of its rows. Ward, centroid and median work on squared distances.
"""

from typing import NamedTuple

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.host.compiled import sequential

METHODS = ("single", "complete", "average", "weighted", "ward", "centroid", "median")
SINGLE, COMPLETE, AVERAGE, WEIGHTED, WARD, CENTROID, MEDIAN = range(7)


class Steps(NamedTuple):
    """The merges so far."""

    kept: HostArray
    gone: HostArray
    heights: HostArray
    sizes: HostArray  # of each cluster; 0 once it has gone

    @staticmethod
    def for_rows(count: int) -> "Steps":
        return Steps(np.empty(count - 1, np.int32), np.empty(count - 1, np.int32), np.empty(count - 1), np.ones(count))


@sequential
def _joined(method: int, to_a: float, to_b: float, between: float, a: float, b: float, other: float) -> float:
    """Lance and Williams's distance from another cluster to the union of two. The last three are sizes."""
    if method == SINGLE:
        return min(to_a, to_b)
    if method == COMPLETE:
        return max(to_a, to_b)
    if method == WARD:  # A chain of neighbours could loop if rounding put a union nearer than both its parts.
        return max(((a + other) * to_a + (b + other) * to_b - other * between) / (a + b + other), min(to_a, to_b))
    share = 0.5 if method in (WEIGHTED, MEDIAN) else b / (a + b)
    mean = to_a + share * (to_b - to_a)
    return mean if method < WARD else max(mean - share * (1 - share) * between, 0.0)


class Matrix(NamedTuple):
    cells: HostArray  # the distance of i to a later j is at starts[i] + j
    starts: HostArray
    active: HostArray  # ascending; the first n - step count
    lines: HostArray  # (2, n) room for two clusters' distances to the active ones
    chain: HostArray  # its length, then clusters that are each nearest to the one before
    bounds: HostArray  # at most each cluster's distance to any that was made before it was last looked at

    @staticmethod
    def over(cells: HostArray, count: int) -> "Matrix":
        rows = np.arange(count)
        starts = rows * count - rows * (rows + 3) // 2 - 1
        return Matrix(cells, starts, rows, np.empty((2, count)), np.zeros(count + 1, np.int64), np.zeros(count))


# Each loop below does one thing, so that it is either vectorised or has many loads in flight.
# Unsigned indices spare Numba's check for negative ones.


@sequential
def _read(matrix: Matrix, row: int, line: HostArray) -> None:
    cells, starts, active, start = matrix.cells, matrix.starts, matrix.active, matrix.starts[row]
    own = np.searchsorted(active[: len(line)], row)
    for place in range(own):
        line[place] = cells[np.uint64(starts[np.uint64(active[place])] + row)]
    for place in range(np.uint64(own + 1), np.uint64(len(line))):
        line[place] = cells[np.uint64(start + active[place])]
    line[own] = np.inf


@sequential
def _write(matrix: Matrix, row: int, line: HostArray) -> None:
    cells, starts, active, start = matrix.cells, matrix.starts, matrix.active, matrix.starts[row]
    own = np.searchsorted(active[: len(line)], row)
    for place in range(own):
        cells[np.uint64(starts[np.uint64(active[place])] + row)] = line[place]
    for place in range(np.uint64(own + 1), np.uint64(len(line))):
        cells[np.uint64(start + active[place])] = line[place]


@sequential
def _lowest(line: HostArray) -> int:
    """Return the first place of the least value. As integers they are in the same order, and LLVM vectorises that."""
    keys = line.view(np.int64)
    least, found = keys[0], len(keys)
    for place in range(len(keys)):
        least = min(least, keys[place])
    for place in range(len(keys)):
        found = min(found, place if keys[place] == least else len(keys))
    return found


@sequential
def _follow_chain(matrix: Matrix, line: HostArray, spare: HostArray) -> tuple[int, int, HostArray, HostArray]:
    """Follow nearest neighbours to a reciprocal pair. Return both clusters and their lines."""
    chain, active, is_first = matrix.chain, matrix.active[: len(line)], True
    if chain[0] == 0:
        chain[0], chain[1] = 1, active[0]
    while True:
        row, before = chain[chain[0]], chain[chain[0] - 1]
        _read(matrix, row, line)
        place = _lowest(line)
        if chain[0] > 1 and line[np.searchsorted(active, before)] <= line[place]:
            if is_first:
                _read(matrix, before, spare)
            chain[0] -= 2
            return row, before, line, spare
        chain[0] += 1
        chain[chain[0]], line, spare, is_first = active[place], spare, line, False


@sequential
def _closest_pair(matrix: Matrix, line: HostArray, spare: HostArray) -> tuple[int, int, HostArray, HostArray]:
    """Look at the cluster of lowest bound until that bound is met. Every pair is covered by one of its two."""
    while True:
        row = _lowest(matrix.bounds)
        _read(matrix, row, line)
        place = _lowest(line)
        if line[place] <= matrix.bounds[row]:
            _read(matrix, matrix.active[place], spare)
            return row, matrix.active[place], line, spare
        matrix.bounds[row] = line[place]


@sequential
def merge_in_matrix(matrix: Matrix, method: int, steps: Steps, start: int, stop: int) -> None:
    sizes = steps.sizes
    for step in range(start, stop):
        count = len(sizes) - step
        active, line, spare = matrix.active[:count], matrix.lines[0, :count], matrix.lines[1, :count]
        a, b, to_a, to_b = (
            _follow_chain(matrix, line, spare) if method < CENTROID else _closest_pair(matrix, line, spare)
        )
        if b < a:
            a, b, to_a, to_b = b, a, to_b, to_a
        own, gone, size_a, size_b = np.searchsorted(active, a), np.searchsorted(active, b), sizes[a], sizes[b]
        between = to_a[gone]
        if method == WARD:
            for place in range(count):
                to_a[place] = _joined(WARD, to_a[place], to_b[place], between, size_a, size_b, sizes[active[place]])
        else:
            for place in range(count):
                to_a[place] = _joined(method, to_a[place], to_b[place], between, size_a, size_b, 0.0)
        to_a[own] = to_a[gone] = np.inf
        _write(matrix, a, to_a)
        if method >= CENTROID:
            matrix.bounds[a], matrix.bounds[b] = to_a[_lowest(to_a)], np.inf
        later = active[gone:]
        for place in range(len(later) - 1):
            later[place] = later[place + 1]
        steps.kept[step], steps.gone[step], steps.heights[step], sizes[a], sizes[b] = a, b, between, size_a + size_b, 0


class Links(NamedTuple):
    """End 2e and end 2e + 1 belong to edge e. Each cluster has a linked list of its ends."""

    owners: HostArray  # (2 * edges,)
    heads: HostArray  # (n,)
    following: HostArray  # (2 * edges,)
    costs: HostArray  # (edges,); infinite once an edge has gone
    winners: HostArray  # (2 * edges,) a tournament over the edges, with the cheapest at 1
    seen: HostArray  # (n,) the last edge that was found to lead to each cluster
    centres: HostArray  # (n, d), for the methods that need them


@sequential
def _play(graph: Links, node: int) -> None:
    left, right = graph.winners[2 * node], graph.winners[2 * node + 1]
    graph.winners[node] = left if (graph.costs[left], left) < (graph.costs[right], right) else right


@sequential
def _set_cost(graph: Links, edge: int, cost: float) -> None:
    graph.costs[edge], node = cost, (len(graph.costs) + edge) // 2
    while node:
        _play(graph, node)
        node //= 2


@sequential
def link_graph(graph: Links) -> None:
    for end, owner in enumerate(graph.owners):
        graph.following[end], graph.heads[owner] = graph.heads[owner], end
    for edge in range(len(graph.costs)):
        graph.winners[len(graph.costs) + edge] = edge
    for node in range(len(graph.costs) - 1, 0, -1):
        _play(graph, node)


@sequential
def _pool_edges(graph: Links, method: int, sizes: HostArray, a: int, b: int) -> None:
    """Give a the edges of both. Two that lead to one cluster become one, and any other keeps its cost."""
    owners, costs, head = graph.owners, graph.costs, -1
    for cluster in (a, b):
        end = graph.heads[cluster]
        while end >= 0:
            edge, other, later = end // 2, owners[end ^ 1], graph.following[end]
            twin = graph.seen[other]
            if costs[edge] < np.inf:
                if (
                    cluster == b
                    and twin >= 0
                    and costs[twin] < np.inf
                    and a in (owners[2 * twin], owners[2 * twin + 1])
                ):
                    _set_cost(graph, twin, _joined(method, costs[twin], costs[edge], 0.0, sizes[a], sizes[b], 1.0))
                    _set_cost(graph, edge, np.inf)
                else:
                    owners[end], graph.following[end], head, graph.seen[other] = a, head, end, edge
            end = later
    graph.heads[a] = head


@sequential
def _measure_edges(graph: Links, method: int, sizes: HostArray, a: int) -> None:
    end, centres = graph.heads[a], graph.centres
    while end >= 0:
        other, squares = graph.owners[end ^ 1], 0.0
        for column in range(centres.shape[1]):
            squares += (centres[a, column] - centres[other, column]) ** 2
        _set_cost(graph, end // 2, squares * (2 / (1 / sizes[a] + 1 / sizes[other]) if method == WARD else 1.0))
        end = graph.following[end]


@sequential
def merge_in_graph(graph: Links, method: int, steps: Steps, start: int, stop: int) -> None:
    sizes, centres = steps.sizes, graph.centres
    for step in range(start, stop):
        edge = graph.winners[1]
        a, b = graph.owners[2 * edge], graph.owners[2 * edge + 1]
        steps.kept[step], steps.gone[step], steps.heights[step] = a, b, graph.costs[edge]
        _set_cost(graph, edge, np.inf)
        _pool_edges(graph, min(method, WEIGHTED), sizes, a, b)
        sizes[a] += sizes[b]
        share, sizes[b] = 0.5 if method == MEDIAN else sizes[b] / sizes[a], 0
        if method >= WARD:
            for column in range(centres.shape[1]):
                centres[a, column] += share * (centres[b, column] - centres[a, column])
            _measure_edges(graph, method, sizes, a)
