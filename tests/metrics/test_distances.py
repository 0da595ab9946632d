import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.metrics
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs
from scipy import sparse
from scipy.spatial.distance import cdist

from anyclust import KMedoids, metrics

METRICS = ["euclidean", "sqeuclidean", "cosine", "correlation", "cityblock", "chebyshev", "hamming", "canberra"]
TABLE = {"size": [0.0, 5.0, None, 10.0], "kind": ["a", "b", "a", None], "constant": [1, 1, 1, 1]}
GOWER = [[0, 1.5 / 3, 0, 2 / 3], [1.5 / 3, 0, 1 / 2, 1.5 / 3], [0, 1 / 2, 0, 1 / 2], [2 / 3, 1.5 / 3, 1 / 2, 0]]


@pytest.mark.parametrize("metric", METRICS)
def test_distances_are_scipys_far_from_the_origin_in_float32(place, metric):
    X = (1000 + np.random.default_rng(0).integers(0, 64, (40, 7)) / 16).astype(np.float32)
    found = place.get(metrics.pairwise_distances(place.put(X), place.put(X[:9]), metric))
    assert found.dtype == np.float32
    assert_allclose(found, cdist(X.astype(float), X[:9].astype(float), metric), rtol=1e-6, atol=1e-15)


def test_metrics_of_flags_take_any_number_but_0_for_true():
    X = np.random.default_rng(0).integers(0, 4, (9, 12))
    assert_allclose(metrics.pairwise_distances(X, metric="dice"), cdist(X > 0, X > 0, "dice"))


def test_haversine_minkowski_and_functions():
    X = np.random.default_rng(0).uniform(-1.5, 1.5, (30, 2))
    assert_allclose(metrics.pairwise_distances(X, metric="haversine"), sklearn.metrics.pairwise.haversine_distances(X))
    for p in (1, 2, 3, np.inf):
        assert_allclose(metrics.pairwise_distances(X, metric="minkowski", p=p), cdist(X, X, "minkowski", p=p))
    assert_allclose(metrics.pairwise_distances(X, metric=lambda a, b: abs(a - b).sum()), cdist(X, X, "cityblock"))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_gower_and_hamming_read_mixed_frames(frame):
    X = frame(TABLE)
    assert_allclose(metrics.pairwise_distances(X, metric="gower"), GOWER)
    assert_allclose(metrics.pairwise_distances(X[:2], X[2:], metric="gower"), np.array(GOWER)[:2, 2:])
    assert_allclose(metrics.pairwise_distances(X, X[:1], metric="hamming")[:, 0], [0, 2 / 3, 1 / 3, 2 / 3])


def test_gower_on_every_device(place):
    X = place.put(np.array([[0, 0, 1], [5, 1, 1], [np.nan, 0, 1], [10, 2, 1]], np.float32))
    assert_allclose(place.get(metrics.pairwise_distances(X, metric="gower", categorical=[1])), GOWER, rtol=1e-6)


def test_gower_does_not_depend_on_units():
    assert_allclose(metrics.pairwise_distances([[1e308], [-1e308], [0]], metric="gower")[0], [0, 1, 0.5])
    model = KMedoids(1, "gower").fit([[1e-3, "a"]])
    assert model.transform([[2e-3, "a"], [1e-3, "a"], [None, "b"]]).tolist() == [[0.5], [0], [1]]


def test_hamming_takes_missing_numbers_on_either_side(place):
    whole, holed = place.put(np.float32([[1, 2], [1, 3]])), place.put(np.float32([[1, np.nan], [0, np.nan]]))
    assert place.get(metrics.pairwise_distances(whole, holed, "hamming")).tolist() == [[0.5, 1], [0.5, 1]]
    assert place.get(metrics.pairwise_distances(holed, metric="hamming")).tolist() == [[0, 0.5], [0.5, 0]]


def test_hamming_tells_huge_integers_apart():
    assert metrics.pairwise_distances(np.array([[2**60], [2**60 + 1]]), metric="hamming")[0, 1] == 1


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "cityblock"])
def test_sparse_rows(metric):
    rng = np.random.default_rng(0)
    dense = (rng.random((40, 300)) * (rng.random((40, 300)) < 0.02)).astype(np.float32)
    dense[:20, 0], dense[1], labels = 20_000, dense[0], np.arange(40) % 3
    X, expected = sparse.coo_matrix(dense), cdist(dense, dense, metric)
    found = metrics.pairwise_distances(X, metric=metric)
    assert found.dtype == np.float32
    assert_allclose(found, expected, rtol=1e-5, atol=1e-15)
    assert_allclose(metrics.pairwise_distances(dense[:3].tolist(), X, metric), expected[:3], atol=1e-15)
    silhouettes = metrics.silhouette_samples(dense, labels, metric=metric)
    assert_allclose(metrics.silhouette_samples(X, labels, metric=metric), silhouettes, atol=1e-6)


def test_very_wide_sparse_rows_stay_sparse():
    X = sparse.csr_array((np.ones(1000), (range(1000), np.arange(1000) % 2)), (1000, 1_000_000))[:300]
    tracemalloc.start()
    score, peak = metrics.silhouette_score(X, np.arange(300) % 2), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (score, peak < 1e8) == (1, True)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[1, 0], [0, 0], [1, 1]], {"metric": "cosine"}, "no length at row 1"),
        ([[1, 0], [0.1, 0.1]], {"metric": "correlation"}, "constant along row 1"),
        ([[0, 0], [48.9, 2.4]], {"metric": "haversine"}, "row 1.*radians"),
        ([[0.0]], {"Y": [[1.0], [np.nan]]}, "Y contains NaN at row 1, column 0"),
        ([[0.0]], {"Y": [[1.0, 2.0]]}, "1 columns.*2"),
        ([[0.0], [1e200]], {}, "overflow"),
        (np.float32([[0], [1e20]]), {"metric": "sqeuclidean"}, "overflow float32"),
        ([[0.0], [1e-200]], {}, "underflow"),
        ([[np.nan], [1.0]], {"metric": "gower"}, "no value at row 0"),
        ([[1, 0.5], [0.5, 1]], {"metric": "precomputed"}, "diagonal"),
        ([[0, 1], [2, 0]], {"metric": "precomputed"}, "not symmetric"),
        ([[0, 1]], {"metric": "precomputed"}, "square"),
        (sparse.eye_array(30) * np.nan, {}, "NaN at row 0, column 0"),
        (sparse.eye_array(30) * 1e200, {}, "overflow"),
        (sparse.eye_array(30, k=1), {"metric": "cosine"}, "no length at row 29"),
        (sparse.eye_array(30), {"Y": [[1.0]]}, "30 columns.*1"),
        (pd.DataFrame({"a": [1], "b": [2]}), {"Y": pl.DataFrame({"b": [2], "a": [1]})}, "another order"),
        ([[0.0]], {"metric": "nearest"}, "metric must be one of"),
    ],
)
def test_bad_input_names_its_cause(X, options, message):
    with pytest.raises(ValueError, match=message):
        metrics.pairwise_distances(X, **options)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "precomputed"])
def test_silhouettes_are_scikit_learns(place, metric):
    X, labels = blobs(150, 4, 5, spread=1.0, dtype=np.float64)
    labels[0] = 77
    X = cdist(X, X) if metric == "precomputed" else X
    expected = sklearn.metrics.silhouette_samples(X, labels, metric=metric)
    found = place.get(metrics.silhouette_samples(place.put(X), place.put(labels), metric=metric))
    assert_allclose(found, expected, atol=1e-9)
    assert metrics.silhouette_score(place.put(X), labels.astype(str), metric=metric) == pytest.approx(expected.mean())


@pytest.mark.parametrize("scale", [1, 1e20, 1e-25])
def test_silhouettes_are_right_in_float32(place, scale):
    X, labels = blobs(100, 3, 3, spread=0.1, dtype=np.float64)
    X = ((X + 20_000) * scale).astype(np.float32)
    expected = sklearn.metrics.silhouette_samples(cdist(X, X), labels, metric="precomputed")
    assert_allclose(place.get(metrics.silhouette_samples(place.put(X), labels)), expected, atol=1e-6)


def test_silhouettes_of_tiny_float32_rows_beside_an_ordinary_one():
    X = np.float32([[0], [1e-25], [5e-25], [1]])
    assert_allclose(metrics.silhouette_samples(X, [0, 0, 1, 2]), [0.8, 0.75, 0, 0], rtol=1e-6)


def test_a_matrix_from_a_float32_product_has_a_diagonal_that_is_nearly_zero(place):
    X = np.array([[0], [1], [5]])
    noisy = place.put(cdist(X, X) + 2e-3 * np.eye(3))
    found = place.get(metrics.silhouette_samples(noisy, [0, 0, 1], metric="precomputed"))
    assert_allclose(found, [0.8, 0.75, 0], rtol=1e-6)


def test_silhouette_edge_cases():
    assert_array_equal(metrics.silhouette_samples(np.zeros((4, 1)), [0, 0, 1, 1]), 0)
    X, labels = blobs(400, 2, 40, spread=0.01, dtype=np.float64)
    rows = np.random.default_rng(3).choice(400, 30, replace=False)
    expected = sklearn.metrics.silhouette_score(X[rows], labels[rows])
    assert metrics.silhouette_score(X, labels, sample_size=30, random_state=3) == pytest.approx(expected)
    for wrong, message in [([0] * 400, "Number of labels is 1"), (range(400), "is 400"), ([0, 1], "2 labels")]:
        with pytest.raises(ValueError, match=message):
            metrics.silhouette_score(X, list(wrong))


def test_the_silhouette_holds_no_table_of_rows_by_clusters():
    X = np.random.default_rng(0).random((4000, 2))
    metrics.silhouette_score(X[:9], np.arange(9) // 2)
    tracemalloc.start()
    metrics.silhouette_score(X, np.arange(4000) // 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6


def test_a_sparse_matrix_of_distances_must_leave_out_only_true_zeros():
    X, labels = np.array([[0.0], [1], [1], [7], [9], [9]]), [0, 0, 0, 1, 1, 1]
    distances = cdist(X, X)
    found = metrics.silhouette_samples(sparse.csr_array(distances), labels, metric="precomputed")
    assert_allclose(found, metrics.silhouette_samples(X, labels))
    with pytest.raises(ValueError, match="no distance from row 3 to row 0"):
        metrics.silhouette_samples(sparse.csr_array(distances * (distances < 3)), labels, metric="precomputed")


def test_mahalanobis_takes_the_covariance_or_its_inverse():
    X = np.random.default_rng(0).random((9, 3))
    for params in ({"V": np.cov(X.T)}, {"VI": np.linalg.inv(np.cov(X.T))}):
        assert_allclose(
            metrics.pairwise_distances(X, metric="mahalanobis", **params),
            cdist(X, X, "mahalanobis", VI=np.linalg.inv(np.cov(X.T))),
        )


def test_other_spellings_of_metrics():
    X = [[0, 0], [3, 4]]
    assert metrics.pairwise_distances(X, squared=True)[0, 1] == 25
    for name, distance in {"euclid": 5, "chebychev": 4, "matching": 1}.items():
        assert metrics.pairwise_distances(X, metric=name)[0, 1] == distance
