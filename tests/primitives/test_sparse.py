import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import anyclust
from anyclust import primitives
from anyclust.core.sparse import with_sparse_as_block


@pytest.fixture(params=["auto", "portable"], autouse=True)
def _backend(request):
    with anyclust.config(backend=request.param):
        yield


@pytest.mark.parametrize(
    ("n", "d", "k", "dtype", "offset", "is_scaled"),
    [
        (300, 37, 1, np.float64, 0, False),
        (300, 37, 7, np.float32, 0, True),
        (300, 64, 45, np.float64, 1e8, False),
        (300, 5, 20, np.float32, 20_000, False),
        (200, 90, 64, np.float64, 0, True),
        (3, 1000, 35, np.float64, 0, False),
    ],
)
def test_every_primitive_agrees_with_float64_differences(n, d, k, dtype, offset, is_scaled):
    rng = np.random.default_rng(0)
    dense = rng.standard_normal((n, d)) * (rng.random((n, d)) < 0.1)
    dense[:, 2] += offset
    block = with_sparse_as_block(scipy.sparse.csr_array(dense.astype(dtype)))
    block.weights, block.scales = rng.integers(0, 3, n) / 2, 1 + rng.random(n) if is_scaled else None
    rows = dense.astype(dtype).astype(np.float64) * (block.scales[:, None] if is_scaled else 1)
    points = rows[rng.integers(n, size=k)] + rng.normal(0, 0.1, (k, d))
    points[0] = points[-1] = rows[1]
    expected = np.square(rows[:, None] - points).sum(axis=2)
    labels, least, reach = expected.argmin(axis=1), expected.min(axis=1), np.median(expected, axis=1)

    assert_array_equal(primitives.labels(block, points), labels)
    assert_allclose(primitives.nearest(block, points)[1][:, 0], least, rtol=1e-10)
    assert_allclose(primitives.nearest(block, points, min(k, 3))[1], np.sort(expected)[:, :3], rtol=1e-10)
    assert_allclose(primitives.pairwise(block, points, "float32", True), np.sqrt(expected), rtol=1e-6)
    assert_allclose(primitives.shorten(block, points, reach.copy()), np.minimum(reach, least), rtol=1e-10)
    savings = block.weights @ np.maximum(reach[:, None] - expected, 0)
    assert_allclose(primitives.gains(block, points, reach), savings, rtol=1e-9, atol=1e-9)
    sums, members = primitives.lloyd(block, points), (labels == np.arange(k)[:, None]) * block.weights
    assert_allclose(sums.weights, members.sum(axis=1))
    assert_allclose(sums.scatter, members @ least, rtol=1e-10)
    assert_allclose(sums.offsets, members @ (rows - points[labels]), atol=1e-10 + 1e-12 * offset)


def test_repeated_and_unsorted_columns_add_up_and_stay_as_they_are():
    parts = np.array([1.0, 2, 3, 4]), np.array([2, 0, 2, 1]), np.array([0, 3, 3, 4])
    X = scipy.sparse.csr_array(tuple(part.copy() for part in parts), (3, 3))
    assert_array_equal(primitives.pairwise(with_sparse_as_block(X), np.eye(3)[:2]), [[17, 21], [1, 1], [17, 9]])
    assert_array_equal([X.data, X.indices], parts[:2])
