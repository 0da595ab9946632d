import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

import anyclust
from anyclust import KMedoids, metrics

X = np.random.default_rng(0).standard_normal((300, 5)).astype(np.float32)
DISTANCES = cdist(X, X)


def assert_no_swap_gains(distances, medoids, inertia, weights=None):
    weights = np.ones(len(distances)) if weights is None else weights
    assert inertia == pytest.approx(weights @ distances[:, medoids].min(axis=1), rel=1e-9)
    for place in range(len(medoids)):
        others = distances[:, np.delete(medoids, place)].min(axis=1, initial=np.inf)
        assert (weights @ np.minimum(distances[:, weights > 0], others[:, None])).min() >= inertia * (1 - 1e-8)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("metric", ["euclidean", "precomputed", "gower"])
def test_conforms_to_scikit_learn(metric):
    excused = {"check_sample_weight_equivalence_on_dense_data": "Shuffling changes which rows a seed draws."}
    if metric == "precomputed":
        excused["check_clustering"] = excused["check_estimators_nan_inf"] = "It passes coordinates, not distances."
    check_estimator(KMedoids(3, metric), expected_failed_checks=excused)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@pytest.mark.parametrize("sample_size", [None, 60])
def test_every_place_agrees(place, metric, sample_size):
    data = DISTANCES.astype(np.float32) if metric == "precomputed" else X
    model = KMedoids(6, metric, sample_size=sample_size, random_state=0)
    expected = model.fit(data).medoid_indices_
    assert_array_equal(place.get(model.fit(place.put(data)).medoid_indices_), expected)
    labels = DISTANCES[:, expected].argmin(axis=1)
    assert_array_equal(place.get(model.labels_), labels)
    assert_array_equal(place.get(model.predict(place.put(data[:9]))), labels[:9])
    assert_allclose(place.get(model.transform(place.put(data[:9]))), DISTANCES[:9, expected], rtol=1e-6)
    assert model.inertia_ == pytest.approx(DISTANCES[:, expected].min(axis=1).sum()) == -model.score(data)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(data), labels)
    if metric == "euclidean":
        assert_array_equal(place.get(model.cluster_centers_), X[expected])


@pytest.mark.parametrize("init", ["k-medoids++", "random", "heuristic", "build", [3, 1, 4, 5, 9], X[:5] + 0.1])
def test_no_swap_is_left_and_rows_without_weight_are_no_medoids(init):
    weights = np.where(np.arange(len(X)) < 10, 1, np.random.default_rng(0).integers(0, 3, len(X)))
    model = KMedoids(5, init=init, random_state=0).fit(X, sample_weight=weights)
    assert_no_swap_gains(DISTANCES, model.medoid_indices_, model.inertia_, weights)
    assert weights[model.medoid_indices_].all()


@pytest.mark.parametrize("k", [1, 2, 40])
@pytest.mark.parametrize("metric", ["cosine", "cityblock", "canberra"])
def test_other_metrics(metric, k):
    model = KMedoids(k, metric, random_state=0).fit(X)
    assert_no_swap_gains(cdist(X, X, metric), model.medoid_indices_, model.inertia_)
    assert_array_equal(model.predict(X), model.labels_)


def test_the_deterministic_starts():
    assert_array_equal(KMedoids(3, init="heuristic", max_iter=0).fit(X).medoid_indices_, DISTANCES.sum(0).argsort()[:3])
    first, second = KMedoids(2, init="build", max_iter=0).fit(X).medoid_indices_
    assert (first, second) == (DISTANCES.sum(0).argmin(), np.minimum(DISTANCES, DISTANCES[first]).sum(1).argmin())


@pytest.mark.parametrize("metric", ["gower", "hamming"])
def test_tables(metric):
    table = pd.DataFrame({"c": np.array(["a", "b", None])[X[:, :3].argmax(axis=1)], "x": X[:, 3].round(1)})
    model = KMedoids(4, metric, random_state=0).fit(table)
    assert_no_swap_gains(metrics.pairwise_distances(table, metric=metric), model.medoid_indices_, model.inertia_)
    assert model.cluster_centers_.equals(table.iloc[model.medoid_indices_].reset_index(drop=True))
    assert_array_equal(model.predict(table), model.labels_)
    assert KMedoids(4, metric, init=model.cluster_centers_).fit(table).inertia_ == model.inertia_
    assert model.predict(model.cluster_centers_.assign(c="new")).shape == (4,)


def test_layouts_and_settings_change_nothing():
    expected = KMedoids(6, random_state=0).fit(X).medoid_indices_
    for data in (np.asfortranarray(X), np.repeat(X, 2, axis=0)[::2], X.astype(">f8"), X.tolist()):
        with anyclust.config(threads=1, memory=1000):
            assert_array_equal(KMedoids(6, random_state=0).fit(data).medoid_indices_, expected)
    assert_array_equal(KMedoids(6, "precomputed", random_state=0).fit(DISTANCES.T).medoid_indices_, expected)


def test_no_matrix_of_all_pairs_is_held():
    data = blobs(4000, 2, 5)[0]
    with anyclust.config(memory=1_000_000):
        model = KMedoids(5, random_state=0).fit(data)  # so that compiling is not counted
        tracemalloc.start()
        model.fit(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 4000 * 8 / 5


def test_samples_keep_a_rare_group():
    data, truth = blobs(30_000, 2, 4, spread=0.05, dtype=np.float64)
    data[:5], truth[:5] = data[:5] + 1e4, 4
    model = KMedoids(5, sample_size=200, random_state=0).fit(data)
    assert adjusted_rand_score(truth, model.labels_) == 1


def test_distances_are_not_taken_for_coordinates_silently():
    with pytest.warns(UserWarning, match="precomputed"):
        KMedoids(2).fit(DISTANCES[:9, :9])


def test_very_many_rows_are_never_sampled_silently():
    with pytest.raises(UserWarning, match="sample_size"):
        KMedoids().fit(np.zeros((100_001, 1)))


@pytest.mark.parametrize("init", ["k-medoids++", "random", "heuristic", "build"])
def test_too_few_distinct_rows(init):
    with pytest.warns(ConvergenceWarning, match="too few distinct rows"):
        model = KMedoids(5, init=init, random_state=0).fit([[0], [0.1], [0.7]] * 10)
    assert (model.inertia_, len(set(model.medoid_indices_))) == (0, 5)


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"n_clusters": 5}, X[:3], "n_samples=3"),
        ({"init": [0, 0]}, X, "2 different row numbers"),
        ({"init": 3}, X, "2 different row numbers"),
        ({"init": [0, 300]}, X, "has 300 rows"),
        ({"init": X[:2, :3]}, X, "init has shape"),
        ({"init": "build", "sample_size": 50}, X, "every pair"),
        ({"sample_size": 1}, X, "sample_size must be at least 2"),
        ({"metric": "precomputed"}, np.abs(X), "square"),
        ({}, [[0], [1], [np.nan]], "NaN at row 2, column 0"),
        ({}, [[0], [1e200], [1e201]], "overflow"),
    ],
)
def test_bad_input(options, data, message):
    model = KMedoids(**{"n_clusters": 2} | options)
    with pytest.raises(ValueError, match=message):
        model.fit(data)
    assert not hasattr(model, "cluster_centers_")
