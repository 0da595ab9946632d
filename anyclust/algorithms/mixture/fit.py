"""A whole fit of a Gaussian mixture, from the caller's data to the result."""

from dataclasses import dataclass, replace

import numpy as np

from anyclust.algorithms.iterate import Monitor, best_of, monitored
from anyclust.algorithms.mixture.em import EM, Estimate, Observer
from anyclust.algorithms.mixture.growth import Growth
from anyclust.algorithms.mixture.model import Mixture, product_of, public_shape
from anyclust.algorithms.mixture.options import MixtureOptions
from anyclust.algorithms.mixture.starts import Given, drawn_start, overall_moments
from anyclust.core.arrays import Array, HostArray, Space
from anyclust.core.checks import check_enough_rows, check_seed, warn
from anyclust.core.devices import deliver
from anyclust.core.inputs import home_of
from anyclust.rows import open_rows

_MOST_TIED_PRODUCTS = 100  # components times columns, beyond which two more passes at the start are repaid


@dataclass(frozen=True)
class MixtureProgress:
    """What a mixture's callback is told after each iteration.

    Attributes
    ----------
    start : int
        Which of the `n_init` starts is running, from 0.
    phase : str
        ``"em"``, or ``"split"`` for a trial of any size during growth.
    iteration : int
        Counts from 1 in each run of iterations.
    log_likelihood : float
        The weighted mean over rows.
    means : array of shape (k, n_features)
        A copy, in the input's array library.
    """

    start: int
    phase: str
    iteration: int
    log_likelihood: float
    means: Array


@dataclass(frozen=True, eq=False)
class MixtureResult:
    """A fitted mixture. The first five arrays are in the input's library and on its device.

    Attributes
    ----------
    weights, means, covariances, precisions, precisions_cholesky : array
        Shaped as the attributes of `anyclust.GaussianMixture`.
    log_likelihood : float
        The weighted mean over rows, for this very model.
    log_likelihood_history : NumPy array of shape (n_iter,)
        The same after each iteration.
    n_iter : int
    converged : bool
    bic_path : dict or None
        With ``n_components="auto"``, the BIC of each number of components that was visited.
    weight, row_count : float
        The rows' total weight, and how many rows they stand for.
    """

    weights: Array
    means: Array
    covariances: Array
    precisions: Array
    precisions_cholesky: Array
    log_likelihood: float
    log_likelihood_history: HostArray
    n_iter: int
    converged: bool
    bic_path: dict[int, float] | None
    weight: float
    row_count: float


def fit_mixture(
    X: object,
    sample_weight: object,
    device: object,
    options: MixtureOptions,
    warning: type[Warning],
    resume: Mixture | None = None,
) -> MixtureResult:
    """With `resume`, go on from that model in place of any start."""
    rng, home = check_seed(options.random_state), home_of(X)
    with (
        open_rows(X, sample_weight, device) as rows,
        monitored("mixture", options.verbose, options.callback) as monitor,
    ):
        check_enough_rows(rows.n, "n_components", resume.k if resume else options.count or 1)
        fit = _Fit(EM.over(rows, options), options, rng, monitor, home)
        starts = 1 if resume or options.means_init is not None else options.n_init
        state, path = best_of(starts, lambda: fit.run(resume), fit.loss, monitor)
        _warn_of_trouble(state, path, options, monitor, warning)
        return result_of(state, path, fit.em, home)


_Outcome = tuple[Estimate, dict[int, float] | None]


@dataclass(frozen=True)
class _Fit:
    em: EM
    options: MixtureOptions
    rng: np.random.Generator
    monitor: Monitor
    home: Space

    def run(self, resume: Mixture | None) -> _Outcome:
        em, options = self.em, self.options
        model, path = (resume, None) if resume else self._start()
        if options.covariance_type == "tied" and model.k * em.rows.d > _MOST_TIED_PRODUCTS:
            em = replace(em, overall=overall_moments(em))
        state = em.evaluate(model)
        if not self.monitor.is_stopped:
            state = em.run(state, options.tol, options.max_iter, self._observer("em"), is_final=True)
        if state.moments is not None:
            final = em.finalise(state.model)
            state = final._replace(history=(*state.history[:-1], final.score)[: len(state.history)])
        elif resume and not state.is_done:  # A fit of one iteration at a time must also be able to converge.
            state = state._replace(is_done=abs(state.score - state.earlier_score) < options.tol)
        return state, path

    def loss(self, outcome: _Outcome) -> float:
        state, path = outcome
        return -state.score if path is None else path[state.model.k]

    def _start(self) -> tuple[Mixture, dict[int, float] | None]:
        em, options, count = self.em, self.options, self.options.count
        if count is None:
            return self._growth().choose(options.max_components)
        given = Given(options, count, em.rows.d)
        if given.means is not None:
            return given.model(em), None
        if options.init_params == "split":
            model = self._growth().grow_to(count)
        else:
            model = drawn_start(em, options.init_params, count, self.rng, self.monitor.start == 0)
        return given.over(model), None

    def _growth(self) -> Growth:
        return Growth(self.em, self.options.max_iter, self.rng, self._observer("split"))

    def _observer(self, phase: str) -> Observer:
        return lambda iteration, state: self.monitor.report(
            MixtureProgress, phase, iteration, state.score, lambda: deliver(state.model.means.copy(), self.home)
        )


def _warn_of_trouble(
    state: Estimate, path: dict[int, float] | None, options: MixtureOptions, monitor: Monitor, warning: type[Warning]
) -> None:
    if not state.is_done and options.max_iter and not monitor.is_stopped:
        warn("Best performing initialization did not converge. Raise max_iter or tol, or try another start.", warning)
    if (dead := np.flatnonzero(state.model.weights < 1e-20)).size:
        warn(f"Component {dead[0]} has no rows. X may have too few distinct rows, or its start was too far.", warning)
    elif state.model.floored.any():
        floored = state.model.floored
        component = np.argmax(floored.any(axis=1) * state.model.weights[: len(floored)])
        which = "The tied covariance" if options.covariance_type == "tied" else f"Component {component}"
        where = "" if options.covariance_type == "spherical" else f" in column {floored[component].argmax()}"
        warn(
            f"{which} sits on the variance floor{where}: its rows are too few, equal, or fixed by other columns. "
            "Its density there is arbitrary. Use fewer components, drop such columns, or pass a larger reg_covar.",
            warning,
        )
    if path is not None and state.model.k == options.max_components:
        warn(f"BIC is lowest at max_components={options.max_components}, so more may be better. Raise it.", warning)


def result_of(state: Estimate, path: dict[int, float] | None, em: EM, home: Space) -> MixtureResult:
    model = state.model
    precisions = product_of(model.factors)
    shape = public_shape(em.update.covariance_type, *model.means.shape)
    spreads = [part.reshape(shape) for part in (model.covariances, precisions, model.factors)]
    weights, means, covariances, precisions, factors = (
        deliver(part, home, em.rows.dtype) for part in (model.weights, model.means, *spreads)
    )
    history = np.array(state.history)
    course = state.score, history, len(history), state.is_done, path
    return MixtureResult(weights, means, covariances, precisions, factors, *course, em.weight, em.row_count)
