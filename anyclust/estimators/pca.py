"""The estimator of principal components."""

from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from anyclust.algorithms.pca import PCAOptions, continue_pca, fit_pca
from anyclust.algorithms.pca.density import Density, mean_score, score_rows
from anyclust.algorithms.pca.fit import Seen
from anyclust.algorithms.scaling import projected
from anyclust.core.arrays import Array, HostArray, Space, result_dtype, space_of
from anyclust.core.checks import Seed, check_choice, check_flag
from anyclust.core.devices import deliver
from anyclust.core.inputs import home_of
from anyclust.core.moments import Factor
from anyclust.estimators.transformer import CentringTransformer, read_fitted
from anyclust.rows import Rows, open_rows


class PCA(ClassNamePrefixFeaturesOutMixin, CentringTransformer):
    """Principal component analysis, accurate far from the origin and with the same signs on every solver.

    `X` may be a SciPy sparse matrix, which is centred without being made dense.

    Parameters
    ----------
    n_components : int, float, "mle" or None, default=None
        A float between 0 and 1 keeps the fewest components that retain at least that share of the
        variance. ``"mle"`` is Minka's estimate. None keeps min(n_samples, n_features).
    scale : bool, default=False
        Divide each column by its sample standard deviation first, as R's ``prcomp(scale=TRUE)`` does.
    copy : bool, default=True
        Has no effect: `X` is never changed.
    whiten : bool, default=False
        Give every output a variance of 1, except one that has no variance beyond rounding.
    svd_solver : {"auto", "covariance_eigh", "full", "randomized", "arpack"}, default="auto"
        ``"auto"`` is exact, unless ``"randomized"`` is several times quicker. ``"arpack"`` is
        like it, but iterates until it converges. `partial_fit` always uses ``"full"``.
    tol : float, default=0.0
        The iteration ends when each residual is this share of its variance. 0 means near rounding.
    iterated_power : int or "auto", default="auto"
        The randomised solver multiplies by the covariance at most this many times, plus 2.
    n_oversamples : int, default=10
        The vectors that it carries beyond `n_components`.
    power_iteration_normalizer : {"auto", "QR", "LU", "none"}, default="auto"
        Has no effect: the vectors are always kept orthonormal.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
        None computes where the data lives. ``"auto"`` takes a GPU if one works.

    Attributes
    ----------
    components_ : array of shape (n_components_, n_features)
        Orthonormal rows, each with its largest entry positive.
    explained_variance_, explained_variance_ratio_, singular_values_ : array of shape (n_components_,)
    mean_ : array of shape (n_features,)
    scale_ : float64 array of shape (n_features,), or None
        What `scale` divides each column by: 1 if it is constant.
    noise_variance_ : float
        The mean variance of the components that were not kept.
    n_components_, n_samples_, n_features_in_ : int
    svd_solver_ : str
        The solver that was used.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Set if `X` is a data frame whose column names are all strings.

    Examples
    --------
    >>> from anyclust import PCA
    >>> model = PCA(0.99).fit([[0, 0], [3, 4], [6, 8]])
    >>> model.components_, model.explained_variance_
    (array([[0.6, 0.8]]), array([25.]))
    """

    _takes_sparse = True
    _seen: tuple[Any, ...]

    def __init__(
        self,
        n_components: int | float | str | None = PCAOptions.n_components,
        *,
        scale: bool = PCAOptions.scale,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = PCAOptions.svd_solver,
        tol: float = PCAOptions.tol,
        iterated_power: int | str = PCAOptions.iterated_power,
        n_oversamples: int = PCAOptions.n_oversamples,
        power_iteration_normalizer: str = "auto",
        random_state: Seed = PCAOptions.random_state,
        device: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.device = device

    def transform(self, X: Any) -> Array:
        """Return the coordinates of each row along the components."""
        self._require_fit("components_")
        with self._open_for_use(X) as rows:
            return deliver(self._transformed(rows), home_of(X))

    def inverse_transform(self, X: Any) -> Array:
        """Return the points, in the original columns and units, that have the coordinates `X`."""
        self._require_fit("components_")
        with open_rows(self._as_array(X), device=self._device_for_use()) as rows:
            matrix = read_fitted(self.components_) * self._scales()
            if rows.d != len(matrix):
                raise ValueError(f"X has {rows.d} columns, but the model has {len(matrix)} components.")
            matrix *= self._deviations()[:, None] if self.whiten else 1.0
            return deliver(projected(rows, np.zeros(rows.d), matrix, self._exact_mean()), home_of(X))

    def score_samples(self, X: Any) -> Array:
        """Return the log density of each row under probabilistic PCA."""
        density = self._density().floored(self._least_variances)
        with self._open_for_use(X) as rows:
            return deliver(score_rows(rows, density), home_of(X))

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """Return the mean log density of the rows."""
        density = self._density().floored(self._least_variances)
        with self._open_for_use(X, sample_weight) as rows:
            return mean_score(rows, density)

    def get_covariance(self) -> Array:
        """Return the covariance of probabilistic PCA, in the original units."""
        return self._like_components(self._density().covariance())

    def get_precision(self) -> Array:
        """Return the inverse of ``get_covariance()``."""
        return self._like_components(self._density().floored(self._least_variances).precision())

    def _learn(self, rows: Rows, home: Space, is_partial: bool) -> None:
        options = self._options(PCAOptions)
        check_flag("copy", self.copy)
        check_flag("whiten", self.whiten)
        check_choice("power_iteration_normalizer", self.power_iteration_normalizer, ("auto", "QR", "LU", "none"))
        result = continue_pca(rows, options, self._rows_seen()) if is_partial else fit_pca(rows, options)
        self._keep_mean(result.mean.copy(), home, rows.dtype)
        self.scale_ = None if result.scales is None else deliver(result.scales, home)
        self.components_, self.explained_variance_, self.explained_variance_ratio_, self.singular_values_ = (
            deliver(part, home, rows.dtype)
            for part in (result.components, result.variances, result.ratios, result.singular_values)
        )
        self.noise_variance_, self._least_variances = result.noise_variance, result.least_variances
        self.n_components_ = self._n_features_out = len(result.components)
        self.n_samples_, squared_weights, factor = result.seen
        self._seen, self.svd_solver_ = (squared_weights, factor and tuple(factor)), result.solver

    def _rows_seen(self) -> Seen | None:
        if not hasattr(self, "_seen"):
            return None
        squared_weights, factor = self._seen
        return Seen(self.n_samples_, squared_weights, factor and Factor(*factor))

    def _transformed(self, rows: Rows) -> Array:
        matrix = read_fitted(self.components_)
        if getattr(self, "scale_", None) is not None:
            matrix = matrix / self._scales()
        if self.whiten:
            matrix = matrix / self._deviations()[:, None]
        return projected(rows, self._exact_mean(), matrix.T, np.zeros(len(matrix)))

    def _scales(self) -> HostArray:
        # A model that is put together by hand has only scikit-learn's attributes.
        scales = getattr(self, "scale_", None)
        return np.ones(np.shape(self.components_)[1]) if scales is None else read_fitted(scales)

    def _deviations(self) -> HostArray:
        variances = read_fitted(self.explained_variance_)
        return np.where(variances > getattr(self, "_least_variances", 0), np.sqrt(variances), 1.0)

    def _density(self) -> Density:
        self._require_fit("components_")
        components, variances = read_fitted(self.components_), read_fitted(self.explained_variance_)
        return Density(self._exact_mean(), self._scales(), components, variances, self.noise_variance_)

    def _like_components(self, matrix: HostArray) -> Array:
        return deliver(matrix, space_of(self.components_), result_dtype(self.components_))
