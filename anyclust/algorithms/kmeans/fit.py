"""A whole k-means fit, from the caller's data to the result."""

from dataclasses import dataclass

import numpy as np

from anyclust import primitives
from anyclust.algorithms.faults import check_underflow
from anyclust.algorithms.geometry import geometry_of
from anyclust.algorithms.iterate import Monitor, monitored
from anyclust.algorithms.kmeans.course import Course
from anyclust.algorithms.kmeans.lloyd import Clustering, Lloyd
from anyclust.algorithms.kmeans.options import KMeansOptions
from anyclust.algorithms.kmeans.starts import method_for, starting_centres
from anyclust.core.arrays import Array, HostArray, to_host
from anyclust.core.checks import check_enough_rows, check_seed, warn_of_empty_clusters
from anyclust.core.devices import deliver
from anyclust.core.inputs import home_of
from anyclust.core.sparse import with_sparse_as_block
from anyclust.rows import Rows, open_rows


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
    X: object,
    sample_weight: object,
    device: object,
    options: KMeansOptions,
    warning: type[Warning],
    resume: object = None,
) -> KMeansResult:
    geometry, rng, home = geometry_of(options.metric), check_seed(options.random_state), home_of(X)
    with (
        open_rows(with_sparse_as_block(X), sample_weight, device) as rows,
        monitored("k-means", options.verbose, options.callback) as monitor,
    ):
        check_enough_rows(rows.n, "n_clusters", options.n_clusters)
        lloyd = Lloyd(geometry.rows(rows), geometry, options.empty == "drop")
        course = Course(lloyd, options, rng, monitor, home)
        best = course.best(lambda rng: starting_centres(lloyd, options, rng, X, sample_weight), resume)
        state = _rounded(lloyd, best)
        check_underflow(state.squares, state.centres, rows.dtype)
        _check_distinct(lloyd, state, warning)
        points = geometry.points(state.centres, "the centres")
        (labels,) = lloyd.rows.map(lambda block: (primitives.labels(block, points),))
        history = np.array([*state.history[:-1], state.squares]) * geometry.loss_per_square
        centres, labels = deliver(state.centres, home, rows.dtype), deliver(labels, home)
    return KMeansResult(centres, labels, float(history[-1]), len(history), history, state.is_done)


def centres_for(rows: Rows, count: int, rng: np.random.Generator, *, refine: bool) -> Array:
    """Return the centres of a default fit, as a start for another method."""
    centres, options = method_for(rows, "auto")(rows, count, rng), KMeansOptions(refine=refine)
    return Course(Lloyd(rows), options, rng, Monitor(), rows.space).run(centres).centres


def _rounded(lloyd: Lloyd, state: Clustering) -> Clustering:
    """Round the centres to the type that they are stored in, and sum the rows as `predict` will label them."""
    space = lloyd.rows.space
    stored = space.rounded(state.centres, lloyd.rows.dtype)
    points = lloyd.geometry.points(stored, "the centres")
    if points is not state.centres:
        state = lloyd.evaluate(points)._replace(centres=stored, is_done=state.is_done, history=state.history)
    return lloyd.without_empty(state) if lloyd.drops_empty and state.has_empty else state


def _check_distinct(lloyd: Lloyd, state: Clustering, warning: type[Warning]) -> None:
    if not state.has_empty:
        return
    filled = int(np.count_nonzero(to_host(state.sums.weights)))
    if state.squares <= lloyd.geometry.least_step * lloyd.rows.n:
        cause = f"X has only {filled} distinct rows{' with any weight' * lloyd.rows.is_weighted}"
    else:
        cause = "X may have too few distinct rows" if state.is_done else "The fit stopped before it converged"
    warn_of_empty_clusters(filled, state.k, cause, warning)
