"""The estimator for hierarchies."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin

from anyclust.algorithms.distances.neighbours import search, stored_rows
from anyclust.algorithms.distances.points import Points, metric_name, open_points, warn_if_distances
from anyclust.algorithms.hierarchy.build import check_metric, tree_of_graph, tree_of_points
from anyclust.algorithms.hierarchy.cuts import Cutter
from anyclust.core.arrays import Array, HostArray, to_host
from anyclust.core.checks import check_choice, check_enough_rows, check_flag, check_integer, check_non_negative, is_auto
from anyclust.core.devices import deliver, native_view
from anyclust.core.inputs import as_matrix, check_finite, home_of, host_numbers
from anyclust.core.pairs import Cloud
from anyclust.estimators.measuring import MeasuringEstimator
from anyclust.host.merging import METHODS


class AgglomerativeClustering(ClusterMixin, MeasuringEstimator):
    """Hierarchical clustering, cut into flat clusters.

    Parameters
    ----------
    n_clusters : int or None, default=2
        Must be None if `distance_threshold` is given.
    metric : str or callable, default="euclidean"
        Any of `anyclust.metrics.pairwise_distances`, or ``"precomputed"``. As in scikit-learn, a function that takes
        a single argument is given all rows, and returns their matrix of distances.
    memory : default=None
        Has no effect. To cut one tree in several places, pass `linkage_matrix_` to `anyclust.cut_tree`.
    connectivity : array-like, sparse matrix or callable, default=None
        An (n_samples, n_samples) graph, or a function of `X` that returns one. Only clusters that it joins can merge.
    compute_full_tree : "auto" or bool, default="auto"
        Has no effect: the whole tree is always built.
    linkage : {"ward", "complete", "average", "single", "weighted", "centroid", "median"}, default="ward"
    distance_threshold : float, default=None
        Clusters that are this far apart or more are not merged.
    compute_distances : bool, default=False
        Has no effect: `distances_` is always set.
    metric_params : dict, default=None
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
        Where distances are measured. None is where the data lives.

    Attributes
    ----------
    labels_ : int32 array of shape (n_samples,)
    n_clusters_ : int
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        As `anyclust.linkage` returns it, on the host.
    children_ : ndarray of shape (n_samples - 1, 2)
    distances_ : ndarray of shape (n_samples - 1,)
    n_leaves_ : int
    n_connected_components_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Set if `X` is a data frame whose column names are all strings.

    Examples
    --------
    >>> from anyclust import AgglomerativeClustering
    >>> model = AgglomerativeClustering(2).fit([[0], [1], [10], [11]])
    >>> model.labels_.tolist(), model.predict([[8]]).tolist()
    ([1, 1, 0, 0], [0])
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: Any = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: bool | str = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        metric_params: dict[str, Any] | None = None,
        device: str | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.metric_params = metric_params
        self.device = device

    def fit(self, X: Any, y: object = None) -> Self:
        """Build the tree and cut it. The model keeps a copy of the rows, for `predict`; `y` is ignored."""
        self._check_parameters()
        with (self._fitting_matrix if self._measures_all_rows() else self._fitting_points)(X) as points:
            check_enough_rows(points.block.n, "n_clusters", self.n_clusters or 1)
            warn_if_distances(points)
            if self.connectivity is None:
                tree, components = tree_of_points(points, self.linkage), 1
            else:
                graph = self.connectivity(X) if callable(self.connectivity) else self.connectivity
                tree, components = tree_of_graph(points, self.linkage, graph)
            cutter, threshold = Cutter(tree, by_heap=True), self.distance_threshold
            labels = cutter.into(self.n_clusters or 1) if threshold is None else cutter.below(threshold)
            self._rows, self.labels_ = points.kept(), deliver(labels, home_of(X))
        self.linkage_matrix_, self.children_, self.distances_ = tree, tree[:, :2].astype(np.intp), tree[:, 2].copy()
        self.n_clusters_, self.n_leaves_, self.n_connected_components_ = int(labels.max()) + 1, len(labels), components
        return self

    def predict(self, X: Any) -> Array:
        """Return the cluster of the fitted row that is nearest to each row.

        With ``metric="precomputed"``, `X` holds the distances to the fitted rows.
        """
        self._require_fit("labels_")
        if self._measures_all_rows():
            rows = host_numbers(self._checked_array(X), "X")
            distances = to_host(self._matrix_of(np.vstack([rows, self._rows])))
            nearest = distances[: len(rows), len(rows) :].argmin(axis=1)
        else:
            with self._later_points(X) as points:
                found, _ = search(Cloud(points.dense()), Cloud(stored_rows(points, self._rows)), points.cost_metric)
            nearest = found[:, 0]
        return deliver(to_host(native_view(self.labels_))[nearest], home_of(X))

    def _measures_all_rows(self) -> bool:
        try:
            inspect.signature(self.metric).bind(None, **self.metric_params or {})
        except (TypeError, ValueError):
            return False
        return self.connectivity is None

    def _matrix_of(self, rows: HostArray) -> Array:
        check_finite(rows, "X")
        matrix = as_matrix(self.metric(rows, **self.metric_params or {}), "The metric's result")
        if tuple(matrix.shape) != (len(rows),) * 2:
            raise ValueError(f"metric must return a matrix of shape {(len(rows),) * 2}, not {tuple(matrix.shape)}.")
        return matrix

    @contextmanager
    def _fitting_matrix(self, X: Any) -> Iterator[Points]:
        with self._fitting(X) as array:
            rows = host_numbers(array, "X").copy()
            with open_points(self._matrix_of(rows), "precomputed", type(self).__name__, device=self.device) as points:
                yield points
        self._rows = rows

    def _check_parameters(self) -> None:
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError("Exactly one of n_clusters and distance_threshold has to be set, and the other to None.")
        if self.n_clusters is None:
            check_non_negative("distance_threshold", self.distance_threshold)
        else:
            check_integer("n_clusters", self.n_clusters, least=1)
        is_whole = is_auto(self.compute_full_tree) or check_flag("compute_full_tree", self.compute_full_tree)
        if not is_whole and self.n_clusters is None:
            raise ValueError("compute_full_tree must be True if the tree is cut by distance_threshold.")
        check_flag("compute_distances", self.compute_distances)
        method, metric = check_choice("linkage", self.linkage, METHODS), metric_name(self.metric, self.metric_params)
        check_metric(method, metric, has_graph=self.connectivity is not None)
