import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

from anyclust import PCA


def sample(n, d, density=0.03):
    X = scipy.sparse.random_array((n, d), density=density, rng=0).toarray()
    return X * np.linspace(1, 3, d)


def assert_same_fit(model, expected, X, tolerance=1e-7):
    assert_allclose(model.explained_variance_, expected.explained_variance_, rtol=tolerance)
    assert_allclose(model.explained_variance_ratio_, expected.explained_variance_ratio_, rtol=tolerance)
    assert_allclose(model.components_, expected.components_, atol=tolerance)
    assert_allclose(model.transform(scipy.sparse.csr_array(X)), expected.transform(X), atol=30 * tolerance)
    assert model.noise_variance_ == pytest.approx(expected.noise_variance_, tolerance)


@pytest.mark.parametrize(
    ("shape", "density", "solver", "used"),
    [
        ((300, 40), 0.03, "auto", "covariance_eigh"),
        ((300, 40), 0.4, "auto", "covariance_eigh"),
        ((300, 40), 0.03, "full", "full"),
        ((30, 90), 0.1, "auto", "full"),
        ((300, 40), 0.03, "randomized", "arpack"),
        ((60, 500), 0.03, "auto", "arpack"),
        ((450, 400), 0.03, "arpack", "arpack"),
    ],
)
@pytest.mark.parametrize("is_plain", [True, False])
def test_the_result_is_that_of_dense_rows(shape, density, solver, used, is_plain):
    X = sample(*shape, density)
    X[:, 3], X[:, 5] = 1e7 + np.random.default_rng(0).integers(3, size=len(X)), 0.1  # full columns, far from 0
    weights = None if is_plain else np.arange(len(X)) % 4
    expected = PCA(4, scale=not is_plain, svd_solver="full").fit(X, sample_weight=weights)
    model = PCA(4, scale=not is_plain, svd_solver=solver, random_state=0)
    assert_same_fit(model.fit(scipy.sparse.coo_matrix(X), sample_weight=weights), expected, X)
    assert model.svd_solver_ == used


def test_shares_batches_scores_and_float32():
    X = sample(200, 30, 0.2)
    sparse, expected = scipy.sparse.csc_array(X), PCA(0.5).fit(X)
    assert_same_fit(PCA(0.5).fit(sparse), expected, X)
    assert_same_fit(PCA(0.5).partial_fit(sparse[:10]).partial_fit(sparse[10:]), expected, X)
    assert_allclose(expected.score_samples(sparse), expected.score_samples(X))
    scores = PCA(0.5).fit_transform(sparse.astype(np.float32))
    assert scores.dtype == np.float32
    assert_allclose(scores, expected.transform(X), atol=1e-4)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_units_change_nothing(unit):
    X = sample(60, 500)
    model, expected = PCA(3).fit(scipy.sparse.csr_array(X * unit)), PCA(3).fit(X)
    assert_allclose(model.components_, expected.components_, atol=1e-9)


def test_columns_in_tiny_units_keep_their_components():
    X = sample(500, 400) * np.where(np.arange(400) < 2, 1e9, 1)
    found = PCA(4).fit(scipy.sparse.csr_array(X)).explained_variance_
    assert_allclose(found, PCA(4, svd_solver="full").fit(X).explained_variance_, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_copy_of_a_repeated_variance_is_found(dtype):
    X = scipy.sparse.block_diag([scipy.sparse.coo_array(sample(80, 60, 0.1))] * 8, dtype=dtype)
    expected = PCA().fit(X).explained_variance_
    for count in (3, 5, 12):
        assert_allclose(PCA(count, random_state=0).fit(X).explained_variance_, expected[:count], rtol=1e-5)


@pytest.mark.parametrize("rows", [30, 600])
def test_components_beyond_the_rank_have_no_variance(rows):
    X = scipy.sparse.csr_array(sample(3, 500)[np.arange(rows) % 3])
    model = PCA(5, random_state=0).fit(X)
    assert_allclose(model.explained_variance_ratio_[2:], 0, atol=1e-12)
    assert_allclose(model.components_ @ model.components_.T, np.eye(5), atol=1e-9)


@pytest.mark.parametrize("width", [20, 500])
def test_constant_rows_and_bad_cells(width):
    X = np.zeros((40, width))
    assert not PCA(2).fit(scipy.sparse.csr_array(X)).explained_variance_.any()
    model = PCA(2).fit(sample(40, width))
    X[7, 3] = np.nan
    for use in (model.transform, model.fit):
        with pytest.raises(ValueError, match="NaN at row 7, column 3"):
            use(scipy.sparse.csr_array(X))


def test_wide_rows_are_never_dense_or_changed():
    X = scipy.sparse.random_array((5_000, 20_000), density=3e-4, format="csr", rng=0)
    before = X.copy()
    tracemalloc.start()
    PCA(2, random_state=0).fit_transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert (before != X).nnz == 0


@pytest.mark.parametrize("shape", [(500, 400), (100, 500)])
@pytest.mark.parametrize("unit", [3e4, 1e7])
def test_an_unscaled_column_needs_no_exact_solver(shape, unit):
    X = sample(*shape)
    X[:, 0] = np.random.default_rng(0).normal(3, 1, len(X)) * unit
    model, expected = PCA(4, random_state=0).fit(scipy.sparse.csr_array(X)), PCA(4, svd_solver="full").fit(X)
    assert model.svd_solver_ == "arpack"
    assert_allclose(model.explained_variance_, expected.explained_variance_, rtol=1e-7)
    assert_allclose(model.components_, expected.components_, atol=1e-6)


def test_a_timestamp_costs_the_transform_no_digits():
    X = sample(300, 40)
    X[:, 0] = 1e15 + np.arange(300) % 4
    model = PCA(3).fit(X)
    assert_allclose(model.transform(scipy.sparse.csr_array(X)), model.transform(X), atol=1e-12)


def test_repeats_of_true_are_one_true():
    X = scipy.sparse.csr_array((np.ones(4, bool), [0, 0, 1, 1], [0, 2, 3, 4]), shape=(3, 2))
    assert_allclose(PCA(1).fit(X).mean_, [1 / 3, 2 / 3])
