"""A whole k-means fit, from the caller's data to the result."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from anyclust import primitives
from anyclust.algorithms.geometry import geometry_of
from anyclust.algorithms.iterate import Monitor, best_of, monitored
from anyclust.algorithms.kmeans.lloyd import Clustering, Lloyd, Stopping
from anyclust.algorithms.kmeans.options import KMeansOptions
from anyclust.algorithms.kmeans.refine import Refiner
from anyclust.algorithms.kmeans.starts import starting_centres
from anyclust.core.arrays import Array, HostArray, Space, to_host
from anyclust.core.checks import check_seed, warn
from anyclust.core.devices import deliver
from anyclust.core.inputs import home_of
from anyclust.rows import open_rows


@dataclass(frozen=True, eq=False)
class KMeansResult:
    """A fitted k-means model. `centres` and `labels` are in the input's array library and on its device.

    Attributes
    ----------
    centres : array of shape (k, n_features)
    labels : int32 array of shape (n_samples,)
        Each row's nearest centre.
    inertia : float
        The weighted sum of squared distances, or of 1 - cos, for those labels and centres.
    n_iter : int
        The iterations of the Lloyd run that ended at `centres`.
    inertia_history : NumPy array of shape (n_iter,)
        The inertia after each of them.
    converged : bool
        False if `max_iter` or the callback ended that run.
    """

    centres: Array
    labels: Array
    inertia: float
    n_iter: int
    inertia_history: HostArray
    converged: bool


def fit_kmeans(
    X: object, sample_weight: object, device: object, options: KMeansOptions, warning: type[Warning]
) -> KMeansResult:
    geometry, rng, home = geometry_of(options.metric), check_seed(options.random_state), home_of(X)
    with (
        open_rows(X, sample_weight, device) as rows,
        monitored("k-means", bool(options.verbose), options.callback) as monitor,
    ):
        if rows.n < options.n_clusters:
            raise ValueError(
                f"n_samples={rows.n} should be >= n_clusters={options.n_clusters}. Ask for fewer clusters."
            )
        lloyd = Lloyd(geometry.rows(rows), geometry, options.empty == "drop")

        def run() -> Clustering:
            state = lloyd.start(starting_centres(lloyd, options, rng, X, sample_weight))
            stopping = Stopping(options.tol * lloyd.variance(state) if options.tol else 0.0)
            state = lloyd.run(state, stopping, options.max_iter, _observer(lloyd, monitor, "lloyd", home))
            if not options.refines or monitor.is_stopped:
                return state
            return Refiner(lloyd, options.max_iter, rng, _observer(lloyd, monitor, "refine", home)).refine(
                state, stopping
            )

        state = _rounded(lloyd, best_of(options.starts, run, lambda state: state.squares, monitor))
        _check_magnitude(lloyd, state)
        _check_distinct(lloyd, state, warning)
        (labels,) = lloyd.rows.map(lambda block: (primitives.labels(block, state.centres),))
        history = np.array([*state.history[:-1], state.squares]) * geometry.loss_per_square
        centres, labels = deliver(state.centres, home, rows.dtype), deliver(labels, home)
    return KMeansResult(centres, labels, float(history[-1]), len(history), history, state.is_done)


def _observer(lloyd: Lloyd, monitor: Monitor, phase: str, home: Space) -> Callable[[int, Clustering], bool]:
    def observe(iteration: int, state: Clustering) -> bool:
        inertia = state.squares * lloyd.geometry.loss_per_square
        monitor.report(phase, iteration, inertia, lambda: deliver(state.centres + 0.0, home))
        return monitor.is_stopped

    return observe


def _rounded(lloyd: Lloyd, state: Clustering) -> Clustering:
    """Round the centres to the type that they are stored in, and sum the rows for those."""
    space = lloyd.rows.space
    if lloyd.rows.dtype != "float64":
        centres = space.put(space.put(state.centres, lloyd.rows.dtype), "float64")
        state = lloyd.evaluate(centres)._replace(is_done=state.is_done, history=state.history)
    return lloyd.without_empty(state) if lloyd.drops_empty and state.has_empty else state


def _check_magnitude(lloyd: Lloyd, state: Clustering) -> None:
    """Refuse rows so small that all their squared distances vanish, and any labels would seem perfect."""
    space = lloyd.rows.space
    if state.squares < 1e-290 and 0 < space.read(space.xp.max(space.xp.abs(state.centres)))[0] < 1e-145:
        raise ValueError("Squared distances underflow: the values of X are too small. Multiply X by a constant.")


def _check_distinct(lloyd: Lloyd, state: Clustering, warning: type[Warning]) -> None:
    if not state.has_empty:
        return
    filled = int(np.count_nonzero(to_host(state.sums.weights)))
    if state.squares == 0:
        cause = f"X has only {filled} distinct rows{' with any weight' * lloyd.rows.is_weighted}"
    else:
        cause = "X may have too few distinct rows" if state.is_done else "The fit stopped before it converged"
    warn(
        f"Number of distinct clusters ({filled}) found smaller than n_clusters ({state.k}). {cause}.",
        warning,
    )
