import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import anyclust
from anyclust import primitives
from anyclust.core.arrays import to_host
from anyclust.core.prototypes import Blend, MixedBlock
from anyclust.primitives.dispatch import backend_name


def case(n, p, sizes, k, is_weighted):
    rng = np.random.default_rng(n)
    blend = Blend(np.array(sizes, np.int64), rng.random(p) + 0.5, np.zeros(p), 0.75)
    codes = rng.integers(0, blend.sizes, (n, len(sizes))).astype(blend.code_dtype)
    numbers = np.where(rng.random((n, p)) < 0.1, np.nan, rng.normal(1e6, 1, (n, p)))
    points = np.hstack([rng.normal(1e6, 1, (k, p)), codes[rng.integers(n, size=k)]])
    weights = rng.random(n) * (rng.random(n) < 0.9) if is_weighted else None
    return blend, codes, numbers, points, weights


def block_at(space, blend, codes, numbers, weights):
    weights = None if weights is None else space.put(weights)
    return MixedBlock(space.put(codes), weights, numbers=space.put(numbers), blend=blend)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("n", "p", "sizes", "k"),
    [(1, 1, [2], 1), (77, 0, [3] * 9, 7), (64, 3, [], 2), (50, 0, [200] * 300, 3), (3000, 2, [4, 70_000, 9], 70)],
)
def test_every_primitive_equals_brute_force(place, n, p, sizes, k, is_weighted):
    blend, codes, numbers, points, weights = case(n, p, sizes, k, is_weighted)
    space, w = place.space.wide, np.ones(n) if weights is None else weights
    block, model = block_at(space, blend, codes, numbers, weights), space.put(points)
    assert backend_name(block, block.family) == ("cpu" if place.name in ("kernels", "no_float64") else "portable")
    gaps = numbers[:, None] - points[:, :p]
    expected = np.nansum((gaps * blend.factors) ** 2, axis=2) + 0.75 * (codes[:, None] != points[:, p:]).sum(axis=2)
    labels, least, reach = expected.argmin(axis=1), expected.min(axis=1), np.median(expected, axis=1) * 0.9

    assert_allclose(to_host(primitives.pairwise(block, model)), expected, rtol=1e-12)
    assert_array_equal(to_host(primitives.labels(block, model)), labels)
    assert_allclose(to_host(primitives.nearest(block, model)[1])[:, 0], least, rtol=1e-12)
    gains = primitives.gains(block, model, space.put(reach))
    assert_allclose(to_host(gains), w @ np.maximum(reach[:, None] - expected, 0), atol=1e-10)
    assert_allclose(to_host(primitives.shorten(block, model, space.put(reach.copy()))), np.minimum(reach, least))

    with np.errstate(invalid="ignore"):
        sums = primitives.lloyd(block, model)
    members, own = (labels == np.arange(k)[:, None]) * w, gaps[np.arange(n), labels]
    assert_allclose(to_host(sums.weights), members.sum(axis=1))
    assert_allclose(to_host(sums.scatter), members @ least)
    assert_allclose(to_host(sums.offsets), members @ np.nan_to_num(own), atol=1e-10)
    assert_allclose(to_host(sums.present), members @ ~np.isnan(own))
    if k > 1:
        assert_allclose(to_host(sums.utility), members @ (np.sort(expected, axis=1)[:, 1] - least), atol=1e-10)
    keys, places = np.unique(
        (labels[:, None] * blend.starts[-1] + blend.starts[:-1] + codes)[w > 0], return_inverse=True
    )
    assert_array_equal(sums.tally.keys, keys)
    assert_allclose(sums.tally.weights, np.bincount(places.ravel(), np.repeat(w[w > 0], len(sizes))))


def test_threads_change_nothing():
    blend, codes, numbers, points, weights = case(30_000, 3, [5] * 6, 9, True)
    results = []
    for threads in (1, 3):
        with anyclust.config(threads=threads):
            sums = primitives.lloyd(MixedBlock(codes, weights, numbers=numbers, blend=blend), points)
        results.append(np.concatenate([sums.offsets.ravel(), sums.scatter, sums.tally.weights]))
    assert_array_equal(*results)
