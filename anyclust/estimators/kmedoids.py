"""The k-medoids estimator."""

from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning

from anyclust.algorithms.distances.points import Points, warn_if_distances
from anyclust.algorithms.medoids.columns import Columns
from anyclust.algorithms.medoids.fit import fit_medoids, total_of
from anyclust.algorithms.medoids.options import MedoidOptions
from anyclust.core.arrays import HOST, Array, HostArray, space_of
from anyclust.core.checks import Seed
from anyclust.core.devices import activated, deliver
from anyclust.core.inputs import as_matrix, as_weights, home_of
from anyclust.core.memory import require_memory
from anyclust.estimators.measuring import MeasuringEstimator
from anyclust.frames.mixed import decode_table, encode_table
from anyclust.frames.numbers import frame_as_array


class KMedoids(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, MeasuringEstimator):
    """k-medoids: clusters round rows of the data, with the least sum of distances in any metric.

    Medoids are swapped for other rows until no single swap lowers the sum. That measures all pairs of
    rows a few times, but holds no matrix of them. For very many rows, set `sample_size`.

    Parameters
    ----------
    n_clusters : int, default=8
    metric : str or callable, default="euclidean"
        Any metric of `anyclust.metrics.pairwise_distances`; ``"gower"`` and ``"hamming"`` take tables with
        categories. With ``"precomputed"``, `fit` takes a square matrix, and the other methods take the
        distances from new rows to all the fitted ones.
    metric_params : dict, default=None
        Such as ``{"p": 3}`` for ``"minkowski"``, or ``{"categorical": [...]}`` for ``"gower"``.
    method : {"fasterpam", "pam", "alternate"}, default="fasterpam"
        Has no effect: none of them can improve on the result.
    init : {"k-medoids++", "random", "heuristic", "build"} or array-like, default="k-medoids++"
        ``"heuristic"`` takes the most central rows, and ``"build"`` is PAM's greedy start. An array holds
        `n_clusters` row numbers, or `n_clusters` points, each of which stands for its nearest row.
    n_init : int, default=1
        The number of random starts, of which the best is kept.
    max_iter : int, default=300
        The most passes over the candidates. 0 keeps the start.
    sample_size : int, default=None
        If set, swap only within samples of about this many rows, and keep the medoids that are best on all
        rows. Labels and inertia are still those of all rows.
    n_draws : int, default=5
        The number of such samples.
    verbose : int or bool, default=0
        Show a progress bar.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
        None computes where the data lives. ``"auto"`` takes a GPU if one works.

    Attributes
    ----------
    medoid_indices_ : array of shape (n_clusters,)
        The medoids' row numbers.
    cluster_centers_ : array or table of shape (n_clusters, n_features)
        Those rows, or None with ``"precomputed"``.
    labels_ : int32 array of shape (n_samples,)
        Equal to ``predict(X)``.
    inertia_ : float
        The weighted sum of distances, not squared, from rows to their medoids.
    n_iter_ : int
        The passes that were begun in the run that ended at the medoids.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Set if `X` is a data frame whose column names are all strings.

    Examples
    --------
    >>> from anyclust import KMedoids
    >>> model = KMedoids(2, metric="manhattan", random_state=0).fit([[0], [1], [3], [10], [11], [15]])
    >>> sorted(model.medoid_indices_.tolist()), model.inertia_
    ([1, 4], 8.0)
    """

    def __init__(
        self,
        n_clusters: int = MedoidOptions.n_clusters,
        metric: Any = MedoidOptions.metric,
        *,
        metric_params: dict[str, Any] | None = MedoidOptions.metric_params,
        method: str = MedoidOptions.method,
        init: Any = MedoidOptions.init,
        n_init: int = MedoidOptions.n_init,
        max_iter: int = MedoidOptions.max_iter,
        sample_size: int | None = MedoidOptions.sample_size,
        n_draws: int = MedoidOptions.n_draws,
        verbose: int = MedoidOptions.verbose,
        random_state: Seed = MedoidOptions.random_state,
        device: str | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.method = method
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.sample_size = sample_size
        self.n_draws = n_draws
        self.verbose = verbose
        self.random_state = random_state
        self.device = device

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`. A weight counts as that many copies of its row; `y` is ignored."""
        options = self._options(MedoidOptions)
        with self._fitting_points(X, sample_weight) as points:
            warn_if_distances(points)
            medoids, self._targets = fit_medoids(points, options, ConvergenceWarning)
            self._rows = _rows_at(X, points, medoids.indices)
            self.medoid_indices_ = deliver(medoids.indices, points.home)
            self.labels_ = deliver(medoids.labels, points.home)
        self.inertia_, self.n_iter_, self._n_features_out = medoids.inertia, medoids.n_iter, len(medoids.indices)
        return self

    @property
    def cluster_centers_(self) -> Any:
        self._require_fit("_rows")
        if "schema" not in self._recipe:
            return self._rows
        table, home = decode_table(self._rows, self._recipe["schema"]), home_of(self.labels_)
        return table if home is HOST else deliver(table, home)

    def fit_predict(self, X: Any, y: object = None, sample_weight: Any = None) -> Array:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Any) -> Array:
        """Return the index of each row's nearest medoid. The lowest index wins a tie."""
        with self._later_points(X) as points:
            return deliver(Columns.of(points).nearest(self._targets)[0], points.home)

    def transform(self, X: Any) -> Array:
        """Return the distance from each row to each medoid."""
        with self._later_points(X) as points:
            cells = points.block.n * len(self._targets)
            require_memory(points.block.space, cells, points.dtype, what="The matrix of distances")
            return deliver(Columns.of(points).to(self._targets, points.dtype), points.home)

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """Return minus the sum of distances from the rows of `X` to their nearest medoids."""
        with self._later_points(X) as points:
            weights = as_weights(sample_weight, points.block.n, points.block.space)
            return -total_of(Columns.of(points).nearest(self._targets)[1], weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = reads_tables = self.metric in ("gower", "hamming")
        tags.transformer_tags.preserves_dtype = ["float64"] if reads_tables else ["float64", "float32"]
        return tags


def _rows_at(X: Any, points: Points, indices: HostArray) -> Array:
    """Return rows as the caller gave them, before the metric prepared them; those of a table, encoded."""
    if points.matrix is not None:
        return None
    schema = points.recipe.get("schema")
    values = encode_table(X, schema) if schema else as_matrix(frame_as_array(X))
    with activated(space := space_of(values)):
        return deliver(space.take(values, indices), HOST if schema else points.home)
