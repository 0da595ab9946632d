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
    nearest: HostArray  # as last found, or -1 if that cluster has changed since
    least: HostArray
    chain: HostArray  # its length, then clusters that are each nearest to the one before

    @staticmethod
    def over(cells: HostArray, count: int) -> "Matrix":
        rows = np.arange(count)
        starts = rows * count - rows * (rows + 3) // 2 - 1
        return Matrix(cells, starts, rows, np.full(count, -1), np.full(count, -1.0), np.zeros(count + 1, np.int64))


@sequential
def _search(matrix: Matrix, count: int, row: int) -> None:
    cells, starts, active = matrix.cells, matrix.starts, matrix.active[:count]
    place, start, least, nearest = np.searchsorted(active, row), starts[row], np.inf, -1
    for other in active[:place]:
        distance = cells[np.uint64(starts[np.uint64(other)] + row)]
        if distance < least:
            least, nearest = distance, other
    for other in active[place + 1 :]:
        distance = cells[np.uint64(start + other)]
        if distance < least:
            least, nearest = distance, other
    matrix.nearest[row], matrix.least[row] = nearest, least


@sequential
def _merge(matrix: Matrix, method: int, steps: Steps, step: int, a: int, b: int) -> None:
    """Merge b into the earlier a, and find the nearest to their union on the way."""
    cells, starts, active, nearest, sizes = matrix.cells, matrix.starts, matrix.active, matrix.nearest, steps.sizes
    between, size_a, size_b, start_a, start_b = cells[starts[a] + b], sizes[a], sizes[b], starts[a], starts[b]
    least, found, count = np.inf, -1, len(sizes) - step - 1
    for place in range(np.searchsorted(active[:count], b), count):
        active[place] = active[place + 1]
    for other in active[:count]:
        if other != a:
            at = np.uint64(other)
            to_a = np.uint64(starts[at] + a if other < a else start_a + other)
            to_b = np.uint64(starts[at] + b if other < b else start_b + other)
            cells[to_a] = distance = _joined(method, cells[to_a], cells[to_b], between, size_a, size_b, sizes[at])
            if distance < least:
                least, found = distance, other
    for row in range(len(nearest)):
        nearest[row] = -1 if (nearest[row] == a) | (nearest[row] == b) else nearest[row]
    nearest[a], matrix.least[a], matrix.least[b], sizes[a], sizes[b] = found, least, np.inf, size_a + size_b, 0
    steps.kept[step], steps.gone[step], steps.heights[step] = a, b, between


@sequential
def merge_in_matrix(matrix: Matrix, method: int, steps: Steps, start: int, stop: int) -> None:
    """Follow nearest neighbours to a pair that is reciprocal; for centroid and median, to the closest pair of all.

    There a cluster's `least` only bounds its distances to older clusters, which is enough to find that pair.
    """
    chain, nearest, least = matrix.chain, matrix.nearest, matrix.least
    for step in range(start, stop):
        while True:
            if method < CENTROID and chain[0] == 0:
                chain[0], chain[1] = 1, matrix.active[0]
            row = chain[chain[0]] if method < CENTROID else np.argmin(least)
            if nearest[row] < 0:
                _search(matrix, len(nearest) - step, row)
            elif method >= CENTROID:
                other = nearest[row]
                break
            else:
                other = chain[chain[0] - 1]
                if chain[0] > 1 and matrix.cells[matrix.starts[min(row, other)] + max(row, other)] <= least[row]:
                    chain[0] -= 2
                    break
                chain[0] += 1
                chain[chain[0]] = nearest[row]
        _merge(matrix, method, steps, step, min(row, other), max(row, other))


class Graph(NamedTuple):
    """End 2e and end 2e + 1 belong to edge e. Each cluster has a linked list of its ends."""

    owners: HostArray  # (2 * edges,)
    heads: HostArray  # (n,)
    following: HostArray  # (2 * edges,)
    costs: HostArray  # (edges,); infinite once an edge has gone
    winners: HostArray  # (2 * edges,) a tournament over the edges, with the cheapest at 1
    seen: HostArray  # (n,) the last edge that was found to lead to each cluster
    centres: HostArray  # (n, d), for the methods that need them


@sequential
def _play(graph: Graph, node: int) -> None:
    left, right = graph.winners[2 * node], graph.winners[2 * node + 1]
    graph.winners[node] = left if (graph.costs[left], left) < (graph.costs[right], right) else right


@sequential
def _set_cost(graph: Graph, edge: int, cost: float) -> None:
    graph.costs[edge], node = cost, (len(graph.costs) + edge) // 2
    while node:
        _play(graph, node)
        node //= 2


@sequential
def link_graph(graph: Graph) -> None:
    for end, owner in enumerate(graph.owners):
        graph.following[end], graph.heads[owner] = graph.heads[owner], end
    for edge in range(len(graph.costs)):
        graph.winners[len(graph.costs) + edge] = edge
    for node in range(len(graph.costs) - 1, 0, -1):
        _play(graph, node)


@sequential
def _pool_edges(graph: Graph, method: int, sizes: HostArray, a: int, b: int) -> None:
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
def _measure_edges(graph: Graph, method: int, sizes: HostArray, a: int) -> None:
    end, centres = graph.heads[a], graph.centres
    while end >= 0:
        other, squares = graph.owners[end ^ 1], 0.0
        for column in range(centres.shape[1]):
            squares += (centres[a, column] - centres[other, column]) ** 2
        _set_cost(graph, end // 2, squares * (2 / (1 / sizes[a] + 1 / sizes[other]) if method == WARD else 1.0))
        end = graph.following[end]


@sequential
def merge_in_graph(graph: Graph, method: int, steps: Steps, start: int, stop: int) -> None:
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
