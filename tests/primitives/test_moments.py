"""The moments family against float64 arithmetic, on every place."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import anyclust
from anyclust.algorithms.moments import column_moments, factor_of, full_moments
from anyclust.core.arrays import to_host
from anyclust.core.block import Block
from anyclust.primitives.dispatch import backend_name
from anyclust.primitives.moments import project, rescale, scatter_times

SHAPES = [(1, 1), (7, 3), (300, 17), (190, 70)]
DTYPES = [np.float32, np.float64]


def case(place, n, d, dtype, is_weighted=False):
    rng = np.random.default_rng([n, d])
    X = (rng.standard_normal((n, d)) * rng.uniform(0.5, 2, d) + 5000).astype(dtype)
    weights = rng.random(n) + 0.1 if is_weighted else None
    return X, weights, Block(place.put(X), None if weights is None else place.space.wide.put(weights))


def covariance_of(X, weights):
    return np.atleast_2d(np.cov(X.astype(float), rowvar=False, aweights=weights, ddof=0)) if len(X) > 1 else 0


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_moments_and_factors(place, dtype, is_weighted):
    for n, d in [*SHAPES, (5, 9)]:
        X, weights, block = case(place, n, d, dtype, is_weighted)
        mean, covariance = np.average(X.astype(float), axis=0, weights=weights), covariance_of(X, weights)
        for real, allowed in {"float64": 1e-12, dtype.__name__: 1e-5 if dtype == np.float32 else 1e-12}.items():
            found = full_moments(block, real)
            assert_allclose(found.means[0], mean, rtol=1e-14, atol=allowed)
            assert_allclose(found.covariances[0], covariance, atol=allowed)
        weight, middle, root = factor_of(block)
        assert_allclose([weight, found.weights[0]], n if weights is None else weights.sum())
        assert_allclose(middle, mean, rtol=1e-14)
        assert_allclose(root.T @ root / weight, covariance, atol=1e-11)
        basis, wide = np.random.default_rng(0).standard_normal((d, 2)), place.space.wide
        sums = scatter_times(block, wide.put(mean), wide.put(basis), "float64")
        assert_allclose(to_host(sums) / weight, np.dot(covariance, basis), atol=1e-11)


@pytest.mark.parametrize("dtype", DTYPES)
def test_column_moments_leave_out_nan(place, dtype):
    X, weights, _ = case(place, 300, 11, dtype, is_weighted=True)
    X[np.random.default_rng(0).random(X.shape) < np.linspace(0, 0.9, 11)] = np.nan
    found = column_moments(Block(place.put(X), place.space.wide.put(weights)))
    for column, values in enumerate(X.T.astype(float)):
        kept = ~np.isnan(values)
        assert_allclose(found.weights[column], weights[kept].sum())
        assert_allclose(found.means[column], np.average(values[kept], weights=weights[kept]), rtol=1e-14)
        assert_allclose(found.covariances[column], np.cov(values[kept], aweights=weights[kept], ddof=0), rtol=1e-12)


def test_sums_are_taken_again_if_the_sampled_rows_mislead(place):
    X = np.random.default_rng(0).standard_normal((900, 2)).astype(np.float32)
    X[::100], weights = 1e9, (np.arange(900) % 100 > 0) * 1.0
    block, expected = Block(place.put(X), place.space.wide.put(weights)), covariance_of(X, weights)
    with np.errstate(all="ignore"):
        assert_allclose(full_moments(block).covariances[0], expected, rtol=1e-10)
        assert_allclose(column_moments(block).covariances[:, 0], expected.diagonal(), rtol=1e-10)


@pytest.mark.parametrize("dtype", DTYPES)
def test_affine_maps(place, dtype):
    rng, put, allowed = np.random.default_rng(0), place.space.wide.put, 100 * np.finfo(dtype).eps
    for (n, d), outputs in zip(SHAPES, (1, 3, 2, 37), strict=True):
        X, _, block = case(place, n, d, dtype)
        origin, matrix, shifts = 5000 + rng.random(d), rng.standard_normal((d, outputs)), rng.random(outputs)
        rescaling = put(origin), put(matrix[:, 0]), put(origin - 5000), dtype.__name__
        projection = put(origin), put(matrix), put(shifts), dtype.__name__
        scaled, is_sound = map(to_host, rescale(block, *rescaling))
        assert_allclose(scaled, (X - origin) * matrix[:, 0] + (origin - 5000), atol=allowed)
        mapped, is_finite = map(to_host, project(block, *projection))
        assert_allclose(mapped, (X - origin) @ matrix + shifts, atol=allowed * d**0.5)
        assert (is_sound, is_finite, scaled.dtype, mapped.dtype) == (True, True, dtype, dtype)
        for value in (np.nan, np.inf, -np.inf):
            X[-1, -1] = value
            with np.errstate(all="ignore"):
                assert to_host(rescale(Block(place.put(X)), *rescaling)[1]) == np.isnan(value)
                assert not to_host(project(Block(place.put(X)), *projection)[1])


@pytest.mark.parametrize("shape", [(60_000, 5), (700, 1030)])
def test_kernels_share_out_rows_and_columns_alike_on_any_threads(shape):
    X, results = np.random.default_rng(0).standard_normal(shape, np.float32), []
    assert backend_name(Block(X), "moments", "product_sums") == "cpu"
    for threads in (1, 3):
        with anyclust.config(threads=threads):
            results.append([*full_moments(Block(X), "float32"), *column_moments(Block(X))])
    for one, other in zip(*results, strict=True):
        assert_array_equal(one, other)
    assert_allclose(results[0][2][0], covariance_of(X, None), atol=1e-6)
    assert_allclose(results[0][5][:, 0], X.var(axis=0, dtype=float))
