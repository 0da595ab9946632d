import numpy as np
import pytest
from numpy.testing import assert_allclose

from anyclust.core.arrays import space_of, to_host
from anyclust.core.block import Block
from anyclust.core.planes import Hinges
from anyclust.primitives import margins


@pytest.mark.parametrize("ceiling", [1, np.inf])
@pytest.mark.parametrize(("n", "d", "k"), [(1, 1, 1), (77, 7, 3), (3001, 16, 9), (400, 37, 1)])
def test_losses_and_their_derivatives(place, ceiling, n, d, k):
    rng = np.random.default_rng(0)
    X, labels, weights = rng.normal(1000, 1, (n, d)).astype(np.float32), rng.integers(k + 1, size=n), rng.random(n)
    wide = space_of(place.put(X)).wide
    block = Block(place.put(X), wide.put(weights), targets=wide.put(labels))
    planes, directions = rng.normal(0, d**-0.5, (2, k, d + 1))
    model = Hinges(np.full(d, 1000.0), planes, np.vstack([np.arange(k), 0.5 + rng.random((3, k))]), ceiling)
    Z, is_own, softness = np.c_[X - model.origin, np.ones(n)], labels[:, None] == np.arange(k), model.softness
    signs, costs = np.where(is_own, 1, -1), weights[:, None] * np.where(is_own, *model.table[1:3])

    def forces_at(planes):
        return np.clip((1 - signs * (Z @ planes.T)) / softness, 0, ceiling)

    def agree(found, expected):
        assert_allclose(to_host(found), expected, rtol=1e-10, atol=1e-9)

    shortfalls, forces = 1 - signs * (Z @ planes.T), forces_at(planes)
    band = costs * ((forces > 0) & (forces < ceiling))
    curvature, sums = np.einsum("nk,ni,nj->kij", band / softness, Z, Z), margins.hinge_sums(block, model, True)
    agree(sums.losses, (costs * (forces * shortfalls - softness * forces**2 / 2)).sum(axis=0))
    agree(sums.pull, (costs * forces * signs).T @ Z)
    agree(sums.curvature, curvature)
    if ceiling == 1:
        agree(sums.slack, (band * shortfalls * (1 - forces)).sum(axis=0))
        agree(sums.band_pull, (band * forces * signs).T @ Z)
    agree(margins.hinge_sums(block, model, False).curvature, np.einsum("kii->ki", curvature))
    agree(margins.hinge_products(block, model, directions), np.einsum("kij,kj->ki", curvature, directions))
    lengths, gains = np.array([0, 0.3, 2]), signs * (Z @ directions.T)
    slopes = [-(costs * gains * forces_at(planes + length * directions)).sum(axis=0) for length in lengths]
    agree(margins.hinge_slopes(block, model, directions, lengths), slopes)
    agree(margins.scores(block, planes), X @ planes[:, :-1].T + planes[:, -1])
