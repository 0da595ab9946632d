"""Linkage where distances are held: all of them in a condensed matrix, or those along a graph's edges."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import coo_array, issparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from anyclust.algorithms.distances.points import Points
from anyclust.algorithms.distances.spanning import Edges, spanning_tree
from anyclust.core.arrays import HOST, HostArray, to_host
from anyclust.core.checks import warn
from anyclust.core.inputs import LEAST_SQUARABLE, as_matrix
from anyclust.core.memory import require_memory
from anyclust.host.forest import join_groups
from anyclust.host.merging import METHODS, WARD, Links, Matrix, Steps, link_graph, merge_in_graph, merge_in_matrix
from anyclust.primitives.pairs import condensed, pairwise

_CELLS_BETWEEN_SIGNALS = 20_000_000
_LEAST_ORDERED_ROWS = 2000
_EDGES_AT_ONCE = 128


def has_centres(method: str) -> bool:
    """Whether a cluster stands at a centre, as for Ward, centroid and median. Costs are then squared heights."""
    return METHODS.index(method) >= WARD


def require_matrix(count: int, method: str) -> None:
    mend = (
        "Single, Ward, centroid and median linkage on observations hold no such matrix, "
        "and nor does AgglomerativeClustering with a connectivity graph."
    )
    what = f"The matrix of distances for {method} linkage of {count:,} rows"
    require_memory(HOST, count * (count - 1) // 2, "float64", what=what, mend=mend)


def merge_all_pairs(points: Points, method: str) -> Edges:
    block = points.block
    require_matrix(block.n, method)
    metric = points.metric._replace(is_rooted=False) if has_centres(method) else points.metric
    order = np.arange(block.n, dtype=np.int32)
    if block.n >= _LEAST_ORDERED_ROWS and metric.between is None and points.name != "gower":
        # Rows that are close then have their columns close, which keeps the merging in the cache.
        order = cKDTree(to_host(block.exact()), compact_nodes=False).indices
        block = block.take(order)
    cells = condensed(block, metric)
    edges = merge_condensed(cells, block.n, method, is_squared=points.name == "euclidean")
    return Edges(order[edges.rows], order[edges.others], edges.costs)


def merge_condensed(cells: HostArray, count: int, method: str, *, is_squared: bool = False) -> Edges:
    """Overwrite `cells`. For Ward, centroid and median the costs that result are squared heights."""
    if has_centres(method) and not is_squared:
        if 0 < cells.max(initial=0) < LEAST_SQUARABLE:
            raise ValueError("Squared distances underflow: the distances are too small. Multiply by a constant.")
        cells *= cells
    return _run(partial(merge_in_matrix, Matrix.over(cells, count)), method, count)


def _run(merge: Callable[[int, Steps, int, int], None], method: str, count: int) -> Edges:
    steps, batch = Steps.for_rows(count), _CELLS_BETWEEN_SIGNALS // count + 1
    for start in range(0, count - 1, batch):
        merge(METHODS.index(method), steps, start, min(start + batch, count - 1))
    return Edges(*steps[:3])


def merge_connected(points: Points, method: str, connectivity: Any) -> tuple[Edges, int]:
    """Merge only clusters that an edge joins. Also return how many components the graph had."""
    count = points.block.n
    ends, components = _connected_edges(points, connectivity)
    costs, centres = _lengths(points, ends), np.empty((count, 0))
    if method == "single":  # Kruskal's method, since pooling the edges of one growing cluster takes quadratic time.
        edges = Edges(ends[:, 0], ends[:, 1], costs).take(np.argsort(costs, stable=True))
        rows, others = edges.rows.astype(np.int32), edges.others.astype(np.int32)
        return edges.take(join_groups(np.arange(count, dtype=np.int32), count, rows, others)[0]), components
    if has_centres(method):
        costs, centres = costs * costs, to_host(points.block.exact())
        centres = np.ascontiguousarray(centres - np.median(centres, axis=0))
    heads, seen = np.full((2, count), -1)
    graph = Links(ends.ravel(), heads, np.empty_like(ends.ravel()), costs, np.empty(ends.size, np.int64), seen, centres)
    link_graph(graph)
    return _run(partial(merge_in_graph, graph), method, count), components


def _connected_edges(points: Points, connectivity: Any) -> tuple[HostArray, int]:
    count = points.block.n
    graph = coo_array(connectivity if issparse(connectivity) else to_host(as_matrix(connectivity, "connectivity")))
    if graph.shape != (count, count):
        raise ValueError(f"connectivity has shape {graph.shape}, but X has {count} rows. It must be square.")
    rows, others = (side[graph.data != 0].astype(np.int64) for side in (graph.row, graph.col))
    components, groups = connected_components(coo_array((np.ones(len(rows)), (rows, others)), graph.shape), False)
    if components > 1:
        warn(f"The connectivity graph has {components} components. They are joined at their closest rows.")
        bridges = spanning_tree(points.dense(), points.cost_metric, groups=groups)
        rows, others = np.concatenate([rows, bridges.rows]), np.concatenate([others, bridges.others])
    keys = np.sort((np.minimum(rows, others) * count + np.maximum(rows, others))[rows != others])
    return np.stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], count), axis=1), components


def _lengths(points: Points, ends: HostArray) -> HostArray:
    """Take the diagonals of small matrices, which serves every metric."""
    if points.matrix is not None:
        return np.maximum(to_host(points.matrix)[ends[:, 0], ends[:, 1]], 0, dtype=np.float64)
    block, lengths = points.block, np.empty(len(ends))
    step = _EDGES_AT_ONCE if points.name != "callable" else 1
    for start in range(0, len(ends), step):
        rows, others = ends[start : start + step].T
        distances = pairwise(block.take(rows), block.take(others).exact(), points.metric)
        lengths[start : start + step] = to_host(distances).diagonal()
    return lengths
