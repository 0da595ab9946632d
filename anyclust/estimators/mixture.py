"""The Gaussian mixture estimator."""

from typing import Any, Self

from sklearn.base import DensityMixin
from sklearn.exceptions import ConvergenceWarning

from anyclust.algorithms.iterate import Callback
from anyclust.algorithms.mixture import MixtureOptions, MixtureResult, fit_mixture
from anyclust.algorithms.mixture.densities import log_likelihood, per_row
from anyclust.algorithms.mixture.model import Mixture, from_public, information_criterion, parameter_count, public_shape
from anyclust.algorithms.mixture.online import update_mixture
from anyclust.algorithms.sampling import weight_and_count
from anyclust.core.arrays import HOST, Array, result_dtype
from anyclust.core.checks import Seed, check_flag, check_integer, check_seed
from anyclust.core.devices import deliver
from anyclust.core.inputs import home_of
from anyclust.estimators.base import Estimator


class GaussianMixture(DensityMixin, Estimator):
    """A mixture of Gaussians, fitted by expectation-maximisation.

    Parameters
    ----------
    n_components : int or "auto", default=1
        ``"auto"`` grows the mixture by splitting, whatever `init_params` is, and takes the lowest BIC.
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
    tol : float, default=1e-3
        A run ends once the mean log likelihood changes by less than this.
    reg_covar : float or "auto", default="auto"
        A number is added to every variance. ``"auto"`` adds a millionth of the variance itself and
        the square of the data's floating-point resolution, so it does not depend on units.
    max_iter : int, default=100
    n_init : int, default=1
        The number of starts, of which the best is kept.
    init_params : {"kmeans", "k-means++", "random", "random_from_data", "split"}, default="kmeans"
        ``"split"`` grows the mixture from one component. It is slower, and finds better fits.
    weights_init : array-like of shape (n_components,), default=None
    means_init : array-like of shape (n_components, n_features), default=None
        Whatever else is not given then comes from the rows nearest to each mean.
    precisions_init : array-like, default=None
        Shaped as `precisions_`.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
    warm_start : bool, default=False
        Go on from the last fit, as one start and with its number of components.
    verbose : int or bool, default=0
        Show a progress bar.
    verbose_interval : int, default=10
        Has no effect.
    assignment : {"soft", "hard"}, default="soft"
        ``"hard"`` gives each row wholly to its likeliest component while fitting.
    max_components : int, default=50
        How far ``n_components="auto"`` searches.
    callback : callable, default=None
        Called with an `anyclust.functional.MixtureProgress` after each iteration. Returning True
        ends the fit.
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
        None computes where the data lives. ``"auto"`` takes a GPU if one works.

    Attributes
    ----------
    weights_ : array of shape (n_components_,)
    means_ : array of shape (n_components_, n_features)
    covariances_, precisions_, precisions_cholesky_ : array
        Of shape (k, d, d) if full, (d, d) if tied, (k, d) if diagonal and (k,) if spherical.
    n_components_ : int
    converged_ : bool
    n_iter_ : int
    lower_bound_ : float
        The mean log likelihood of the fitted model. With hard assignment, each row counts only
        under its own component.
    lower_bounds_ : list of float
        The same after each iteration.
    bic_path_ : dict or None
        With ``n_components="auto"``, the BIC of each number of components that was visited.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Set if `X` is a data frame whose column names are all strings.

    Examples
    --------
    >>> from anyclust import GaussianMixture
    >>> model = GaussianMixture(2, random_state=0).fit([[0], [2], [100], [106]])
    >>> sorted(model.covariances_.ravel().round(3).tolist())
    [1.0, 9.0]
    """

    _makes_many_passes = True

    def __init__(
        self,
        n_components: int | str = MixtureOptions.n_components,
        *,
        covariance_type: str = MixtureOptions.covariance_type,
        tol: float = MixtureOptions.tol,
        reg_covar: float | str = MixtureOptions.reg_covar,
        max_iter: int = MixtureOptions.max_iter,
        n_init: int = MixtureOptions.n_init,
        init_params: str = MixtureOptions.init_params,
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Seed = MixtureOptions.random_state,
        warm_start: bool = False,
        verbose: int = MixtureOptions.verbose,
        verbose_interval: int = 10,
        assignment: str = MixtureOptions.assignment,
        max_components: int = MixtureOptions.max_components,
        callback: Callback = MixtureOptions.callback,
        device: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.assignment = assignment
        self.max_components = max_components
        self.callback = callback
        self.device = device

    def fit(self, X: Any, y: object = None, sample_weight: Any = None, *, resume: Any = None) -> Self:
        """Fit the mixture. A weight counts as that many copies of its row; `y` is ignored.

        `resume` is the `state` that the callback of an unfinished fit on the same data was given.
        """
        options = self._options(MixtureOptions)
        check_integer("verbose_interval", self.verbose_interval, least=1)
        is_warm = check_flag("warm_start", self.warm_start) and hasattr(self, "converged_") and resume is None
        earlier = self._model_to_go_on_from(options, "warm_start") if is_warm else None
        with self._fitting(X, resumes=is_warm) as array:
            result = fit_mixture(array, sample_weight, self.device, options, ConvergenceWarning, earlier, resume)
        self._keep(result)
        self._seen: dict[str, Any] = {"weight": result.weight, "rows": result.row_count}
        self.converged_, self.n_iter_ = result.converged, result.n_iter
        self.lower_bounds_ = result.log_likelihood_history.tolist()
        self.bic_path_: dict[int, float] | None = getattr(self, "bic_path_", None) if is_warm else result.bic_path
        return self

    def partial_fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Update the mixture with one batch of rows. Without an earlier fit, this is `fit`.

        `lower_bound_` is then the batch's mean log likelihood before the update.
        """
        if not hasattr(self, "_seen"):
            return self.fit(X, sample_weight=sample_weight)
        options = self._options(MixtureOptions)
        model = self._model_to_go_on_from(options, "partial_fit")
        with self._fitting(X, resumes=True) as array:
            result, seen = update_mixture(array, sample_weight, self._device_for_use(), options, model, self._seen)
        self._keep(result)
        self._seen, self.n_iter_, self.lower_bounds_ = seen, self.n_iter_ + 1, [result.log_likelihood]
        return self

    def _model_to_go_on_from(self, options: MixtureOptions, cause: str) -> Mixture:
        model = self._model()
        if options.count not in (None, model.k):
            raise ValueError(
                f"{cause} goes on from {model.k} components, but n_components={options.count}. Fit afresh."
            )
        return model

    def _keep(self, result: MixtureResult) -> None:
        self._fitted_type = self.covariance_type
        self.weights_, self.means_, self.covariances_ = result.weights, result.means, result.covariances
        self.precisions_, self.precisions_cholesky_ = result.precisions, result.precisions_cholesky
        self.n_components_, self.lower_bound_ = int(result.weights.shape[0]), result.log_likelihood

    def fit_predict(self, X: Any, y: object = None, sample_weight: Any = None) -> Array:
        """Fit, and return ``predict(X)``."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def predict(self, X: Any) -> Array:
        """Return the index of each row's likeliest component."""
        return self._per_row(X, "labels")

    def predict_proba(self, X: Any) -> Array:
        """Return each component's probability, given each row."""
        return self._per_row(X, "probabilities")

    def score_samples(self, X: Any) -> Array:
        """Return the log of the mixture's density at each row."""
        return self._per_row(X, "scores")

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """Return the weighted mean log likelihood of the rows."""
        return self._score_and_count(X, sample_weight)[0]

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """Return the Bayesian information criterion. Lower is better."""
        score, count = self._score_and_count(X, sample_weight)
        return information_criterion(score * count, self._n_parameters(), count)

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Return Akaike's information criterion. Lower is better."""
        score, count = self._score_and_count(X, sample_weight)
        return information_criterion(score * count, self._n_parameters())

    def sample(self, n_samples: int = 1) -> tuple[Array, Array]:
        """Draw rows from the mixture. Return them in order of component, and the component of each."""
        model, count = self._model(), check_integer("n_samples", n_samples, least=1)
        rows, components = model.sample(count, check_seed(self.random_state))
        home = home_of(self.means_)
        return deliver(rows, home, result_dtype(self.means_)), deliver(components, home)

    def _n_parameters(self) -> int:
        return parameter_count(self.covariance_type, *self.means_.shape)

    def _model(self) -> Mixture:
        self._require_fit("means_")
        weights, means, factors = (
            HOST.put(part, "float64") for part in (self.weights_, self.means_, self.precisions_cholesky_)
        )
        shapes = (len(means),), public_shape(self.covariance_type, *means.shape)
        is_same_type = getattr(self, "_fitted_type", self.covariance_type) == self.covariance_type
        if (weights.shape, factors.shape) != shapes or not is_same_type:
            raise ValueError(f"The fitted parameters do not suit covariance_type={self.covariance_type!r}. Fit afresh.")
        covariances = from_public(self.covariance_type, HOST.put(self.covariances_, "float64"))
        return Mixture(weights, means, covariances, from_public(self.covariance_type, factors))

    def _per_row(self, X: Any, field: str) -> Array:
        model = self._model()
        with self._open_for_use(X) as rows:
            return deliver(per_row(rows, model, field), home_of(X), None if field == "labels" else rows.dtype)

    def _score_and_count(self, X: Any, sample_weight: Any) -> tuple[float, float]:
        model = self._model()
        with self._open_for_use(X, sample_weight) as rows:
            weight, count = weight_and_count(rows)
            return log_likelihood(rows, model) / weight, count
