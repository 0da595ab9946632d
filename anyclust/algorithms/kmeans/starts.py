"""The starting centres for each kind of `init`."""

import inspect
from collections.abc import Callable

import numpy as np

from anyclust import primitives
from anyclust.algorithms import seeding
from anyclust.algorithms.kmeans.lloyd import Lloyd, Stopping
from anyclust.algorithms.kmeans.options import MeanOptions
from anyclust.algorithms.sampling import draw_by_distance
from anyclust.core.arrays import Array
from anyclust.core.block import Block
from anyclust.core.inputs import as_points
from anyclust.rows import ResidentRows, Rows

_PARALLEL_ROUNDS = 5
_OVERSAMPLING = 2
_SUMMARY_ITERATIONS = 30


def parallel_plus_plus(rows: Rows, count: int, rng: np.random.Generator) -> Array:
    """k-means|| (Bahmani et al., 2012): draw many rows in a few passes, weigh them, and cluster those."""
    chosen, rounds = seeding.first_point(rows, rng), 0
    while rounds < _PARALLEL_ROUNDS or chosen.count < count:
        indices = np.unique(draw_by_distance(rows, chosen, _OVERSAMPLING * count, rng))
        if not indices.size:
            break
        chosen, rounds = chosen.extended(rows, rows.take(indices).exact()), rounds + 1
    rows.forget()
    weights = rows.reduce(lambda block: primitives.lloyd(block, chosen.points)).weights
    summary = Lloyd(ResidentRows(Block(chosen.points, weights)))
    state = summary.start(seeding.plus_plus(summary.rows, count, rng))
    return summary.run(state, Stopping(0.0), _SUMMARY_ITERATIONS).centres


_Method = Callable[[Rows, int, np.random.Generator], Array]
_METHODS: dict[str, _Method] = {
    "k-means++": seeding.plus_plus,
    "random": seeding.random_rows,
    "farthest": seeding.farthest_first,
    "k-means||": parallel_plus_plus,
}


def method_for(rows: Rows, name: str) -> _Method:
    automatic = "k-means||" if rows.passes_are_dear else "k-means++"
    return _METHODS[automatic if name == "auto" else name]


def starting_centres(
    lloyd: Lloyd, options: MeanOptions, rng: np.random.Generator, X: object, sample_weight: object
) -> Array:
    """`X` and `sample_weight` are the caller's own, for an `init` that is a function."""
    rows, count, init = lloyd.rows, options.n_clusters, options.init
    rows.forget()
    if options.init_name is not None:
        points = method_for(rows, init)(rows, count, rng)
        return lloyd.geometry.centres(points, points)
    if callable(init):
        weighted = {"sample_weight": sample_weight} if "sample_weight" in inspect.signature(init).parameters else {}
        init = init(X, count, random_state=np.random.RandomState(rng.integers(2**32)), **weighted)
    points = as_points(init, "the initial centers in init", rows.d, rows.space, rows.dtype)
    if points.shape[0] != count:
        raise ValueError(
            f"The shape of the initial centers in init {tuple(points.shape)} does not match the number of clusters, "
            f"{count}. Pass n_clusters={points.shape[0]}, or {count} centres."
        )
    return lloyd.geometry.points(points, "init")
