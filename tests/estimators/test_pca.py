import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.decomposition import PCA as PeerPCA
from sklearn.utils.estimator_checks import check_estimator

from anyclust import PCA

SOLVERS = ["auto", "covariance_eigh", "full", "randomized", "arpack"]
FITTED = ["components_", "explained_variance_", "explained_variance_ratio_", "singular_values_", "mean_"]


def cloud(n, deviations, dtype=np.float64, offset=3.0, seed=0):
    """Return rows with these deviations along random axes."""
    rng, d = np.random.default_rng(seed), len(deviations)
    axes = np.linalg.qr(rng.standard_normal((d, d)))[0]
    return (rng.standard_normal((n, d)) * deviations @ axes + offset).astype(dtype)


def true_variances(X):
    X = X.astype(np.float64)
    return np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2 / (len(X) - 1)


def assert_same_model(model, expected, get=np.asarray, allowed=1e-9):
    for name in FITTED:
        assert_allclose(get(getattr(model, name)), getattr(expected, name), rtol=allowed, atol=allowed, err_msg=name)
    assert_allclose(model.noise_variance_, expected.noise_variance_, rtol=allowed)


def test_conformance():
    check_estimator(PCA(2), on_skip=None)
    unlike = {
        f"check_sample_weight_equivalence_on_{kind}_data": "The default keeps a component for each row given."
        for kind in ("dense", "sparse")
    }
    check_estimator(PCA(scale=True, whiten=True), on_skip=None, expected_failed_checks=unlike)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("n", "d"), [(50, 4), (12, 30)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_every_solver_and_device_equals_scikit_learn(place, solver, n, d, dtype):
    X, allowed = cloud(n, 8 / 2 ** np.linspace(0, 3, d), dtype), 1e-9 if dtype == np.float64 else 2e-5
    expected, rows = PeerPCA(3, svd_solver="full").fit(X.astype(float)), place.put(X)
    model = PCA(3, svd_solver=solver, random_state=0)
    reduced = model.fit_transform(rows)
    assert_same_model(model, expected, place.get, allowed)
    assert_array_equal(place.get(reduced), place.get(model.fit(rows).transform(rows)))
    assert_allclose(place.get(reduced), expected.transform(X), atol=allowed)
    restored = place.get(model.inverse_transform(reduced))
    assert_allclose(restored, expected.inverse_transform(expected.transform(X)), atol=allowed)
    assert_allclose(place.get(model.score_samples(rows)), expected.score_samples(X), rtol=allowed)
    assert_allclose(place.get(model.get_covariance()), expected.get_covariance(), atol=allowed)
    assert_allclose(place.get(model.get_precision()), expected.get_precision(), atol=allowed)
    assert restored.dtype == place.get(model.components_).dtype == dtype
    assert_allclose(pickle.loads(pickle.dumps(model)).transform(X), expected.transform(X), atol=allowed)


@pytest.mark.parametrize("solver", SOLVERS[:4])
def test_float32_far_from_the_origin(place, solver):
    X = cloud(500, [3, 1], np.float32, 10_000)
    model = PCA(svd_solver=solver).fit(place.put(X))
    assert_allclose(place.get(model.explained_variance_), true_variances(X), rtol=1e-5)
    assert_allclose(place.get(model.transform(place.put(X))).mean(axis=0), 0, atol=1e-5)


@pytest.mark.parametrize(("least", "size"), [(0.3, 1), (1e-3, 1), (0.3, 1e17), (0.3, 1e-17)])
def test_float32_products_are_used_only_where_they_suffice(least, size):
    X = cloud(12_000, np.geomspace(1, least, 100) * size, np.float32, 20 * size)
    assert_allclose(PCA().fit(X).explained_variance_, true_variances(X), rtol=1e-5)


@pytest.mark.parametrize("solver", ["auto", "full"])
def test_tiny_variances_survive(place, solver):
    cancelling = cloud(300, np.geomspace(1, 1e-9, 6), offset=0)
    ill_scaled = cloud(300, np.arange(1.0, 7), offset=0) * np.geomspace(1e-4, 1e4, 6)
    for X in (cancelling, ill_scaled):
        variances = place.get(PCA(svd_solver=solver).fit(place.put(X)).explained_variance_)
        assert_allclose(variances, true_variances(X), rtol=1e-6)


def test_large_shapes_take_short_cuts_to_the_same_answer():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1300, 8)) * np.arange(1, 9) @ rng.standard_normal((8, 1400))
    X += 0.1 * rng.standard_normal(X.shape)
    iterated, few = PCA(4, random_state=0).fit(X), X[:70]
    assert iterated.svd_solver_ == "randomized"
    assert_same_model(iterated, PeerPCA(4, svd_solver="arpack").fit(X))
    assert_same_model(PCA(4).fit(few), PeerPCA(4, svd_solver="full").fit(few))
    with pytest.raises(ValueError, match="cannot continue"):
        iterated.partial_fit(X)


@pytest.mark.parametrize("least", [1e-1, 1e-6])
def test_a_few_components_of_many_columns(least):
    X = cloud(900, [3, 2, 1, least] + [least / 10] * 396)
    X[:, 7] = 5
    model = PCA(4).fit(X[:600])
    assert_allclose(model.explained_variance_, true_variances(X[:600])[:4], rtol=1e-8)
    assert_allclose(model.partial_fit(X[600:]).explained_variance_, true_variances(X)[:4], rtol=1e-8)


@pytest.mark.parametrize("wanted", [0.3, 0.9, 0.99, "mle", 0, None])
def test_the_number_of_components(wanted):
    for seed in range(5):
        X = cloud(80, [9, 5, 3, 1.6, 1.3, 1, 1, 1], seed=seed)
        model, expected = PCA(wanted).fit(X), PeerPCA(wanted, svd_solver="full").fit(X)
        assert model.transform(X).shape == (80, expected.n_components_)
        assert_allclose(model.score(X), expected.score(X))


@pytest.mark.parametrize("solver", SOLVERS)
def test_scaling_decomposes_the_correlations(solver):
    X = np.column_stack([cloud(60, [4, 2, 1]) * [1, 1e6, 1e-6], np.full(60, 0.1)])
    model = PCA(3, scale=True, whiten=True, svd_solver=solver).fit(X)
    assert_allclose(model.explained_variance_, np.linalg.eigvalsh(np.corrcoef(X[:, :3].T))[::-1])
    assert_allclose(model.scale_, [*X[:, :3].std(axis=0, ddof=1), 1])
    assert_allclose(np.cov(model.transform(X).T), np.eye(3), atol=1e-9)
    assert_allclose(model.inverse_transform(model.transform(X)), X)


def test_the_density_is_in_the_original_units_whatever_the_options():
    X = cloud(60, [4, 2, 1, 1]) * [1, 10, 0.1, 2]
    model = PCA(2, scale=True, whiten=True).fit(X)
    assert_allclose(model.score_samples(X), multivariate_normal(model.mean_, model.get_covariance()).logpdf(X))
    assert_allclose(PCA(scale=True, whiten=True).fit(X).get_covariance(), np.cov(X.T))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_tied_entries_get_the_same_signs_on_every_solver(dtype):
    for seed in range(5):
        for solver in SOLVERS[:4]:
            model = PCA(scale=True, svd_solver=solver, random_state=0).fit(cloud(40, [3, 1], dtype, seed=seed))
            assert (model.components_[:, 0] > 0).all()


@pytest.mark.parametrize("solver", SOLVERS[1:4])
@pytest.mark.parametrize("scale", [False, True])
def test_weights_count_as_copies(place, solver, scale):
    X, counts = cloud(40, [5, 3, 2, 1]), np.arange(40) % 4
    model = PCA(2, scale=scale, svd_solver=solver).fit(place.put(X), sample_weight=counts)
    assert_same_model(model, PCA(2, scale=scale).fit(X.repeat(counts, axis=0)), place.get)


def test_weights_that_sum_to_one_are_shares():
    X = cloud(40, [5, 3, 1])
    assert_allclose(PCA().fit(X, sample_weight=np.full(40, 1 / 40)).explained_variance_, true_variances(X))


@pytest.mark.parametrize("first", ["fit", "partial_fit"])
def test_partial_fit_is_exact(place, first):
    X, weights = cloud(90, np.arange(1.0, 9), offset=1e4), np.random.default_rng(0).random(90)
    model = getattr(PCA(0.8, scale=True), first)(place.put(X[:20]), sample_weight=weights[:20])
    for part in (slice(20, 21), slice(21, 25), slice(25, 90)):
        model.partial_fit(place.put(X[part]), sample_weight=weights[part])
    with pytest.raises(ValueError, match="NaN at row 0, column 0"):
        model.partial_fit(place.put(X * np.nan))
    assert_same_model(model, PCA(0.8, scale=True).fit(X, sample_weight=weights), place.get)
    assert model.n_samples_ == 90


@pytest.mark.parametrize("solver", SOLVERS[:4])
def test_no_variance_is_not_whitened_into_noise(solver):
    a = np.random.default_rng(0).standard_normal(50)
    for X, rank in [(np.column_stack([a, a, 2 * a]), 1), (np.full((5, 3), 0.1), 0), (np.ones((1, 3)), 0)]:
        model = PCA(whiten=True, svd_solver=solver).fit(X)
        assert_allclose(model.transform(X)[:, rank:], 0, atol=1e-12)
        assert_allclose(model.explained_variance_ratio_.sum(), rank)
        assert np.isfinite(model.score(X))


def test_any_layout_gives_the_same_model():
    X = np.random.default_rng(0).integers(0, 99, (60, 3)).astype(float)
    expected = PCA().fit_transform(X)
    for other in (np.asfortranarray(X), X.repeat(2, axis=0)[::2], X[::-1, ::-1].copy()[::-1, ::-1], X.astype(int)):
        other.flags.writeable = False
        assert_array_equal(PCA().fit_transform(other), expected)


def test_frames_keep_their_names():
    frame = pd.DataFrame(cloud(20, [3, 2, 1]), columns=["a", "b", "c"], index=range(5, 25))
    model = PCA(2).set_output(transform="pandas")
    reduced = model.fit_transform(frame)
    assert (list(reduced.columns), list(reduced.index)) == (["pca0", "pca1"], list(frame.index))
    assert model.inverse_transform(reduced).shape == (20, 3)
    with pytest.raises(ValueError, match="same order"):
        model.transform(frame[["b", "a", "c"]])
    with pytest.raises(ValueError, match="Column 'b' of X contains NaN at row 0"):
        model.fit(frame.assign(b=np.nan))


@pytest.mark.parametrize("solver", SOLVERS[1:4])
def test_bad_values_are_named(place, solver):
    X = cloud(30, [2, 1, 1], np.float32)
    model = PCA(2, svd_solver=solver).fit(place.put(X))
    with pytest.raises(ValueError, match="overflow"):
        model.fit(place.put(X * 1e20))
    for value, name in [(np.nan, "NaN"), (np.inf, "infinity")]:
        X[7, 1] = value
        for call in (model.fit, model.transform, model.score):
            with pytest.raises(ValueError, match=f"{name} at row 7, column 1"):
                call(place.put(X))


@pytest.mark.parametrize(
    ("options", "size", "message"),
    [
        ({"n_components": 4}, 1, r"between 0 and min\(n_samples, n_features\)=3"),
        ({"n_components": 1.0}, 1, "share of the variance"),
        ({"n_components": 0.5, "svd_solver": "randomized"}, 1, "must be between 1"),
        ({"svd_solver": "qr"}, 1, "svd_solver must be one of"),
        ({"scale": "yes"}, 1, "scale must be True or False"),
        ({}, 1e200, "overflow"),
        ({}, 1e-200, "underflow"),
    ],
)
def test_bad_parameters_and_sizes(options, size, message):
    with pytest.raises(ValueError, match=message):
        PCA(**options).fit(cloud(10, [3, 2, 1]) * size)


@pytest.mark.parametrize("solver", SOLVERS[:3])
def test_a_share_that_is_met_exactly_is_enough(solver):
    X = np.vstack([np.eye(4), -np.eye(4)]) * 0.1 + 0.3
    assert [PCA(share, svd_solver=solver).fit(X).n_components_ for share in (0.25, 0.5, 0.75)] == [1, 2, 3]


@pytest.mark.parametrize("solver", SOLVERS[:4])
def test_one_huge_row_in_float32_leaves_the_other_components(solver):
    X = cloud(200, [5, 4, 3, 2, 1], np.float32)
    X[0] = 99_999_999
    assert_allclose(PCA(4, svd_solver=solver).fit(X).explained_variance_, true_variances(X)[:4], rtol=1e-5)


def test_the_randomised_solver_finds_variances_far_below_the_first():
    steep, model = cloud(200, [1e9, 1e4, 2, 1] + [0.01] * 40), PCA(4, svd_solver="randomized", random_state=0)
    assert_allclose(model.fit(steep).explained_variance_, true_variances(steep)[:4], rtol=1e-5)
    assert_allclose(model.components_ @ model.components_.T, np.eye(4), atol=1e-12)
    flat = cloud(200, [3, 2] + [0] * 40)
    assert_allclose(model.fit(flat).explained_variance_, [*true_variances(flat)[:2], 0, 0])
    assert model.svd_solver_ == "randomized"
    nanoseconds = cloud(200, [5, 4, 3, 2, 1]) * [1e16, 1, 1, 1, 1]
    assert_allclose(model.fit(nanoseconds).explained_variance_, true_variances(nanoseconds)[:4])


@pytest.mark.parametrize("solver", SOLVERS[1:4])
def test_rows_with_no_weight_may_hold_huge_values(place, solver):
    X, is_known = cloud(500, [3, 2, 1]), np.arange(500) % 4 == 3
    X[~is_known] = 1e30
    model = PCA(2, svd_solver=solver).fit(place.put(X), sample_weight=is_known)
    assert_allclose(place.get(model.explained_variance_), true_variances(X[is_known])[:2])


@pytest.mark.parametrize("whiten", [False, True])
def test_a_model_can_be_put_together_from_its_arrays(whiten):
    X = np.random.default_rng(0).random((20, 4))
    fitted, model = PCA(2, whiten=whiten).fit(X), PCA(2, whiten=whiten)
    for name in ("components_", "mean_", "explained_variance_"):
        setattr(model, name, getattr(fitted, name))
    assert_allclose(model.inverse_transform(model.transform(X)), fitted.inverse_transform(fitted.transform(X)))
