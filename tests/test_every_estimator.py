"""The promises that hold for every estimator."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from everything import PARAMETERS, fingerprint, make, result, sample, use
from numpy.testing import assert_allclose, assert_array_equal

import anyclust

pytestmark = pytest.mark.parametrize("name", PARAMETERS)
TAKE_NAN = ("KModes", "KPrototypes", "StandardScaler")


def frozen(X):
    X = X.copy()
    X.flags.writeable = False
    return X


FORMS = {
    "Fortran": np.asfortranarray,
    "every second row": lambda X: X.repeat(2, axis=0)[::2],
    "backwards": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": frozen,
    "big-endian": lambda X: X.astype(">f8"),
    "int64": lambda X: X.astype(np.int64),
    "uint8": lambda X: X.astype(np.uint8),
    "float16": lambda X: X.astype(np.float16),
    "list": np.ndarray.tolist,
    "pandas": lambda X: pd.DataFrame(X, columns=["a", "b", "c"]),
    "nullable": lambda X: pd.DataFrame(X).astype("Int64"),
    "Polars": lambda X: pl.DataFrame(X, schema=["a", "b", "c"]),
}


def test_any_form_of_the_data_gives_one_result(name):
    X, y = sample()
    expected = result(name, X, y)
    for title, form in FORMS.items():
        given = form(X.copy())
        assert_allclose(result(name, given, y), expected, atol=1e-4, err_msg=title)
        assert_array_equal(np.array(given, float), X)


def test_every_device_gives_one_result_and_a_pickle_that_needs_none(name, place):
    X, y = sample()
    X, expected = X.astype(np.float32), result(name, X, y)
    model = make(name).fit(place.put(X), y)
    assert_allclose(place.get(use(model, place.put(X))), expected, atol=1e-4)
    stored = pickle.dumps(model)
    assert b"array_api_strict" not in stored
    assert b"cupy" not in stored
    restored = pickle.loads(stored)
    for value in vars(restored).values():
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
    assert_allclose(use(restored, X.astype(float)), expected, atol=1e-4)


def test_bad_input_is_named_and_loses_nothing(name):
    X, y = sample()
    model = make(name).fit(X, y)
    expected, is_spoiled = use(model, X), np.arange(X.size).reshape(X.shape) == 22
    cases = [(X[:0], "0 sample"), (X[:, :0], "0 feature"), (X[:, 0], "2D array")]
    cases += [(np.where(is_spoiled, np.nan, X), "NaN at row 7, column 1")] * (name not in TAKE_NAN)
    cases += [(np.where(is_spoiled, np.inf, X), "infinity at row 7")] * (name != "KModes")
    for bad, message in cases:
        with pytest.raises(ValueError, match=message):
            model.fit(bad, y[: len(bad)])
    assert_array_equal(use(model, X), expected)


def test_threads_change_no_bit(name):
    X, y = sample(1800, 5)
    with anyclust.config(threads=1):
        expected = fingerprint(name, X, y)

    def fit(threads):
        with anyclust.config(threads=threads):
            return fingerprint(name, X, y)

    with ThreadPoolExecutor(4) as pool:
        assert all(found == expected for found in pool.map(fit, (1, 2, 3, 8)))


def test_little_memory_costs_only_time(name):
    X, y = sample(300)
    expected = result(name, X, y)
    with anyclust.config(memory=30_000):
        assert_allclose(result(name, X, y), expected, atol=1e-9)


def test_column_names_are_checked_after_any_batches(name):
    X, y = sample()
    frame, model = pd.DataFrame(X, columns=["a", "b", "c"]), make(name)
    model.fit(frame, y)
    if hasattr(model, "partial_fit"):
        with pytest.warns(UserWarning, match="does not have valid feature names"):
            model.partial_fit(X)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    if name != "SpectralClustering":  # It labels no later rows.
        with pytest.raises(ValueError, match=r"feature names|columns"):
            use(model, frame[["b", "a", "c"]])
