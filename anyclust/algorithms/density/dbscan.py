"""DBSCAN in memory that does not depend on the radius: no row's whole neighbourhood is ever listed."""

import math
from typing import NamedTuple

import numpy as np

from anyclust.algorithms.distances.graphs import Graph
from anyclust.algorithms.distances.neighbours import list_length, search, stored_rows
from anyclust.algorithms.distances.ordering import in_standard_order, restored
from anyclust.algorithms.distances.points import Points
from anyclust.algorithms.distances.sources import blur_of
from anyclust.core.arrays import HostArray, to_host
from anyclust.core.block import Block
from anyclust.core.pairs import Cloud, Metric
from anyclust.core.tiling import tiles
from anyclust.host.forest import join_groups
from anyclust.primitives.pairs import has_weight_within, pairwise

_ROUNDING = 1e-10  # of a sum of weights, so that fifty rows of 0.1 weigh 5
_LANDMARK_STEP = 16
_LEAST_LANDMARKS = 64


class Clusters(NamedTuple):
    labels: HostArray
    cores: HostArray  # the core rows, in the order that decides ties


def radius_of(source: Points | Graph, eps: float) -> float:
    """Return the greatest cost within `eps`. Rounding must not part two rows that are exactly that far apart."""
    if source.dtype == "float32" and (isinstance(source, Graph) or source.name == "precomputed") and eps < 1e38:
        return max(eps, float(np.float32(eps)))
    blur = blur_of(source)
    return (math.sqrt(source.cost(eps)) + blur) ** 2 if blur else source.cost(eps)


def dbscan(source: Points | Graph, eps: float, min_samples: int) -> Clusters:
    radius, enough = radius_of(source, eps), min_samples * (1 - _ROUNDING)
    return _of_graph(source, radius, enough) if isinstance(source, Graph) else _of_points(source, radius, enough)


def label_later_rows(source: Points | Graph, cores: HostArray, labels: HostArray, eps: float) -> HostArray:
    """Give each row the label of its nearest core row within `eps`. `cores` are as `Points.kept` returns them."""
    if isinstance(source, Graph):
        nearest = source.among(cores[:, 0].astype(np.intp)).nearest(1, radius_of(source, eps))[0]
    elif len(cores):
        queries, others = Cloud(source.dense()), Cloud(stored_rows(source, cores))
        nearest = search(queries, others, source.cost_metric, radii=radius_of(source, eps))[0]
    else:
        nearest = np.full((source.block.n, 1), -1)
    return _labels_of(nearest, labels)


def _labels_of(nearest: HostArray, labels: HostArray) -> HostArray:
    return np.append(labels, np.int32(-1)).take(nearest[:, 0])


def _of_points(points: Points, radius: float, enough: float) -> Clusters:
    (order, block), metric = in_standard_order(points), points.cost_metric
    is_core = to_host(has_weight_within(block, block, metric, radius, enough))
    cores, rest, labels = np.flatnonzero(is_core), np.flatnonzero(~is_core), np.full(block.n, -1, np.int32)
    if cores.size:
        core_block = block.take(cores) if rest.size else block
        components = _components if metric.between is None else _components_of_all_pairs
        labels[cores] = groups = components(core_block, metric, radius)
        if rest.size:
            nearest, _ = search(Cloud(block), Cloud(core_block), metric, rows=rest, radii=radius)
            labels[rest] = _labels_of(nearest, groups)
    return Clusters(restored(labels, order), order[cores])


def _components(block: Block, metric: Metric, radius: float) -> HostArray:
    """Number the groups that steps of at most `radius` connect, in order of their first rows.

    In each round, rows list a few neighbours in other groups, and join them. A row whose list
    has room is finished. The largest group can wait, since any edge out of it is another's edge too.
    """
    groups, count, is_open = np.arange(block.n, dtype=np.int32), block.n, np.ones(block.n, np.bool_)
    if block.n >= _LANDMARK_STEP * _LEAST_LANDMARKS:
        # Where neighbourhoods are large, a few rows are enough to connect most of the others.
        rows = np.arange(block.n)
        found, _ = search(Cloud(block), Cloud(block.take(rows[::_LANDMARK_STEP])), metric, 3, radii=radius)
        count = _join(groups, count, rows, found * _LANDMARK_STEP)
    while (rows := np.flatnonzero(is_open & (groups != np.bincount(groups).argmax()))).size:
        cloud = Cloud(block, block.space.put(groups))
        found, _ = search(cloud, cloud, metric, list_length(block, metric), rows=rows, radii=radius)
        count, is_open[rows] = _join(groups, count, rows, found), found[:, -1] >= 0
    return groups


def _components_of_all_pairs(block: Block, metric: Metric, radius: float) -> HostArray:
    """Where a search could skip no pair, one scan that joins groups as it goes does the least work."""
    groups, count = np.arange(block.n, dtype=np.int32), block.n
    for rows, tile in tiles(block, 32 * block.n):
        is_near = to_host(pairwise(tile, block.values, metric._replace(is_rooted=False)) <= radius)
        own, others = np.divmod(np.flatnonzero(is_near & (groups[rows, None] != groups)), block.n)
        count = _join(groups, count, rows.start + own, others.astype(np.int32)[:, None])
    return groups


def _join(groups: HostArray, count: int, rows: HostArray, found: HostArray) -> int:
    return join_groups(groups, count, np.repeat(rows.astype(np.int32), found.shape[1]), found.ravel())[1]


def _of_graph(graph: Graph, radius: float, enough: float) -> Clusters:
    graph = graph.completed()
    rows, others, is_near = graph.rows, graph.cells.indices.astype(np.int32), graph.cells.data <= radius
    count = graph.cells.shape[0]
    is_core = graph.with_costs(is_near).cells @ (np.ones(count) if graph.weights is None else graph.weights) >= enough
    cores, places = np.flatnonzero(is_core), np.cumsum(is_core, dtype=np.int32) - 1
    is_edge, groups = is_near & is_core[rows] & is_core[others], np.arange(len(cores), dtype=np.int32)
    join_groups(groups, len(cores), places[rows[is_edge]], places[others[is_edge]])
    return Clusters(label_later_rows(graph, cores[:, None], groups, radius), cores)
