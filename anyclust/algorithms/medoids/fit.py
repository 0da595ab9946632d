"""A whole k-medoids fit, from the caller's data to the result."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from anyclust.algorithms.distances.points import Points, open_points
from anyclust.algorithms.iterate import best_of, monitored
from anyclust.algorithms.medoids.columns import Columns
from anyclust.algorithms.medoids.options import MedoidOptions
from anyclust.algorithms.medoids.starts import given_medoids, nearest_rows, starting_medoids
from anyclust.algorithms.medoids.swaps import ROUNDING, improve
from anyclust.core.arrays import Array, HostArray, space_of, to_host
from anyclust.core.checks import check_enough_rows, check_seed, warn, warn_of_empty_clusters

_MANY_ROWS = 100_000


@dataclass(frozen=True)
class _Progress:
    start: int
    phase: str
    iteration: int
    inertia: float


class MedoidResult(NamedTuple):
    """Medoids, judged on all rows."""

    indices: HostArray
    labels: Array
    distances: Array
    inertia: float
    n_iter: int = 0
    is_done: bool = True


def fit_medoids(points: Points, options: MedoidOptions, warning: type[Warning]) -> tuple[MedoidResult, HostArray]:
    """Return the medoids, and what later rows are to be measured against."""
    check_enough_rows(points.block.n, "n_clusters", options.n_clusters)
    rng, columns = check_seed(options.random_state), Columns.of(points)
    is_sampled = options.sample_size is not None and options.sample_size < columns.n
    if not is_sampled and options.max_iter and columns.n > _MANY_ROWS:
        warn(f"KMedoids will measure all pairs of {columns.n:,} rows several times. sample_size=5000 is far quicker.")
    with monitored("k-medoids", options.verbose, None) as monitor:

        def observe(iteration: int, loss: float) -> None:
            monitor.report(_Progress, f"pass {iteration}", iteration, loss)

        def run() -> MedoidResult:
            start = _start(points, columns, options, rng)
            if is_sampled:
                return _on_samples(columns, start, options, rng, observe)
            return _judged(columns, *improve(columns, start, options.max_iter, rng, observe))

        best = best_of(options.starts, run, lambda medoids: medoids.inertia, monitor)
    _check_result(columns, best, options, warning)
    return best, to_host(columns.targets(best.indices))


def _start(points: Points, columns: Columns, options: MedoidOptions, rng: np.random.Generator) -> HostArray:
    init: Any = options.init
    if options.init_name is not None:
        return starting_medoids(columns, init, options.n_clusters, rng)
    shape = tuple(init.shape if hasattr(init, "shape") else np.array(init, object).shape)
    if len(shape) != 2 or columns.metric is None:
        return given_medoids(columns, init, options.n_clusters)
    params, recipe = options.metric_params, points.recipe
    with open_points(init, options.metric, "KMedoids", params=params, recipe=recipe, title="init") as given:
        if (given.block.n, given.block.d) != (options.n_clusters, points.block.d):
            raise ValueError(f"init has shape {shape}, but must have {options.n_clusters} rows and the columns of X.")
        targets = to_host(given.block.exact())
    return nearest_rows(columns, to_host(columns.to(targets)))


def _judged(columns: Columns, indices: HostArray, n_iter: int = 0, is_done: bool = True) -> MedoidResult:
    labels, distances = columns.nearest(columns.targets(indices))
    return MedoidResult(indices, labels, distances, total_of(distances, columns.block.weights), n_iter, is_done)


def total_of(distances: Array, weights: Array | None) -> float:
    space = space_of(distances)
    (total,) = space.read(space.xp.sum(distances if weights is None else distances * weights))
    if not math.isfinite(total):
        raise ValueError("The sum of distances overflows. Divide X or sample_weight by a constant.")
    return total


def _on_samples(
    columns: Columns,
    start: HostArray,
    options: MedoidOptions,
    rng: np.random.Generator,
    observe: Callable[[int, float], None],
) -> MedoidResult:
    """Swap within samples that hold the best medoids so far, and judge on all rows, as CLARA does."""
    best = _judged(columns, start)
    for _ in range(options.n_draws):
        rows, weights = _sample(columns, best, options.sample_size or 0, rng)
        sample, places = columns.among(rows, weights), rows.searchsorted(best.indices)
        places, n_iter, is_done = improve(sample, places, options.max_iter, rng, observe)
        trial = _judged(columns, rows[places], n_iter, is_done)
        if trial.inertia < best.inertia * (1 - ROUNDING):
            best = trial
    return best


def _sample(columns: Columns, best: MedoidResult, size: int, rng: np.random.Generator) -> tuple[HostArray, HostArray]:
    """Favour small clusters and far rows, which a plain sample would miss, and weigh the rows to make up for it."""
    labels, weights = to_host(best.labels), columns.weights
    totals = np.bincount(labels, weights)
    chances = weights / np.where(totals > 0, totals, 1)[labels] / len(best.indices)
    chances += weights * np.maximum(to_host(best.distances), 0) / (best.inertia or 1)
    chances = np.minimum(chances * (size / chances.sum()), 1)
    chances[best.indices] = 1
    rows = np.flatnonzero(rng.random(columns.n) < chances)
    return rows, weights[rows] / chances[rows]


def _check_result(columns: Columns, best: MedoidResult, options: MedoidOptions, warning: type[Warning]) -> None:
    if not best.is_done and options.max_iter:
        warn(f"Swaps were still being made after max_iter={options.max_iter} passes. Raise it.", warning)
    filled = int(np.count_nonzero(np.bincount(to_host(best.labels), columns.weights)))
    if filled < options.n_clusters:
        cause = "X has too few distinct rows" if best.inertia == 0 else "Some medoids are the same"
        warn_of_empty_clusters(filled, options.n_clusters, cause, warning)
