"""HDBSCAN's hierarchy: single linkage by mutual reachability.

A row's core is its distance to the `min_samples`-th nearest row, itself included. Two rows reach
each other at the greatest of their cores and their distance over `alpha`.
"""

import math
from typing import NamedTuple

import numpy as np

from anyclust.algorithms.distances.graphs import Graph
from anyclust.algorithms.distances.neighbours import search, stored_rows
from anyclust.algorithms.distances.ordering import in_standard_order
from anyclust.algorithms.distances.points import Points
from anyclust.algorithms.distances.sources import blur_of
from anyclust.algorithms.distances.spanning import Edges, spanning_tree
from anyclust.core.arrays import HostArray
from anyclust.core.block import Block
from anyclust.core.pairs import Cloud, Metric
from anyclust.host.forest import join_groups, number_merges

_MOST_LISTED = 1 << 22  # neighbours in one search
_MOST_KEPT = 8  # of each row's neighbours, for the first edges


class Reach(NamedTuple):
    min_samples: int
    alpha: float
    max_distance: float | None  # stands for what a sparse graph leaves out


class Hierarchy(NamedTuple):
    """Row i of the others is the caller's row `order[i]`."""

    order: HostArray
    linkage: HostArray
    cores: HostArray  # as costs


class Attachment(NamedTuple):
    """The fitted row that each later row reaches first, or -1, and the height at which it does."""

    rows: HostArray
    heights: HostArray


def build_hierarchy(source: Points | Graph, reach: Reach) -> Hierarchy:
    order, edges, cores = _of_graph(source, reach) if isinstance(source, Graph) else _of_points(source, reach)
    heights = _heights(source, edges.costs, cores[edges.rows], cores[edges.others], reach)
    rows, others, heights = Edges(edges.rows, edges.others, heights).take(np.argsort(heights, stable=True))
    return Hierarchy(order, number_merges(rows.astype(np.int32), others.astype(np.int32), heights, False), cores)


def attach(source: Points | Graph, rows: HostArray, cores: HostArray, reach: Reach) -> Attachment:
    """Attach later rows to the fitted `rows`. One that equals a fitted row joins that at height 0."""
    if isinstance(source, Graph):
        nearest, costs = source.nearest(reach.min_samples)
        own = np.minimum(costs[:, -1], reach.max_distance or math.inf)
        found, reached = _reachable(source, own * reach.alpha, cores * reach.alpha).nearest()
    else:
        queries, others, metric = source.dense(), stored_rows(source, rows), source.cost_metric
        nearest, costs, own = _neighbourhoods(queries, others, metric, reach.min_samples)
        asking, asked = (
            Cloud(block, cores=block.space.put(_stretched(source, part, reach.alpha)))
            for block, part in ((queries, own), (others, cores))
        )
        found, reached = search(asking, asked, metric)
    heights = _heights(source, reached[:, 0], own, cores[found[:, 0]], reach)
    is_fitted = costs[:, 0] <= blur_of(source) ** 2
    return Attachment(np.where(is_fitted, nearest[:, 0], found[:, 0]), np.where(is_fitted, 0.0, heights))


def _heights(source: Points | Graph, costs: HostArray, own: HostArray, other: HostArray, reach: Reach) -> HostArray:
    """Turn costs among stretched cores into heights. Where a core decides, the height is exactly that core."""
    cores = np.maximum(own, other)
    is_core = costs <= _stretched(source, cores, reach.alpha)
    heights = np.where(is_core, source.distances(cores), source.distances(costs) / reach.alpha)
    heights[costs <= blur_of(source) ** 2] = 0  # Else rows of one direction would form clusters by their rounding.
    return np.asarray(heights.clip(max=reach.max_distance or math.inf))


def _stretched(source: Points | Graph, cores: HostArray, alpha: float) -> HostArray:
    """Multiplying cores by `alpha` gives the same tree as dividing distances by it."""
    if alpha == 1 or isinstance(source, Graph):
        return cores * alpha
    if source.name == "haversine":  # No distance is over pi, so beyond that only the order matters.
        arcs = source.distances(cores) * alpha
        stretched: HostArray = np.where(arcs < math.pi, np.sin(arcs / 2) ** 2, arcs / math.pi)
        return stretched
    return cores * (alpha * alpha if source.cost_metric.is_rooted else alpha)


def _neighbourhoods(queries: Block, others: Block, metric: Metric, count: int) -> tuple[HostArray, ...]:
    """Return the indices and costs of each query's nearest few, and the cost of its `count`-th nearest."""
    parts = []
    for rows in np.array_split(np.arange(queries.n), min(-(-queries.n * count // _MOST_LISTED), queries.n)):
        indices, costs = search(Cloud(queries), Cloud(others), metric, count, rows=rows)
        parts.append((indices[:, :_MOST_KEPT].copy(), costs[:, :_MOST_KEPT].copy(), costs[:, -1].copy()))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _of_points(points: Points, reach: Reach) -> tuple[HostArray, Edges, HostArray]:
    (order, block), metric = in_standard_order(points), points.cost_metric
    indices, costs, cores = _neighbourhoods(block, block, metric, reach.min_samples)
    stretched, groups = _stretched(points, cores, reach.alpha), np.arange(block.n, dtype=np.int32)
    first = _edges_at_cores(indices, costs, stretched)
    is_used, _ = join_groups(groups, block.n, first.rows, first.others)
    rest = spanning_tree(block, metric, block.space.put(stretched), groups)
    return order, Edges.joined([first.take(np.flatnonzero(is_used)), rest]), cores


def _edges_at_cores(indices: HostArray, costs: HostArray, cores: HostArray) -> Edges:
    """No edge of a row costs less than its core, so one that costs just that belongs to the tree. -1 is no edge."""
    rows, reached = np.arange(len(cores), dtype=np.int32), cores.take(indices)
    reached[(indices == rows[:, None]) | (costs > cores[:, None])] = math.inf
    best = reached.argmin(axis=1)  # The densest neighbour leads to the largest groups.
    return Edges(rows, np.where(reached[rows, best] <= cores, indices[rows, best], np.int32(-1)), cores)


def _reachable(graph: Graph, own: HostArray, cores: HostArray) -> Graph:
    return graph.with_costs(np.maximum(graph.cells.data, np.maximum(own[graph.rows], cores[graph.cells.indices])))


def _of_graph(graph: Graph, reach: Reach) -> tuple[HostArray, Edges, HostArray]:
    graph, count = graph.completed(), graph.cells.shape[0]
    cores = graph.nearest(reach.min_samples)[1][:, -1]
    if reach.max_distance is None and cores.max() == math.inf:
        raise ValueError(
            f"There exists points with fewer than {reach.min_samples} neighbors, counting themselves, such as row "
            f"{cores.argmax()}. Store more distances, lower min_samples, or pass "
            "metric_params={'max_distance': np.inf} to treat such rows as noise."
        )
    cores = np.minimum(cores, reach.max_distance or math.inf)
    rows, others, costs = _reachable(graph, cores * reach.alpha, cores * reach.alpha).spanning_forest()
    everyone = np.arange(count, dtype=np.int32)
    known = Edges(rows.astype(np.int32), others.astype(np.int32), costs)
    edges = Edges.joined([known, Edges(everyone, np.zeros_like(everyone), np.full(count, math.inf))])
    is_used, _ = join_groups(everyone, count, edges.rows, edges.others)
    return np.arange(count), edges.take(np.flatnonzero(is_used)), cores
