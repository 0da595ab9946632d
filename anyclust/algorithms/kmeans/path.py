"""k-means for many numbers of clusters, each started from its neighbour's solution.

The path runs downward, from more centres than were asked for, by the merges that add least inertia.
A merge needs no pass and disturbs few rows, and spare centres leave no group without one, so this
takes about half the iterations of growing from one centre (Fränti and Virmajoki, 2006, shrink likewise).
"""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from anyclust.algorithms.kmeans.lloyd import Clustering, Lloyd, Stopping
from anyclust.algorithms.kmeans.options import KMeansOptions
from anyclust.algorithms.kmeans.refine import merged
from anyclust.algorithms.kmeans.starts import starting_centres
from anyclust.algorithms.sampling import Chosen
from anyclust.algorithms.seeding import add_greedily
from anyclust.core.arrays import Array, to_host
from anyclust.core.inputs import check_magnitude

_LEAST_SPARE = 8
# At the default `tol`, a run ends once an iteration gains under a hundredth of one cluster's inertia.
_GAIN_PER_TOL = 100


def kmeans_path(
    lloyd: Lloyd, ks: list[int], options: KMeansOptions, rng: np.random.Generator, X: object
) -> dict[int, Clustering]:
    """Return a clustering for each of the rising `ks`. Inertia never rises, and no cluster is empty.

    One has fewer than k centres if the distinct rows run out. `X` is for an `init` that is a function.
    """
    most = min(ks[-1] + max(ks[-1] // 4, _LEAST_SPARE), lloyd.rows.n)
    path: dict[int, Clustering] = {}
    for _ in range(options.starts):
        state = _run(lloyd, starting_centres(lloyd, replace(options, n_clusters=most), rng, X, None), options)
        for k in reversed(ks):
            state = _run(lloyd, _shrunk(lloyd, state, k), options) if state.k > k else state
            if k not in path or state.squares < path[k].squares:
                path[k] = state
    for fewer, k in pairwise(ks):
        if path[k].squares > path[fewer].squares or (path[k].k < k and path[k].squares > 0):
            grown = _run(lloyd, add_greedily(lloyd.rows, Chosen(path[fewer].centres), k, rng).points, options)
            path[k] = min(path[k], grown, path[fewer], key=lambda state: state.squares)
    if path[ks[0]].squares < 1e-290:
        check_magnitude(path[ks[0]].centres, "X", lloyd.rows.dtype)
    return path


def _run(lloyd: Lloyd, centres: Array, options: KMeansOptions) -> Clustering:
    stopping = Stopping(math.inf, _GAIN_PER_TOL * options.tol / max(centres.shape[0], 10))
    state = lloyd.run(lloyd.start(centres), stopping, options.max_iter, lambda *_: False)
    return lloyd.without_empty(state) if state.has_empty else state


def _shrunk(lloyd: Lloyd, state: Clustering, count: int) -> Array:
    means = lloyd.rows.space.put(merged(to_host(lloyd.means(state)), to_host(state.sums.weights), count))
    return lloyd.geometry.centres(means, state.centres[:count, :])
