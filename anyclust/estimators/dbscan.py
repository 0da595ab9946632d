"""The estimator for DBSCAN."""

from typing import Any, Self

import numpy as np

from anyclust.algorithms.density.dbscan import dbscan, label_later_rows
from anyclust.algorithms.distances.graphs import Graph
from anyclust.core.arrays import Array, space_of
from anyclust.core.checks import check_integer, check_positive, warn
from anyclust.core.devices import deliver
from anyclust.estimators.density import DensityEstimator, given_values, kept_rows


class DBSCAN(DensityEstimator):
    """Clusters of any shape, as regions of at least one given density. Memory does not grow with `eps`.

    A row is a core row if `min_samples` rows lie within `eps` of it. Core rows within `eps` of each other
    are in one cluster. Any other row joins its nearest core row within `eps`, or is noise.

    Parameters
    ----------
    eps : float, default=0.5
        In the metric's units; radians for ``"haversine"``. `anyclust.plot.k_distance` helps to choose it.
    min_samples : int, default=5
        The row itself counts. With `sample_weight`, this is a total weight.
    metric : str or callable, default="euclidean"
        Any of `anyclust.metrics.pairwise_distances`, or ``"precomputed"``. Precomputed distances may be
        infinite, or a SciPy sparse matrix in which only the stored pairs can be neighbours.
    metric_params : dict, default=None
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        Has no effect: the search is exact, and is chosen by the data's shape.
    leaf_size : int, default=30
        Has no effect.
    p : float, default=None
        The power of the ``"minkowski"`` metric. None is 2.
    n_jobs : int, default=None
        Has no effect; `anyclust.config` sets the threads.
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
        Where distances are measured. None is where the data lives.

    Attributes
    ----------
    labels_ : int32 array of shape (n_samples,)
        Noise is -1. Cluster numbers follow from the rows' values, and not from their order.
    n_clusters_ : int
    core_sample_indices_ : array of shape (n_core_samples,)
    components_ : array of shape (n_core_samples, n_features_in_)
        The core rows.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Set if `X` is a data frame whose column names are all strings.

    Examples
    --------
    >>> from anyclust import DBSCAN
    >>> model = DBSCAN(eps=1.5, min_samples=2).fit([[0], [1], [10], [11], [30]])
    >>> model.labels_.tolist(), model.predict([[12], [20]]).tolist()
    ([0, 0, 1, 1, -1], [1, -1])
    """

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        device: str | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs
        self.device = device

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Find the clusters; `y` is ignored."""
        eps, min_samples = self._checked_parameters()
        with self._fitting_source(X, sample_weight) as source:
            labels, cores = dbscan(source, eps, min_samples)
            indices, home = np.sort(cores), source.home
            if isinstance(source, Graph):
                self.components_ = source.cells[indices]
            else:
                values = given_values(X, source)
                self.components_ = deliver(space_of(values).take(values, indices), home, source.dtype)
            self._rows, self._row_labels, self._eps = kept_rows(source, cores), labels[cores], eps
            self.labels_, self.core_sample_indices_ = deliver(labels, home), deliver(indices, home)
        self.n_clusters_ = int(labels.max()) + 1
        return self

    def fit_predict(self, X: Any, y: object = None, sample_weight: Any = None) -> Array:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Any) -> Array:
        """Return the cluster of each row's nearest core row, or -1 if that is farther than `eps`.

        With ``metric="precomputed"``, `X` holds the distances to all fitted rows.
        """
        with self._later_source(X) as source:
            return deliver(label_later_rows(source, self._rows, self._row_labels, self._eps), source.home)

    def _metric_params(self) -> dict[str, Any] | None:
        has_power = self.metric == "minkowski" and self.p is not None
        return {"p": self.p} | (self.metric_params or {}) if has_power else self.metric_params

    def _checked_parameters(self) -> tuple[float, int]:
        self._check_search()
        eps = check_positive("eps", self.eps)
        if self.p is not None:
            if self.p != np.inf:
                check_positive("p", self.p)
            if (self.metric_params or {}).get("p", self.p) != self.p:
                warn(
                    "Parameter p is found in metric_params. The corresponding parameter from __init__ is ignored.",
                    SyntaxWarning,
                )
        return eps, check_integer("min_samples", self.min_samples, least=1)
