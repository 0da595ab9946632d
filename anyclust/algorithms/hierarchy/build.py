"""Choosing how to merge, and turning the merges into SciPy's linkage matrix."""

import math
from typing import Any

import numpy as np

from anyclust.algorithms.distances.points import Points
from anyclust.algorithms.distances.spanning import Edges, spanning_tree
from anyclust.algorithms.distances.tables import SLACK
from anyclust.algorithms.hierarchy.centroids import merge_closest, merge_reciprocal
from anyclust.algorithms.hierarchy.held import (
    has_centres,
    merge_all_pairs,
    merge_condensed,
    merge_connected,
    require_matrix,
)
from anyclust.core.arrays import Array, HostArray, to_host
from anyclust.core.config import settings
from anyclust.core.inputs import MOST_SQUARABLE, check_finite
from anyclust.host.forest import number_merges
from anyclust.host.merging import CENTROID, METHODS

# Up to these sizes a matrix is the quicker way, and takes at most 64 MB.
_MOST_MATRIX_ROWS = {"single": 500, "ward": 1500, "centroid": 4000, "median": 4000}


def check_metric(method: str, metric: str, *, has_graph: bool = False) -> None:
    is_euclidean = metric == "euclidean" or (metric == "precomputed" and not has_graph)
    if has_centres(method) and not is_euclidean:
        raise ValueError(
            f"{method.capitalize()} linkage can only work with euclidean distances, not {metric!r}. "
            "Use average or complete linkage."
        )


def tree_of_points(points: Points, method: str) -> HostArray:
    count = points.block.n
    # Ward's searches are slow among the ties of one-hot rows, whose matrix is no larger than they are.
    most = max(_MOST_MATRIX_ROWS.get(method, 0), 2 * points.block.d if method == "ward" else 0)
    is_small = count <= most and 4 * count**2 <= (settings().memory or math.inf)
    if is_small or method not in _MOST_MATRIX_ROWS or points.name == "precomputed":
        return _numbered(merge_all_pairs(points, method), method)
    if method == "single":
        edges = spanning_tree(points.dense(), points.cost_metric)
        return number_merges(edges.rows, edges.others, points.distances(edges.costs), False)
    return _numbered(
        merge_reciprocal(points.dense()) if method == "ward" else merge_closest(points.dense(), method), method
    )


def tree_of_graph(points: Points, method: str, connectivity: Any) -> tuple[HostArray, int]:
    """Also return the number of the graph's components."""
    edges, components = merge_connected(points, method, connectivity)
    return _numbered(edges, method, is_in_order=True), components


def tree_of_condensed(distances: Array, method: str) -> HostArray:
    length = distances.shape[0]
    count = math.isqrt(2 * length) + 1
    if count * (count - 1) != 2 * length or not length:
        raise ValueError(
            f"A vector stands for the n (n - 1) / 2 distances of n rows, and {length} is no such number. "
            "For one column of observations, pass reshape(-1, 1)."
        )
    require_matrix(count, method)
    cells = np.array(to_host(distances), np.float64)
    if not 0 <= cells.min() <= cells.max() < MOST_SQUARABLE:
        check_finite(cells, "The condensed distance vector")
        if cells.min() < -SLACK * cells.max() or cells.max() >= MOST_SQUARABLE:
            raise ValueError("The condensed distance vector holds negative values, or ones that would overflow.")
        np.maximum(cells, 0, out=cells)
    return _numbered(merge_condensed(cells, count, method), method)


def _numbered(edges: Edges, method: str, *, is_in_order: bool = False) -> HostArray:
    """Number the merges as they were made, and then sort them, which keeps each after its parts."""
    heights = np.sqrt(edges.costs) if has_centres(method) else edges.costs
    is_sorted = not is_in_order and METHODS.index(method) < CENTROID
    tree = number_merges(edges.rows.astype(np.int32), edges.others.astype(np.int32), heights, is_sorted)
    if not is_sorted:
        return tree
    order = np.argsort(tree[:, 2], stable=True)
    ordered = edges.take(order)
    return number_merges(ordered.rows.astype(np.int32), ordered.others.astype(np.int32), tree[order, 2], False)
