import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances
from sklearn.utils.estimator_checks import check_estimator

from anyclust import DBSCAN, HDBSCAN, SpectralClustering, load, save


def blobs(n=150, d=2):
    rng = np.random.default_rng([n, d])
    return rng.normal(size=(n, d)) * rng.choice([0.3, 1], (n, 1)) + rng.normal(0, 4, (4, d))[rng.integers(4, size=n)]


def same_partition(one, other):
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))


def assert_is_dbscan(labels, cores, distances, eps, least, weights=None):
    is_near = distances <= eps
    expected = np.flatnonzero(is_near @ (np.ones(len(labels)) if weights is None else weights) >= least)
    assert np.array_equal(cores, expected)
    assert same_partition(labels[cores], connected_components(is_near[cores][:, cores])[1])
    nearest = distances[:, cores].min(axis=1)
    assert np.array_equal(labels >= 0, nearest <= eps)
    has_own = ((distances[:, cores] == nearest[:, None]) & (labels[:, None] == labels[cores])).any(axis=1)
    assert has_own[labels >= 0].all()


def stored(distances, is_kept):
    return sparse.csr_array((distances[is_kept], np.nonzero(is_kept)), distances.shape)


@pytest.mark.parametrize(
    ("metric", "eps"), [("euclidean", 0.7), ("cityblock", 1), ("cosine", 0.002), ("precomputed", 0.7)]
)
def test_equals_brute_force(place, metric, eps):
    X, weights = blobs(d=3).astype(np.float32), np.random.default_rng(0).integers(0, 4, 150)
    distances = cdist(X, X, metric.replace("precomputed", "euclidean"))
    given = place.put(distances.astype(np.float32) if metric == "precomputed" else X)
    model = DBSCAN(eps, min_samples=6, metric=metric)
    labels, cores = place.get(model.fit_predict(given, sample_weight=weights)), place.get(model.core_sample_indices_)
    assert_is_dbscan(labels, cores, distances, eps, 6, weights)
    assert model.n_clusters_ > 1
    assert np.array_equal(place.get(model.components_), place.get(given)[cores])
    assert np.array_equal(place.get(model.predict(given)), labels)


@pytest.mark.parametrize(("d", "eps"), [(1, 0.004), (2, 0.12), (2, 1.0), (30, 3.0)])
def test_many_rows(d, eps):
    X = blobs(2200, d)
    model = DBSCAN(eps, min_samples=3).fit(X)
    assert len(model.core_sample_indices_) > 1024
    assert_is_dbscan(model.labels_, model.core_sample_indices_, cdist(X, X), eps, 3)


def test_haversine_crosses_the_date_line():
    X = np.radians(blobs() + np.array([50, 180]))
    X[:, 1] = (X[:, 1] + np.pi) % (2 * np.pi) - np.pi
    model = DBSCAN(0.01, metric="haversine").fit(X)
    assert_is_dbscan(model.labels_, model.core_sample_indices_, haversine_distances(X), 0.01, 5)
    assert np.array_equal(model.components_, X[model.core_sample_indices_])


def test_rounding_does_not_part_rows_at_exactly_eps():
    equator = np.radians(np.column_stack([np.zeros(360), np.arange(-180, 180)]))
    assert not DBSCAN(np.radians(1), min_samples=3, metric="haversine").fit_predict(equator).any()
    pairs = np.arange(1, 40)[:, None] * (np.eye(39, 40) + np.eye(39, 40, 1))
    assert not DBSCAN(0.5, min_samples=2, metric="cosine").fit_predict(pairs).any()
    distances = np.float32([[0, 0.3, 1], [0.3, 0, 1], [1, 1, 0]])
    for given in (distances, sparse.csr_array(distances)):
        model = DBSCAN(0.3, min_samples=2, metric="precomputed").fit(given)
        assert model.labels_.tolist() == model.predict(given).tolist() == [0, 0, -1]


def test_order_of_rows_does_not_matter():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 20, (300, 2))
    model = DBSCAN(1, min_samples=5).fit(X)
    assert_is_dbscan(model.labels_, model.core_sample_indices_, cdist(X, X), 1, 5)
    for order in (rng.permutation(300) for _ in range(10)):
        assert np.array_equal(DBSCAN(1, min_samples=5).fit_predict(X[order]), model.labels_[order])


def test_memory_does_not_grow_with_eps():
    X = np.random.default_rng(0).random((8000, 2))
    DBSCAN(2).fit(X)
    tracemalloc.start()
    labels = DBSCAN(2).fit_predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not labels.any()
    assert peak < 8e6


def test_weights_add_up_despite_rounding():
    assert not DBSCAN(min_samples=1).fit_predict(np.zeros((10, 1)), sample_weight=np.full(10, 0.1)).any()


def test_new_rows_and_no_cores():
    model = DBSCAN(1, min_samples=2).fit([[0], [1], [3], [4]])
    assert model.predict([[-1], [-1.001], [1.9], [2.1], [2]]).tolist() == [0, -1, 0, 1, 0]
    model = DBSCAN().fit([[1.0, 2.0]])
    assert (model.labels_.tolist(), model.predict([[1, 2]]).tolist(), model.components_.shape) == ([-1], [-1], (0, 2))


@pytest.mark.parametrize("form", ["sparse", "upper", "infinite", "frame"])
def test_distances_that_are_left_out(form):
    X = np.repeat(blobs(80), [3] * 10 + [1] * 70, axis=0)  # Stored zeros are neighbours.
    distances = cdist(X, X)
    graph = stored(distances, np.triu(distances < 1, 1) if form == "upper" else distances < 1)
    given = np.where(distances < 1, distances, np.inf) if form in ("infinite", "frame") else graph
    given = pd.DataFrame(given) if form == "frame" else given
    model = DBSCAN(0.6, metric="precomputed").fit(given)
    assert_is_dbscan(model.labels_, model.core_sample_indices_, distances, 0.6, 5)
    assert model.components_.shape == (len(model.core_sample_indices_), 100)
    assert np.array_equal(model.predict(distances[:40]), model.labels_[:40])
    assert np.array_equal(model.predict(stored(distances, distances < 1)[:40]), model.labels_[:40])
    assert (DBSCAN(0.6, min_samples=99, metric="precomputed").fit_predict(given) == -1).all()


def test_minkowski_and_mixed_tables():
    X = blobs()
    model = DBSCAN(metric="minkowski", p=3).fit(X)
    assert_is_dbscan(model.labels_, model.core_sample_indices_, cdist(X, X, "minkowski", p=3), 0.5, 5)
    table = pd.DataFrame({"kind": list("aaabbb"), "size": [1, 2, None, 9, 10, 10]})
    assert DBSCAN(0.2, min_samples=2, metric="gower").fit_predict(table).tolist() == [0, 0, 0, 1, 1, 1]


ESTIMATORS = [DBSCAN(), HDBSCAN(), SpectralClustering(4, affinity="nearest_neighbors", n_neighbors=30, random_state=0)]


@pytest.mark.parametrize("model", ESTIMATORS, ids=lambda model: type(model).__name__)
class TestEveryEstimator:
    def test_any_ordinary_array(self, model):
        X = np.round(blobs() * 16) / 16
        expected, frozen = model.fit_predict(X), X.copy()
        frozen.flags.writeable = False
        forms = [np.asfortranarray(X), X[::-1].copy()[::-1], frozen, X.astype(">f2"), X.tolist()]
        for form in [*forms, pd.DataFrame(X, columns=["a", "b"]), (X + 20000).astype(np.float32)]:
            assert np.array_equal(model.fit_predict(form), expected)

    @pytest.mark.parametrize(
        ("value", "words"), [(np.nan, "NaN at row 7, column 1"), (np.inf, "row 7"), (1e200, "overflow")]
    )
    def test_bad_values_change_nothing(self, model, value, words):
        X = blobs(d=3)
        labels, X[7, 1] = model.fit_predict(blobs()), value
        with pytest.raises(ValueError, match=words):
            model.fit(X)
        assert model.labels_ is labels
        assert model.n_features_in_ == 2

    def test_saving(self, model, tmp_path):
        save(model.fit(blobs()), tmp_path / "model")
        for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
            if hasattr(model, "predict"):
                assert np.array_equal(copy.predict(blobs() + 0.1), model.predict(blobs() + 0.1))
            else:
                assert (copy.affinity_matrix_ != model.affinity_matrix_).nnz == 0

    def test_sparse_rows_are_refused(self, model):
        with pytest.raises(TypeError, match="sparse"):
            model.fit(sparse.csr_array(blobs()))


@pytest.mark.parametrize(
    ("options", "X", "words"),
    [
        ({"eps": 0}, np.eye(3), "eps"),
        ({"min_samples": 0.5}, np.eye(3), "min_samples"),
        ({"algorithm": "quick"}, np.eye(3), "algorithm"),
        ({"metric": "precomputed"}, np.eye(3), "diagonal"),
        ({"metric": "precomputed"}, [[0, np.inf], [1, 0]], "symmetric"),
        ({"metric": "precomputed"}, [[0, -np.inf], [np.inf, 0]], "Negative"),
        ({"metric": "precomputed"}, sparse.csr_array([[0, 1], [-1, 0]]), "row 1, column 0"),
        ({"metric": "precomputed"}, sparse.csr_array([[0, np.nan], [1, 0]]), "NaN at row 0, column 1"),
        ({"metric": "precomputed"}, sparse.csr_array((2, 3)), "square"),
    ],
)
def test_bad_input(options, X, words):
    with pytest.raises(ValueError, match=words):
        DBSCAN(**options).fit(X)


@pytest.mark.parametrize("model", [DBSCAN(), HDBSCAN(), SpectralClustering(3)], ids=lambda model: type(model).__name__)
def test_scikit_learn_conventions(model):
    check_estimator(model, on_skip=None)
