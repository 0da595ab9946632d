import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import StandardScaler as PeerScaler
from sklearn.utils.estimator_checks import check_estimator

from anyclust import StandardScaler


def table(dtype=np.float64, missing=0.0, offset=7.0):
    rng = np.random.default_rng(0)
    X = (rng.standard_normal((200, 11)) * rng.uniform(0.5, 3, 11) + offset).astype(dtype)
    X[rng.random(X.shape) < missing] = np.nan
    return X


def test_conformance():
    check_estimator(StandardScaler(), on_skip=None)


@pytest.mark.parametrize("options", [{}, {"with_mean": False}, {"with_std": False}])
@pytest.mark.parametrize(("missing", "is_weighted"), [(0, False), (0.3, False), (0.3, True)])
def test_values_equal_scikit_learns(place, options, missing, is_weighted):
    X, weights = table(missing=missing), np.random.default_rng(1).random(200) if is_weighted else None
    model, expected = StandardScaler(**options), PeerScaler(**options).fit(X, sample_weight=weights)
    scaled = model.fit_transform(place.put(X), sample_weight=weights)
    assert_allclose(place.get(scaled), expected.transform(X), atol=1e-12)
    assert_allclose(place.get(model.inverse_transform(scaled)), X, atol=1e-12)
    assert_allclose(model.n_samples_seen_, expected.n_samples_seen_)
    for name in ("mean_", "var_", "scale_"):
        found, wanted = getattr(model, name), getattr(expected, name)
        assert found is None if wanted is None else np.allclose(place.get(found), wanted, rtol=1e-12, atol=0)


def test_float32_far_from_the_origin(place):
    X = table(np.float32, offset=1e6)
    scaled, exact = place.get(StandardScaler().fit_transform(place.put(X))), X.astype(float)
    assert scaled.dtype == np.float32
    assert_allclose(scaled, (exact - exact.mean(axis=0)) / exact.std(axis=0), atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_constant_column_scales_to_zero_and_a_tiny_one_to_one(place, dtype):
    X = np.column_stack([np.full(700, 0.1), np.random.default_rng(0).normal(0, 1e-20, 700)]).astype(dtype)
    scaled = place.get(StandardScaler().fit_transform(place.put(X)))
    assert_array_equal(scaled[:, 0], 0)
    assert_allclose(scaled[:, 1].std(), 1, rtol=1e-6)


def test_rounding_is_not_variance_but_many_close_rows_are():
    assert StandardScaler().fit([[0.1 + 0.2], [0.3]]).scale_ == 1
    times = 1.7e12 + 40 * np.random.default_rng(0).standard_normal((200_000, 1))
    assert_allclose(StandardScaler().fit(times).scale_, 40, rtol=0.01)


def test_partial_fit_is_exact_and_survives_bad_batches(place):
    X, model = table(missing=0.2, offset=1e6), StandardScaler()
    X[:30, 2] = np.nan
    for part in (slice(0, 1), slice(1, 30), slice(30, 200)):
        model.partial_fit(place.put(X[part]))
    expected = np.nanvar(X, axis=0), np.sum(~np.isnan(X), axis=0)
    X[40, 3] = -np.inf
    for call in (model.partial_fit, model.fit, model.transform):
        with pytest.raises(ValueError, match="infinity at row 40, column 3"):
            call(place.put(X))
    assert_allclose(place.get(model.var_), expected[0], rtol=1e-9)
    assert_array_equal(model.n_samples_seen_, expected[1])


@pytest.mark.parametrize(("size", "message"), [(1e200, "overflow"), (1e-200, "underflow")])
def test_extreme_sizes_are_refused(size, message):
    with pytest.raises(ValueError, match=message):
        StandardScaler().fit(np.array([[0], [1], [10], [11]]) * size)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"a": [0, np.nan, 2], "b": [1.0, 1, 1]}),
        pd.DataFrame({"a": pd.array([0, None, 2], "Int64"), "b": [True] * 3}),
        pd.DataFrame({"a": np.array([0, pd.NA, 2], object), "b": [1, 1, 1]}),
        pl.DataFrame({"a": [0, None, 2], "b": [1.0, 1, 1]}),
    ],
)
def test_missing_cells_of_frames_pass_through(frame):
    library = type(frame).__module__.partition(".")[0]
    scaled = StandardScaler().set_output(transform=library).fit_transform(frame)
    assert list(scaled.columns) == ["a", "b"]
    assert_array_equal(scaled.to_numpy(), [[-1, 0], [np.nan, 0], [1, 0]])


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"a": [np.nan, 1], "b": [0, np.inf]}), "Column 'b' of X contains infinity at row 1"),
        (pl.DataFrame({"town": [None, "Ely"]}), "Column 'town' of X has 'Ely' at row 1; encode or drop"),
        (pl.LazyFrame({"a": [1, 2]}), "collect"),
    ],
)
def test_bad_frames_are_named(frame, message):
    with pytest.raises((ValueError, TypeError), match=message):
        StandardScaler().fit(frame)


def test_statistics_can_be_set_by_hand():
    model = StandardScaler()
    model.mean_, model.scale_ = [1, 2], [2, 4]
    assert_array_equal(model.transform([[3, 10]]), [[1, 2]])


def test_reordered_columns_are_not_returned_to_the_wrong_units():
    frame = pd.DataFrame({"a": [0.0, 2], "b": [10.0, 30]})
    model = StandardScaler().set_output(transform="pandas")
    scaled = model.fit_transform(frame)
    for sound in (scaled, scaled.add_prefix("z_"), scaled.to_numpy()):
        assert_allclose(model.inverse_transform(sound), frame)
    with pytest.raises(ValueError, match="same order"):
        model.inverse_transform(scaled[["b", "a"]])
