import numpy as np
import pytest
from numpy.testing import assert_allclose

from anyclust.core.arrays import to_host
from anyclust.core.block import Block, Memo
from anyclust.core.similarity import FORMS, Similarity
from anyclust.primitives.gram import combine, expand, gram

ORACLES = {
    "linear": lambda x, z: z @ x.T,
    "poly": lambda x, z: (z @ x.T + 0.5) ** 3,
    "rbf": lambda x, z: np.exp(-((z[:, None] - x) ** 2).sum(axis=2)),
    "sigmoid": lambda x, z: np.tanh(z @ x.T + 0.5),
}
CASES = [*((name, "float64", False) for name in FORMS), ("rbf", "float64", True), ("rbf", "float32", False)]


@pytest.mark.parametrize(("name", "real", "by_differences"), CASES)
@pytest.mark.parametrize(("n", "m", "d"), [(1, 1, 1), (301, 75, 19)])
def test_kernel_values_and_their_sums(place, name, real, by_differences, n, m, d):
    rng = np.random.default_rng(0)
    X, Z = (rng.normal(100, 1, (count, d)).astype(np.float32) for count in (n, m))
    block, factors, starts = Block(place.put(X), memo=Memo(1 << 20)), rng.normal(size=(2, m)), np.array([0, m // 3, m])
    wide, origin = block.space.wide, np.full(d, 100.0)
    kernel = Similarity(FORMS[name], 0.04, 0.5, 3, wide.put(origin), real, by_differences)
    points, expected = kernel.framed(Z), ORACLES[name](0.2 * (X - origin), 0.2 * (Z - origin))
    error = 1e-12 if real == "float64" else 1e-5
    assert_allclose(to_host(gram(block, points, kernel)), expected, atol=error)
    sums = [factors[:, : m // 3] @ expected[: m // 3], factors[:, m // 3 :] @ expected[m // 3 :]]
    for rows in (block, Block(block.values)):  # with its rows packed already, and with no room to keep them
        assert_allclose(to_host(expand(rows, points, kernel, wide.put(factors), starts)), sums, atol=10 * error)


@pytest.mark.parametrize("name", FORMS)
def test_a_bad_value_spoils_only_its_row(place, name):
    block = Block(place.put(np.array([[1, 2], [np.nan, 0], [np.inf, 0]], np.float32)))
    kernel = Similarity(FORMS[name], 1.0, 0.0, 2, block.space.wide.full(2, 0.0))
    with np.errstate(all="ignore"):
        values = to_host(gram(block, kernel.framed(np.ones((1, 2))), kernel))
    assert np.isfinite(values).tolist() == [[True, False, False]]


def test_combining_rows(place):
    rng = np.random.default_rng(0)
    X, chosen, factors = rng.random((9, 2051), np.float32), np.array([7, 0, 3]), rng.normal(size=3)
    block = Block(place.put(X))
    assert_allclose(to_host(combine(block, chosen, block.space.wide.put(factors))), factors @ X[chosen], atol=1e-13)
