import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs, squared_distances
from sklearn.cluster import kmeans_plusplus

from anyclust.algorithms import sampling, seeding
from anyclust.core.block import Block
from anyclust.rows import ResidentRows


@pytest.mark.parametrize("n", [300, 40_001])
def test_draws_invert_the_running_total_of_weight_times_squared_distance(n):
    rng = np.random.default_rng(0)
    X, weights = rng.standard_normal((n, 2)), rng.integers(0, 3, n).astype(float)
    drawn = sampling.draw_by_distance(
        ResidentRows(Block(X, weights)), sampling.Chosen(X[:2]), 500, np.random.default_rng(1)
    )
    running = np.cumsum(weights * squared_distances(X, X[:2]).min(axis=1))
    assert_array_equal(drawn, running.searchsorted(np.random.default_rng(1).random(500) * running[-1]))


def test_distinct_draws_follow_the_weights():
    rows, rng = ResidentRows(Block(np.zeros((4, 1)), np.array([1.0, 0, 3, 6]))), np.random.default_rng(0)
    draws = np.array([sampling.draw_distinct(rows, 4, rng) for _ in range(2000)])
    assert_array_equal(np.sort(draws), np.tile([0, 2, 3], (2000, 1)))
    assert_allclose(np.bincount(draws[:, 0]) / 2000, [0.1, 0, 0.3, 0.6], atol=0.03)


def test_farthest_first_takes_the_farthest_each_time():
    X = np.random.default_rng(0).random((200, 3))
    points = seeding.farthest_first(ResidentRows(Block(X)), 25, np.random.default_rng(0))
    for count in range(1, 25):
        assert_array_equal(points[count], X[squared_distances(X, points[:count]).min(axis=1).argmax()])


def test_batched_plus_plus_seeds_as_well_as_one_at_a_time():
    X, _ = blobs(2000, 2, 100, spread=0.1)
    ours = [seeding.plus_plus(ResidentRows(Block(X)), 100, np.random.default_rng(seed)) for seed in range(20)]
    peers = [kmeans_plusplus(X, 100, random_state=seed)[0] for seed in range(20)]
    ours, peers = (np.mean([squared_distances(X, c).min(axis=1).sum() for c in seeds]) for seeds in (ours, peers))
    assert ours < 1.03 * peers
