"""SciPy's functions for hierarchies."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import optimal_leaf_ordering

from anyclust.algorithms.distances.points import metric_name, open_points, warn_if_distances
from anyclust.algorithms.hierarchy.build import check_metric, tree_of_condensed, tree_of_points
from anyclust.algorithms.hierarchy.cuts import Cutter, as_tree
from anyclust.core.arrays import HOST, Array, HostArray, to_host
from anyclust.core.checks import check_choice, check_flag, check_integer
from anyclust.core.devices import deliver
from anyclust.core.inputs import as_numbers, home_of, host_numbers
from anyclust.core.memory import require_memory
from anyclust.host.merging import METHODS
from anyclust.primitives.pairs import condensed


def linkage(
    y: Any,
    method: str = "single",
    metric: Any = "euclidean",
    optimal_ordering: bool = False,
    *,
    metric_params: dict[str, Any] | None = None,
    device: str | None = None,
) -> Array:
    """Cluster rows into a hierarchy, and return SciPy's linkage matrix.

    Parameters
    ----------
    y : array-like or data frame
        Observations of shape (n_samples, n_features), a condensed vector of distances, or with
        ``metric="precomputed"`` a square matrix of them.
    method : {"single", "complete", "average", "weighted", "ward", "centroid", "median"}, default="single"
        On observations, single, Ward, centroid and median need memory in proportion to the rows.
        Otherwise one condensed matrix is held. The last three need Euclidean distances.
    metric : str or callable, default="euclidean"
        Any of `anyclust.metrics.pairwise_distances`, or ``"precomputed"``.
    optimal_ordering : bool, default=False
        Have SciPy flip the branches so that neighbouring leaves are close. That is slow.
    metric_params : dict, default=None
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
        Where distances are measured. None is where the data lives.

    Returns
    -------
    float64 array of shape (n_samples - 1, 4)
        Row i makes cluster n_samples + i. It holds the two clusters joined, their distance, and the size.

    Examples
    --------
    >>> from anyclust import linkage
    >>> linkage([[0], [1], [3], [7]]).tolist()
    [[0.0, 1.0, 1.0, 2.0], [2.0, 4.0, 2.0, 3.0], [3.0, 5.0, 4.0, 4.0]]
    """
    check_choice("method", method, METHODS)
    is_ordered = check_flag("optimal_ordering", optimal_ordering)
    if _is_vector(y):
        distances = as_numbers(y, "y")
        tree = tree_of_condensed(distances, method)
        return deliver(_in_optimal_order(tree, to_host(distances)) if is_ordered else tree, home_of(y))
    check_metric(method, metric_name(metric, metric_params))
    with open_points(y, metric, "linkage", device=device, params=metric_params) as points:
        if points.block.n < 2:
            raise ValueError("linkage needs at least 2 rows, but there is 1 sample.")
        warn_if_distances(points)
        tree = tree_of_points(points, method)
        if is_ordered:
            tree = _in_optimal_order(tree, condensed(points.block, points.metric))
        return deliver(tree, points.home)


def _is_vector(y: Any) -> bool:
    return len(y.shape) == 1 if hasattr(y, "shape") else isinstance(y, Sequence) and np.ndim(y[:1]) == 1


def _in_optimal_order(tree: HostArray, distances: HostArray) -> HostArray:
    ordered: HostArray = optimal_leaf_ordering(tree, distances)
    return ordered


def cut_tree(Z: Any, n_clusters: Any = None, height: Any = None) -> Array:
    """Cut a hierarchy into flat clusters, numbered in the order of their first rows.

    Parameters
    ----------
    Z : array-like of shape (n_samples - 1, 4)
        A linkage matrix.
    n_clusters : int or array-like of int, default=None
        Each cut has exactly this many clusters, through ties and inversions.
    height : float or array-like of float, default=None
        A cluster is whole if all its merges are below this. With neither, every count is cut, from n_samples down.

    Returns
    -------
    int64 array of shape (n_samples, n_cuts)

    Examples
    --------
    >>> from anyclust import cut_tree, linkage
    >>> cut_tree(linkage([[0], [1], [3], [7]]), [2, 3]).T.tolist()
    [[0, 0, 0, 1], [0, 0, 1, 2]]
    """
    if n_clusters is not None and height is not None:
        raise ValueError("Give n_clusters or height, not both.")
    tree = as_tree(Z)
    cutter, count = Cutter(tree), len(tree) + 1
    cut: Callable[[Any], HostArray]
    if height is not None:
        cut, places = cutter.below, host_numbers(height, "height").ravel().tolist()
        if np.isnan(places).any():
            raise ValueError("height must be a number, not NaN.")
    else:
        counts = range(count, 0, -1) if n_clusters is None else to_host(as_numbers(n_clusters, "n_clusters")).ravel()
        cut, places = cutter.into, [check_integer("n_clusters", one, least=1) for one in counts]
        if max(places, default=0) > count:
            raise ValueError(f"n_clusters={max(places)} is more than the tree's {count} rows.")
    require_memory(HOST, count * len(places), "int64", what="The table of cuts", mend="Ask for fewer cuts.")
    labels = np.empty((len(places), count), np.int64)
    for line, place in zip(labels, places, strict=True):
        line[:] = cut(place)
    return deliver(labels.T, home_of(Z))
