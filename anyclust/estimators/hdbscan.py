"""The estimator for HDBSCAN."""

import math
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from anyclust.algorithms.density.centres import centroids, centroids_on_sphere, medoids
from anyclust.algorithms.density.reachability import Reach, attach, build_hierarchy
from anyclust.algorithms.density.selection import SelectionOptions, cut, select
from anyclust.algorithms.distances.graphs import Graph
from anyclust.algorithms.distances.ordering import members_of, restored
from anyclust.algorithms.distances.points import Points
from anyclust.algorithms.distances.sources import count_of
from anyclust.core.arrays import Array, HostArray, to_host
from anyclust.core.checks import check_choice, check_flag, check_integer, check_non_negative, check_positive
from anyclust.core.devices import deliver
from anyclust.core.inputs import home_of
from anyclust.estimators.density import DensityEstimator, given_values, kept_rows

_MERGE = np.dtype([("left_node", np.intp), ("right_node", np.intp), ("value", np.float64), ("cluster_size", np.intp)])


class HDBSCAN(DensityEstimator):
    """Clusters of any shape and of differing densities: those that last longest as DBSCAN's radius shrinks.

    The hierarchy is exact. Merges at equal heights are one event, so the order of the rows does not matter.

    Parameters
    ----------
    min_cluster_size : int, default=5
    min_samples : int, default=None
        A row's density is measured at this many neighbours, itself included. None is `min_cluster_size`.
    cluster_selection_epsilon : float, default=0.0
        Clusters that part below this distance stay together.
    max_cluster_size : int, default=None
        ``"eom"`` chooses no larger cluster.
    metric : str or callable, default="euclidean"
        Any of `anyclust.metrics.pairwise_distances`, or ``"precomputed"``. Precomputed distances may be
        infinite, or a SciPy sparse matrix.
    metric_params : dict, default=None
        For a sparse matrix, ``"max_distance"`` stands for the distances that it leaves out.
    alpha : float, default=1.0
        Divides the distances between rows, but not their core distances.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        Is checked against `metric` as in scikit-learn, and has no effect: the data's shape chooses an exact search.
    leaf_size : int, default=40
        Has no effect.
    n_jobs : int, default=None
        Has no effect; `anyclust.config` sets the threads.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        The most stable clusters (excess of mass), or the finest.
    allow_single_cluster : bool, default=False
    store_centers : {None, "centroid", "medoid", "both"}, default=None
    copy : bool, default=True
        Has no effect: `X` is never changed.
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
        Where distances are measured. None is where the data lives.

    Attributes
    ----------
    labels_ : int32 array of shape (n_samples,)
        Noise is -1. Cluster numbers follow from the rows' values, and not from their order.
    n_clusters_ : int
    probabilities_ : array of shape (n_samples,)
        The density at which a row leaves its cluster, as a share of that at which the cluster ends. Noise has 0.
    outlier_scores_ : array of shape (n_samples,)
        GLOSH: from 0 at a peak of density, to 1 for a row that is far sparser than the peak it belongs to.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        Single linkage by mutual reachability, as `anyclust.linkage` would return it, on the host.
    centroids_, medoids_ : array of shape (n_clusters_, n_features_in_)
        Set if `store_centers` asks for them. Rows are weighted by `probabilities_`. With ``"haversine"``,
        the mean is taken on the sphere.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Set if `X` is a data frame whose column names are all strings.

    Examples
    --------
    >>> from anyclust import HDBSCAN
    >>> model = HDBSCAN(3).fit([[0], [1], [2], [20], [22], [24], [70]])
    >>> model.labels_.tolist(), model.predict([[23], [-50]]).tolist()
    ([0, 0, 0, 1, 1, 1, -1], [1, -1])
    """

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
        *,
        device: str | None = None,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy
        self.device = device

    def fit(self, X: Any, y: object = None) -> Self:
        """Find the clusters. The model keeps a copy of the rows, for `predict`; `y` is ignored."""
        options, reach = self._options(SelectionOptions), self._checked_reach(issparse(X))
        with self._fitting_source(X) as source:
            self._check_source(source, reach.min_samples)
            order, linkage, cores = build_hierarchy(source, reach)
            found = select(linkage, options)
            labels, probabilities, scores = (restored(part, order) for part in found[:3])
            self._store_centres(X, source, labels, probabilities, order)
            self.labels_, self.n_clusters_ = deliver(labels, source.home), int(labels.max()) + 1
            self.probabilities_ = deliver(probabilities, source.home, source.dtype)
            self.outlier_scores_ = deliver(scores, source.home, source.dtype)
            self._rows, self._row_labels, self._limits = kept_rows(source, order), found.labels, found.limits
        self._order, self._cores, self._reach = order, cores, reach._asdict()
        nodes = np.concatenate([order, np.arange(len(order), 2 * len(order) - 1)])
        left, right = nodes[linkage[:, 0].astype(np.intp)], nodes[linkage[:, 1].astype(np.intp)]
        linkage[:, 0], linkage[:, 1] = np.minimum(left, right), np.maximum(left, right)
        self.linkage_matrix_ = linkage
        return self

    def predict(self, X: Any) -> Array:
        """Return the cluster that each row falls in, or -1, with the fitted hierarchy held fixed.

        A row joins the fitted row that it reaches first, if it does so below the height at which that row's
        cluster parts from the rest. With ``metric="precomputed"``, `X` holds the distances to the fitted rows.
        """
        with self._later_source(X) as source:
            rows, heights = attach(source, self._rows, self._cores, Reach(**self._reach))
            is_inside = (rows >= 0) & (heights < self._limits[rows])
            return deliver(np.where(is_inside, self._row_labels[rows], np.int32(-1)), source.home)

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Array:
        """Return the labels of DBSCAN with a radius just below `cut_distance`, with its border rows as noise.

        Clusters of fewer than `min_cluster_size` rows are noise too.
        """
        self._require_fit("linkage_matrix_")
        height = check_non_negative("cut_distance", cut_distance)
        labels = cut(
            self.linkage_matrix_, self._order, height, check_integer("min_cluster_size", min_cluster_size, least=1)
        )
        return deliver(restored(labels, self._order), home_of(self.labels_))

    @property
    def _single_linkage_tree_(self) -> HostArray:
        """scikit-learn has no public name for the hierarchy, so its users read this one."""
        return np.asarray(np.rec.fromarrays(list(self.linkage_matrix_.T), dtype=_MERGE))

    def _metric_params(self) -> dict[str, Any] | None:
        params = dict(self.metric_params or {})
        if self.metric == "precomputed":
            params.pop("max_distance", None)
        return params

    def _checked_reach(self, is_sparse: bool) -> Reach:
        self._check_search()
        check_flag("copy", self.copy)
        if self.algorithm in ("kd_tree", "ball_tree"):
            from sklearn.neighbors import BallTree, KDTree

            if self.metric not in (KDTree if self.algorithm == "kd_tree" else BallTree).valid_metrics:
                raise ValueError(f"{self.metric} is not a valid metric for algorithm={self.algorithm!r}. Use 'auto'.")
        if self.store_centers is not None:
            check_choice("store_centers", self.store_centers, ("centroid", "medoid", "both"))
            if self.metric == "precomputed":
                raise ValueError("Cannot store centers when using a precomputed distance matrix.")
        alpha = check_positive("alpha", self.alpha)
        far = (self.metric_params or {}).get("max_distance") if is_sparse else math.inf
        if far is not None and far != math.inf:
            far = check_non_negative("max_distance", far) or None
        min_samples = self.min_cluster_size if self.min_samples is None else self.min_samples
        return Reach(check_integer("min_samples", min_samples, least=1), alpha, far)

    def _check_source(self, source: Points | Graph, min_samples: int) -> None:
        count = count_of(source)
        if count == 1:
            raise ValueError("n_samples=1 while HDBSCAN requires more than one sample.")
        if min_samples > count:
            raise ValueError(f"min_samples ({min_samples}) must be at most the number of samples in X ({count}).")
        if self.store_centers and isinstance(source, Points) and source.recipe:
            raise ValueError("Cannot store centers for a table of categories. Leave store_centers as None.")

    def _store_centres(
        self, X: Any, source: Points | Graph, labels: HostArray, weights: HostArray, order: HostArray
    ) -> None:
        found = {}
        if self.store_centers and isinstance(source, Points):
            values, clusters = to_host(given_values(X, source)), [order[rows] for rows in members_of(labels[order])]
            if self.store_centers != "medoid" and source.name == "haversine":
                found["centroids_"] = centroids_on_sphere(source, clusters, weights)
            elif self.store_centers != "medoid":
                found["centroids_"] = centroids(values, clusters, weights)
            if self.store_centers != "centroid":
                found["medoids_"] = values[medoids(source, clusters, weights)]
        for name in ("centroids_", "medoids_"):
            self.__dict__.pop(name, None)
        self.__dict__.update({name: deliver(centres, source.home, source.dtype) for name, centres in found.items()})
