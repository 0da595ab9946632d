"""A whole fit of a Gaussian mixture, from the caller's data to the result."""

from dataclasses import dataclass

import numpy as np

from anyclust.algorithms.iterate import Monitor, monitored
from anyclust.algorithms.mixture.course import Course
from anyclust.algorithms.mixture.em import EM, Estimate
from anyclust.algorithms.mixture.model import Mixture, product_of, public_shape
from anyclust.algorithms.mixture.options import MixtureOptions
from anyclust.core.arrays import Array, HostArray, Space
from anyclust.core.checks import check_enough_rows, check_seed, warn
from anyclust.core.devices import deliver
from anyclust.core.inputs import home_of
from anyclust.rows import open_rows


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
    warm: Mixture | None = None,
    resume: object = None,
) -> MixtureResult:
    """With `warm`, go on from that model in place of any start. `resume` is a state that a callback saved."""
    rng, home = check_seed(options.random_state), home_of(X)
    with (
        open_rows(X, sample_weight, device) as rows,
        monitored("mixture", options.verbose, options.callback) as monitor,
    ):
        check_enough_rows(rows.n, "n_components", warm.k if warm else options.count or 1)
        fit = Course(EM.over(rows, options), options, rng, monitor, home)
        state, path = fit.best(warm, resume)
        _warn_of_trouble(state, path, options, monitor, warning)
        return result_of(state, path, fit.em, home)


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
