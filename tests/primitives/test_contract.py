"""Every backend against one oracle."""

from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import (
    AWKWARD,
    assert_mixture_sums,
    assert_nearest,
    awkward,
    awkward_mixture,
    mixture_densities,
    squared_distances,
)

import anyclust
from anyclust import primitives
from anyclust.core.arrays import to_host
from anyclust.core.block import Block, Memo
from anyclust.core.gaussians import DIAGONAL, FULL, NO_PRODUCTS, Gaussians
from anyclust.primitives.dispatch import backend_name
from anyclust.primitives.mixture import gaussian, log_densities

# Between them these reach the direct, the narrow and the wide kernels, with one group of bounds and with many.
SHAPES = [(3001, 2, 37), (2500, 11, 5), (3000, 17, 300), (2100, 41, 7), (700, 130, 9), (1900, 70, 150), (90, 21, 6)]
DTYPES = [np.float32, np.float64]


@pytest.fixture(autouse=True)
def quiet_arithmetic():
    with np.errstate(all="ignore"):
        yield


class Case:
    def __init__(self, place, kind, shape, dtype):
        n, d, k = shape
        self.rng = rng = np.random.default_rng([AWKWARD.index(kind), n, d, k])
        self.X = awkward(kind, n, d, rng, dtype)
        self.weights = rng.integers(0, 4, n) * rng.random(n)
        self.points = self.X[rng.choice(n, k, replace=k > n)].astype(np.float64)
        self.points[-1] = self.X[0]
        self.put = place.space.wide.put
        self.block = Block(place.put(self.X), self.put(self.weights), memo=Memo(1 << 24))
        self.squares = squared_distances(self.X, self.points)


@pytest.fixture(params=AWKWARD)
def cases(request, place):
    """Each shape once, in types that alternate from one kind of data to the next."""
    types = DTYPES if place.space.wide is place.space else DTYPES[:1]
    turn = AWKWARD.index(request.param)
    return [Case(place, request.param, shape, types[(turn + i) % len(types)]) for i, shape in enumerate(SHAPES)]


def test_labels_and_rankings(cases):
    for case in cases:
        points = case.put(case.points)
        assert_nearest(case.X, case.points, to_host(primitives.labels(case.block, points)))
        for count in (1, 4):
            indices, distances = map(to_host, primitives.nearest(case.block, points, count))
            assert indices.dtype == np.int32
            assert_allclose(distances, np.sort(case.squares, axis=1)[:, :count], rtol=1e-13)
            assert_allclose(distances, np.take_along_axis(case.squares, indices, axis=1), rtol=1e-13)
            assert ((np.diff(distances) > 0) | (np.diff(indices) > 0)).all()


def test_lloyd_passes_stay_exact_as_points_move_and_jump(cases):
    for case in cases:
        points, k = case.points, len(case.points)
        for step in range(5):
            placed = case.put(points)
            sums, labels = (
                primitives.lloyd(case.block, placed),
                to_host(primitives.labels(case.block, placed)),
            )
            assert_nearest(case.X, points, labels)
            gaps = case.X - points[labels]
            weights, scatter = (np.bincount(labels, case.weights * a, k) for a in (1, (gaps**2).sum(axis=1)))
            offsets = np.stack([np.bincount(labels, case.weights * column, k) for column in gaps.T], axis=1)
            assert_allclose(to_host(sums.weights), weights, rtol=1e-11)
            assert_allclose(to_host(sums.scatter), scatter, rtol=1e-10)
            assert (abs(to_host(sums.offsets) - offsets) <= 1e-10 * np.sqrt(weights * scatter)[:, None]).all()
            points = points + offsets / np.where(weights > 0, weights, np.inf)[:, None]
            if step == 2:
                points[case.rng.integers(k)] = case.X[case.rng.integers(len(case.X))]


def test_seeding_passes_and_pairwise(cases):
    for case in cases:
        reach = case.put(np.full(len(case.X), np.inf))
        for chosen in (slice(0, 1), slice(1, len(case.points) // 2 + 1)):
            reach = primitives.shorten(case.block, case.put(case.points[chosen]), reach)
            expected = case.squares[:, : chosen.stop].min(axis=1)
            assert_allclose(to_host(reach), expected, rtol=1e-13)
        gains = to_host(primitives.gains(case.block, case.put(case.points), reach))
        saved = np.maximum(expected[:, None] - case.squares, 0)
        near = case.weights @ ((case.squares < 1.01 * expected[:, None]) * expected[:, None])
        assert (abs(gains - case.weights @ saved) <= 1e-9 * near).all()
        assert_allclose(to_host(primitives.pairwise(case.block, case.put(case.points))), case.squares, rtol=1e-9)


@pytest.mark.parametrize("d", [1, 3, 15, 17, 1000, 4097])
def test_odd_sizes(place, d):
    for k in (1, 2, 7, 65):
        case = Case(place, "normal", (131 if d > 100 else 9001, d, k), np.float32)
        assert_array_equal(to_host(primitives.labels(case.block, case.put(case.points))), case.squares.argmin(axis=1))
        scatter = to_host(primitives.lloyd(case.block, case.put(case.points)).scatter)
        assert_allclose(scatter.sum(), case.weights @ case.squares.min(axis=1), rtol=1e-11)


@pytest.mark.parametrize("shape", [(50, 3, 4), *SHAPES])
@pytest.mark.parametrize("bad", [np.nan, -np.inf])
def test_a_row_with_no_finite_distance_shows_and_spoils_no_other(place, shape, bad):
    case = Case(place, "normal", shape, np.float32)
    case.X[33, -1] = bad
    block, points = Block(place.put(case.X)), case.put(case.points)
    expected = np.where(np.arange(len(case.X)) == 33, -1, case.squares.argmin(axis=1))
    assert_array_equal(to_host(primitives.labels(block, points)), expected)
    assert_array_equal(to_host(primitives.nearest(block, points, 2)[1])[33], np.inf)
    assert to_host(primitives.shorten(block, points, case.put(np.full(len(case.X), np.inf))))[33] == np.inf
    assert not np.isfinite(to_host(primitives.lloyd(block, points).scatter).sum())


# A few rows are summed afresh on each pass. The zeros make enough for running sums, and add no rounding.
@pytest.mark.parametrize("zeros", [0, 6000])
def test_a_huge_row_that_moves_on_leaves_the_small_ones_intact(place, zeros):
    X = np.array([[0.1], [0.2], [1e9]] + [[0.0]] * zeros, np.float32)
    block = Block(place.put(X))
    primitives.lloyd(block, place.space.wide.put(np.array([[0.0], [-5.0]])))
    sums = primitives.lloyd(block, place.space.wide.put(np.array([[0.0], [1e9]])))
    assert_allclose(to_host(sums.scatter), [(X[:2].astype(float) ** 2).sum(), 0], rtol=1e-14)


def test_a_small_memory_setting_changes_no_label(place):
    case = Case(place, "far groups", (700, 30, 90), np.float32)
    with anyclust.config(memory=100_000):
        assert_nearest(case.X, case.points, to_host(primitives.labels(case.block, case.put(case.points))))


def test_which_backend_serves(place):
    expected = {"kernels": "cpu", "cupy": "cuda" if find_spec("triton") else "portable"}.get(place.name, "portable")
    assert backend_name(Block(place.put(np.zeros((2, 2), np.float32)))) == expected


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("is_full", [False, True])
def test_mixture_passes(place, dtype, is_full):
    for n, d, k in [(1, 1, 1), (4001, 2, 37), (900, 16, 5), (700, 35, 6)]:
        rng, put = np.random.default_rng(d), place.space.wide.put
        X, parts = awkward_mixture(n, d, k, rng, dtype, is_full)
        weights, model = rng.integers(0, 3, n) + 0.0, Gaussians(*map(put, parts), np.dtype(dtype).name)
        block = Block(place.put(X), put(weights))
        for products, is_hard in ((FULL, False), (DIAGONAL, False), (DIAGONAL, True), (NO_PRODUCTS, False)):
            cells = to_host(gaussian(block, model, products, is_hard).cells)
            assert_mixture_sums(cells, X, parts, weights, products, is_hard)
        found, (scores, shares) = log_densities(block, model, model.real), mixture_densities(X, parts)
        assert_allclose(to_host(found.scores), scores, atol=1e-4 if dtype == np.float32 else 1e-12)
        assert_allclose(to_host(found.probabilities), shares.T, rtol=1e-3 if dtype == np.float32 else 1e-11, atol=1e-30)
        assert_array_equal(to_host(found.labels), shares.argmax(axis=0))
        for bad in (np.nan, np.inf):
            X[-1, 0] = bad
            assert np.isnan(to_host(log_densities(Block(place.put(X)), model, None).scores)[-1])
            for is_hard in (False, True):
                assert not np.isfinite(to_host(gaussian(Block(place.put(X)), model, DIAGONAL, is_hard).cells)[0])
