"""The primitives of rows against rows, on every backend, against SciPy's float64 distances."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist

from anyclust.core.arrays import to_host
from anyclust.core.block import Block
from anyclust.core.pairs import CHEBYSHEV, HAMMING, MANHATTAN, SQUARES, Cloud, Metric
from anyclust.primitives import pairs

NAMES = {SQUARES: "sqeuclidean", MANHATTAN: "cityblock", CHEBYSHEV: "chebyshev", HAMMING: "hamming"}
# These reach the tree with deep and shallow leaves, a single leaf, and the screen.
SEARCHES = [(1500, 2, SQUARES), (700, 9, SQUARES), (37, 3, SQUARES), (600, 40, SQUARES), (900, 5, HAMMING)]


@pytest.fixture(autouse=True)
def quiet_arithmetic():
    with np.errstate(all="ignore"):
        yield


def lattice(n, d, rng):
    """Small integers far from the origin: distances are exact, and many are tied."""
    return 1e6 + rng.integers(0, 12 if d < 4 else 3, (n, d))


@pytest.mark.parametrize("kind", NAMES)
def test_all_distances(place, kind):
    rng, put = np.random.default_rng(kind), place.space.wide.put
    for n, d in [(1, 1), (21, 2), (75, 19)]:
        X = lattice(n, d, rng) + (rng.random((n, d)) if kind != HAMMING else 0)
        expected = cdist(X, X[::2], NAMES[kind])
        assert_allclose(to_host(pairs.pairwise(Block(put(X)), put(X[::2]), Metric(kind))), expected, rtol=1e-10)
        assert_allclose(pairs.condensed(Block(put(X)), Metric(kind, True)) ** 2, pdist(X, NAMES[kind]), rtol=1e-10)


@pytest.mark.parametrize("clusters", [2, 90])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_cluster_distances(place, dtype, clusters):
    rng, put = np.random.default_rng(0), place.space.wide.put
    X, labels = (2e4 + rng.random((203, 5))).astype(dtype), rng.permutation(np.arange(203, dtype=np.int32) % clusters)
    members = labels[:, None] == np.arange(clusters)
    sums = cdist(X, X) @ members
    own, other = pairs.cluster_distances(Block(put(X), targets=put(labels)), members.sum(axis=0), Metric(SQUARES, True))
    tolerance = 1e-6 if dtype == np.float32 else 1e-10
    assert_allclose(to_host(own), sums[members], rtol=tolerance)
    assert_allclose(to_host(other), np.where(members, np.inf, sums / members.sum(axis=0)).min(axis=1), rtol=tolerance)


@pytest.mark.parametrize(("n", "d", "kind"), SEARCHES)
@pytest.mark.parametrize("traits", ["", "g", "gs", "gc"])
def test_neighbours_are_the_cheapest_and_the_lowest_index_wins_ties(place, n, d, kind, traits):
    rng, put = np.random.default_rng([n, len(traits)]), place.space.wide.put
    X = lattice(n, d, rng)
    costs = cdist(X, X, NAMES[kind])
    groups = (X[:, 0] % 5 // 2).astype(np.int32) if "g" in traits else None
    shares = 1 / rng.integers(1, 9, n) if "s" in traits else None
    cores = np.sort(costs)[:, 7].copy() if "c" in traits else None
    if shares is not None:
        costs /= shares[:, None] + shares
    if cores is not None:
        costs = np.maximum(np.maximum(costs, cores), cores[:, None])
    if groups is not None:
        costs[groups[:, None] == groups] = np.inf
    cloud = Cloud(Block(put(X)), *(None if field is None else put(field) for field in (groups, shares, cores)))
    for count, asked in [(1, 3), (1, n), (5, n // 2), (50, n // 3)]:
        rows = rng.permutation(n)[:asked]
        radii = np.where(rng.random(asked) < 0.5, 1e300, np.sort(costs[rows])[:, 2].clip(max=1e300))
        indices, found = map(to_host, pairs.neighbours(cloud, rows, cloud, Metric(kind), count, put(radii)))
        allowed = np.pad(
            np.where(costs[rows] <= radii[:, None], costs[rows], np.inf), [(0, 0), (0, 50)], constant_values=np.inf
        )
        expected = np.argsort(allowed, stable=True)[:, :count]
        least = np.take_along_axis(allowed, expected, axis=1)
        assert_array_equal(found, least)
        assert_array_equal(indices, np.where(least < np.inf, expected, -1))


@pytest.mark.parametrize(("n", "d", "kind"), SEARCHES)
def test_weight_within_a_radius(place, n, d, kind):
    rng, put = np.random.default_rng(n), place.space.wide.put
    X, queries, weights = lattice(n, d, rng), lattice(n // 2, d, rng), rng.integers(0, 4, n).astype(float)
    distances = cdist(queries, X, NAMES[kind])
    radius = np.quantile(distances, 0.03, method="lower")
    for given in (weights, None):
        totals = (distances <= radius) @ (np.ones(n) if given is None else given)
        others, enough = Block(put(X), None if given is None else put(given)), max(np.median(totals), 1)
        found = pairs.has_weight_within(Block(put(queries)), others, Metric(kind), float(radius), float(enough))
        assert_array_equal(to_host(found), totals >= enough)
