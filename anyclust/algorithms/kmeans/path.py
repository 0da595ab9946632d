"""k-means for many numbers of clusters, each started from its neighbour's solution.

The path runs downward, from more centres than were asked for, by the merges that add least inertia.
A merge needs no pass and disturbs few rows, and spare centres leave no group without one, so this
takes about half the iterations of growing from one centre (Fränti and Virmajoki, 2006, shrink likewise).
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from anyclust.algorithms.faults import check_underflow
from anyclust.algorithms.kmeans.lloyd import Clustering, Lloyd, Stopping
from anyclust.algorithms.kmeans.merging import shrunk
from anyclust.algorithms.kmeans.options import KMeansOptions
from anyclust.algorithms.kmeans.starts import starting_centres
from anyclust.algorithms.sampling import Chosen
from anyclust.algorithms.seeding import add_greedily, first_point
from anyclust.core.arrays import Array

_LEAST_SPARE = 8
# At the default `tol`, a run ends once moving the centres would gain under 0.2 % of one cluster's inertia.
_GAIN_PER_TOL = 20


def kmeans_path(
    lloyd: Lloyd, ks: list[int], options: KMeansOptions, rng: np.random.Generator, X: object
) -> dict[int, Clustering]:
    """Return a clustering for each of the rising `ks`. Inertia never rises, and no cluster is empty.

    One has fewer than k centres if the distinct rows run out. `X` is for an `init` that is a function.
    """
    most = min(ks[-1] + max(ks[-1] // 3, _LEAST_SPARE), lloyd.rows.n)
    path: dict[int, Clustering] = {}
    for _ in range(options.starts):
        state = _run(lloyd, _seeds(lloyd, replace(options, n_clusters=most), rng, X), options)
        for k in reversed(ks):
            state = _run(lloyd, shrunk(lloyd, state, k), options) if state.k > k else state
            if k not in path or state.squares < path[k].squares:
                path[k] = state
    for fewer, k in pairwise(ks):
        if path[k].squares > path[fewer].squares or (path[k].k < k and path[k].squares > 0):
            grown = _run(lloyd, add_greedily(lloyd.rows, Chosen(path[fewer].centres), k, rng).points, options)
            path[k] = min(path[k], grown, path[fewer], key=lambda state: state.squares)
    check_underflow(path[ks[0]].squares, path[ks[0]].centres, lloyd.rows.dtype)
    return path


def _seeds(lloyd: Lloyd, options: KMeansOptions, rng: np.random.Generator, X: object) -> Array:
    if options.init_name not in ("auto", "k-means++") or lloyd.rows.passes_are_dear:
        return starting_centres(lloyd, options, rng, X, None)
    # Each pass doubles the points. The spare centres make up for choosing them less carefully.
    lloyd.rows.forget()
    points = add_greedily(lloyd.rows, first_point(lloyd.rows, rng), options.n_clusters, rng, per_new=1).points
    return lloyd.geometry.centres(points, points)


def _run(lloyd: Lloyd, centres: Array, options: KMeansOptions) -> Clustering:
    space, share = lloyd.rows.space, _GAIN_PER_TOL * options.tol / max(centres.shape[0], 10)

    def is_settled(_: int, state: Clustering) -> bool:
        """The sums tell what moving the centres would gain, which spares the pass that would show it."""
        if state.has_empty:
            return False
        steps = lloyd.squared_steps(lloyd.geometry.centres(lloyd.means(state), state.centres), state.centres)
        return space.read(space.xp.vecdot(steps, state.sums.weights))[0] <= share * state.squares

    state = lloyd.start(centres)
    if not is_settled(0, state):
        state = lloyd.run(state, Stopping(0.0), options.max_iter, is_settled)
    return lloyd.without_empty(state) if state.has_empty else state
