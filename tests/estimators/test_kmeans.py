import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs, squared_distances
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from anyclust import KMeans, functional

X, GROUPS = blobs(200, 3, 4)
SHUFFLED = "The check shuffles the rows, so the same seed draws other starting centres."


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [KMeans(), KMeans(2, init="random", n_init=2, empty="drop")],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": SHUFFLED for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_every_parameter_of_scikit_learns_is_taken_and_the_function_has_the_same_defaults():
    ours = KMeans().get_params()
    assert set(sklearn.cluster.KMeans().get_params()) <= set(ours)
    for name, parameter in inspect.signature(functional.kmeans).parameters.items():
        assert name in ("X", "sample_weight", "resume") or parameter.default == ours[name]


def test_methods_agree_with_each_other(place):
    model, weights = KMeans(4, random_state=0), np.arange(200.0)
    distances = place.get(model.fit_transform(place.put(X), sample_weight=weights))
    assert_allclose(distances, np.sqrt(squared_distances(X, place.get(model.cluster_centers_))), rtol=1e-6)
    assert_array_equal(distances.argmin(axis=1), place.get(model.fit_predict(place.put(X), sample_weight=weights)))
    assert model.score(place.put(X), sample_weight=weights) == pytest.approx(-model.inertia_)
    assert list(model.get_feature_names_out()) == [f"kmeans{j}" for j in range(4)]


def test_cosine_distances_are_one_minus_the_cosine(place):
    model = KMeans(4, metric="cosine", random_state=0).fit(place.put(X))
    expected = 1 - X / np.linalg.norm(X, axis=1, keepdims=True) @ place.get(model.cluster_centers_).T
    assert_allclose(place.get(model.transform(place.put(X * 7))), expected, atol=1e-6)
    assert model.score(place.put(X)) == pytest.approx(-model.inertia_)


def test_predict_takes_any_array_wherever_the_model_was_fitted(place):
    here, there = KMeans(4, random_state=0).fit(X), KMeans(4, random_state=0).fit(place.put(X))
    assert_array_equal(place.get(here.predict(place.put(X))), here.labels_)
    assert_array_equal(there.predict(X.tolist()), here.labels_)


def test_a_pickle_opens_without_the_array_library(place, tmp_path, run_python):
    model = KMeans(4, init=place.put(X[:4])).fit(place.put(X))
    (tmp_path / "model").write_bytes(pickle.dumps((model, X)))
    script = (
        "import pickle, sys; sys.modules['cupy'] = sys.modules['array_api_strict'] = None;"
        "model, X = pickle.load(open('model', 'rb')); print(model.predict(X).tolist())"
    )
    assert run_python("-c", script).strip() == str(place.get(model.labels_).tolist())


def test_pipelines_searches_and_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        weighted = KMeans(1).set_fit_request(sample_weight=True)
        make_pipeline(weighted).fit(X, sample_weight=GROUPS == 0)
    assert_allclose(weighted.cluster_centers_[0], X[GROUPS == 0].mean(axis=0), atol=1e-6)
    assert GridSearchCV(KMeans(random_state=0), {"n_clusters": [1, 4]}).fit(X).best_params_ == {"n_clusters": 4}


@pytest.mark.parametrize("library", [pd, pl])
def test_frames(library):
    columns = {"a": X[:, 0], "b": X[:, 1], "flag": GROUPS > 1, "count": GROUPS * 3}
    frame, array = library.DataFrame(columns), np.column_stack(list(columns.values()))
    model = KMeans(4, random_state=0).set_output(transform=library.__name__).fit(frame)
    assert_array_equal(model.cluster_centers_, KMeans(4, random_state=0).fit(array).cluster_centers_)
    assert list(model.feature_names_in_) == list(columns)
    assert isinstance(model.predict(frame), np.ndarray)
    assert list(model.transform(frame).columns) == list(model.get_feature_names_out())
    assert KMeans(2).fit(frame[["a", "flag"]]).cluster_centers_.dtype == np.float32
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a", "flag", "count"]])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"a": [1, 2], "town": ["Ayr", "Ely"]}), "Column 'town' of X has 'Ayr' at row 0"),
        (pl.DataFrame({"a": [1, 2], "town": ["Ayr", "Ely"]}), "Column 'town' of X has 'Ayr' at row 0"),
        (pd.DataFrame({"age": pd.array([1, None], "Int64")}), "Column 'age' of X contains NaN at row 1"),
        (pd.DataFrame({"ok": pd.array([True, None], "boolean")}), "Column 'ok' of X contains NaN at row 1"),
        (pl.DataFrame({"age": [1, None]}), "Column 'age' of X contains NaN at row 1"),
        (pd.DataFrame({"day": pd.to_datetime(["2020-01-01"] * 2)}), "Column 'day' of X has dtype"),
        ([[1, 2], [3]], "same number of values"),
        ([[1, 2], [3, "x"]], "'x' at row 1, column 1"),
        ([[1, None], [3, 4]], "NaN at row 0, column 1"),
        (np.ma.masked_equal([[1, 2], [-9, 4]], -9), "masked value at row 1, column 0"),
        (np.ones((2, 2), complex), "Complex"),
        (np.zeros((2, 2), "datetime64[s]"), "dtype datetime64"),
    ],
)
def test_data_that_is_not_numbers(data, message):
    with pytest.raises((ValueError, TypeError), match=message):
        KMeans(1).fit(data)


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "n_clusters": [0, 2.0, "3", True, None],
        "init": ["kmeans", np.ones((3, 3)), np.ones((8, 2)), np.full((8, 3), np.nan), None],
        "n_init": [0, "many"],
        "max_iter": [0, 1.5],
        "tol": [-1, np.nan, "0"],
        "random_state": [-1, "seed"],
        "metric": ["manhattan"],
        "empty": ["keep"],
        "refine": ["yes", 2],
        "callback": [3],
        "device": ["gpu", "cuda:x", 0],
        "algorithm": ["full"],
        "verbose": [-1],
        "copy_x": ["no"],
    }.items(),
)
def test_a_bad_parameter_is_named(name, values):
    for value in values:
        with pytest.raises(ValueError, match=name):
            KMeans(**{name: value}).fit(X)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1], "shape"),
        ([1, -1, 1], "negative at row 1"),
        ([0, 0, 0], "zero"),
        ([1, 1, np.inf], "infinity at row 2"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        KMeans(1).fit(X[:3], sample_weight=weights)


def test_use_before_fitting_or_with_other_columns():
    with pytest.raises(NotFittedError):
        KMeans().predict(X)
    with pytest.raises(ValueError, match="2 features"):
        KMeans(2).fit(X).predict(X[:, :2])


def test_a_result_too_big_for_the_machine_is_refused():
    model = KMeans(4).fit(X)
    with pytest.raises(MemoryError, match="fewer rows"):
        model.transform(np.broadcast_to(X[0], (10**13, 3)))


@pytest.mark.parametrize("make", [int, np.random.RandomState, np.random.default_rng])
def test_a_seed_repeats_and_numpys_global_state_is_left_alone(make):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    first, second = (KMeans(9, random_state=make(5)).fit(X).cluster_centers_ for _ in range(2))
    KMeans(9).fit(X)
    assert_array_equal(first, second)
    assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


def test_column_names_belong_to_the_last_fit_that_succeeded():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = KMeans(2).fit(frame)
    with pytest.raises(ValueError, match="Column 'z' of X contains NaN at row 0"):
        model.fit(frame.assign(z=np.nan))
    with pytest.warns(UserWarning, match="feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X), "feature_names_in_")
