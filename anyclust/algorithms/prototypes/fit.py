"""A whole fit of k-modes or k-prototypes, from the caller's table to the result."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from anyclust.algorithms.assignment import label_rows
from anyclust.algorithms.iterate import best_of, monitored
from anyclust.algorithms.kmeans.lloyd import Clustering, Stopping
from anyclust.algorithms.prototypes.balance import balanced
from anyclust.algorithms.prototypes.intake import open_for_fit, plain_blend, point_order
from anyclust.algorithms.prototypes.options import PrototypeOptions
from anyclust.algorithms.prototypes.starts import given_points, starting_points
from anyclust.algorithms.prototypes.update import PrototypeLloyd, PrototypeRefiner
from anyclust.core.arrays import Array, HostArray, to_host
from anyclust.core.checks import check_enough_rows, check_seed, warn_of_empty_clusters
from anyclust.core.devices import deliver
from anyclust.core.inputs import home_of
from anyclust.core.prototypes import Blend
from anyclust.frames.mixed import Schema, decode_table

_EXACT = Stopping(0.0)
# Means creep for dozens of iterations, which is wasted on a run that refinement or another start replaces.
_ROUGH = Stopping(math.inf, 1e-4)


@dataclass(frozen=True)
class PrototypeProgress:
    """What the callback is told after each iteration: as in k-means, with the centres as a table."""

    start: int
    phase: str
    iteration: int
    cost: float
    centres: Any


class PrototypeResult(NamedTuple):
    schema: Schema
    blend: Blend
    points: HostArray
    labels: Array
    history: HostArray  # the cost after each iteration of the run that ended at `points`


def fit_prototypes(
    X: object, sample_weight: object, device: object, options: PrototypeOptions, warning: type[Warning]
) -> PrototypeResult:
    rng, count = check_seed(options.random_state), options.n_clusters
    with (
        open_for_fit(X, sample_weight, device, options.categorical) as (plain_rows, schema),
        monitored(
            "k-modes" if schema["is_categorical"].all() else "k-prototypes", options.verbose, options.callback
        ) as monitor,
    ):
        check_enough_rows(plain_rows.n, "n_clusters", count)
        rows, blend = balanced(plain_rows, plain_blend(schema), options)
        lloyd = PrototypeLloyd(rows, blend=blend)
        starts = options.starts(rows.passes_are_dear, len(blend.factors) > 0)
        stopping = _ROUGH if options.refines and len(blend.factors) else _EXACT

        def observer(phase: str) -> Callable[[int, Clustering], bool]:
            return lambda iteration, state: monitor.report(
                PrototypeProgress,
                phase,
                iteration,
                state.squares,
                lambda: as_table(state.centres, schema, blend.factors),
            )

        def run() -> Clustering:
            method, refines = starts[monitor.start]
            if method is None:
                points = rows.space.put(given_points(options.init, count, schema, blend))
            else:
                points = starting_points(lloyd, method, count, rng)
            state = lloyd.run(lloyd.start(points), stopping, options.max_iter, observer("lloyd"))
            seed = rng.integers(2**63)  # drawn either way, so that later starts do not depend on refinement
            if not refines or monitor.is_stopped:
                return state
            refiner = PrototypeRefiner(lloyd, options.max_iter, np.random.default_rng(seed), observer("refine"))
            return refiner.refine(state, stopping)

        best = best_of(len(starts), run, lambda state: state.squares, monitor)
        if stopping is _ROUGH and not monitor.is_stopped:
            rest = lloyd.run(best, _EXACT, options.max_iter - len(best.history), observer("finish"))
            best = rest._replace(history=best.history + rest.history)
        state = _rounded(lloyd, best, schema)
        _check_filled(state, warning)
        labels = deliver(label_rows(rows, state.centres), home_of(X))
        history = np.array([*best.history[:-1], state.squares])
        return PrototypeResult(schema, blend, to_host(state.centres), labels, history)


def as_table(points: Array, schema: Schema, factors: HostArray) -> Any:
    """Return points in the columns and types of the table that was fitted."""
    values = to_host(points).copy()
    values[:, np.flatnonzero(factors == 0)] = np.nan
    return decode_table(values[:, np.argsort(point_order(schema))], schema)


def _rounded(lloyd: PrototypeLloyd, state: Clustering, schema: Schema) -> Clustering:
    """Round the numbers as their columns' types will, so that the labels belong to the centres that are shown."""
    points = to_host(state.centres).copy()
    for place, column in enumerate(np.flatnonzero(~schema["is_categorical"])):
        if "time" in schema["details"][column]:
            points[:, place] = np.round(points[:, place])
        elif schema["dtypes"][column].lower() in ("float16", "float32"):
            points[:, place] = points[:, place].astype(np.float32)
    return state if np.array_equal(points, to_host(state.centres)) else lloyd.evaluate(lloyd.rows.space.put(points))


def _check_filled(state: Clustering, warning: type[Warning]) -> None:
    if state.has_empty:
        filled = int(np.count_nonzero(to_host(state.sums.weights)))
        cause = "X has too few distinct rows" if state.is_done or not state.squares else "The fit stopped early"
        warn_of_empty_clusters(filled, state.k, cause, warning)
