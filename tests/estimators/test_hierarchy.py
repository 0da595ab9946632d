import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.cluster.hierarchy as scipy_hierarchy
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import check_estimator

import anyclust
from anyclust import AgglomerativeClustering, cut_tree, linkage, metrics
from anyclust.algorithms.hierarchy import centroids
from anyclust.host.merging import METHODS


@pytest.fixture(params=["matrix", "searches"])
def way(request):
    """Too little memory for even a small matrix sends four of the methods to their searches."""
    with anyclust.config(memory=None if request.param == "matrix" else 5000):
        yield


def assert_same_tree(found, expected):
    assert_array_equal(found[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_allclose(found[:, 2], expected[:, 2], rtol=1e-9)


def assert_every_merge_is_closest(X, tree, method):
    """Replay the tree, measuring all clusters from their definitions at each step."""
    distances = cdist(X, X)
    clusters = {row: np.eye(len(X))[row] for row in range(len(X))}  # each one's weights on the rows, summing to 1

    def between(a, b):
        if method in ("single", "complete"):
            return (np.min if method == "single" else np.max)(distances[np.ix_(a > 0, b > 0)])
        if method in ("average", "weighted"):
            return a @ distances @ b
        factor = 2 / (1 / np.count_nonzero(a) + 1 / np.count_nonzero(b)) if method == "ward" else 1
        return np.sqrt(factor) * np.linalg.norm((a - b) @ X)

    for step, (left, right, height, size) in enumerate(tree):
        least = min(between(clusters[i], clusters[j]) for i in clusters for j in clusters if i < j)
        a, b = clusters.pop(left), clusters.pop(right)
        assert_allclose([between(a, b), least], height, atol=1e-7)
        clusters[len(X) + step] = (a + b) / 2 if method in ("weighted", "median") else (a + b > 0) / size


@pytest.mark.parametrize("method", METHODS)
def test_trees_are_scipys_on_every_device(place, method):
    X = (20_000 + np.random.default_rng(0).normal(size=(45, 3))).astype(np.float32)
    with anyclust.config(memory=8000):
        found = place.get(linkage(place.put(X), method))
    assert_allclose(found, scipy_hierarchy.linkage(X, method), rtol=1e-9 if place.space.has_float64 else 1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("n", "d"), [(2, 1), (2100, 2), (300, 30)])
def test_trees_are_scipys_at_any_offset(way, method, n, d):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, d)) + 1e6 * rng.integers(-1, 2, (n, 1))
    assert_same_tree(linkage(X, method), scipy_hierarchy.linkage(X, method))


@pytest.mark.parametrize("method", METHODS)
def test_condensed_and_square_distances_are_left_as_they_were(method):
    distances = pdist(np.random.default_rng(0).random((60, 4)))
    square, expected = squareform(distances), scipy_hierarchy.linkage(distances, method)
    distances.flags.writeable = square.flags.writeable = False
    assert_same_tree(linkage(distances, method), expected)
    assert_same_tree(linkage(square, method, "precomputed"), expected)


@pytest.mark.parametrize(
    "metric", ["cosine", "correlation", "cityblock", "sqeuclidean", "canberra", "haversine", "gower"]
)
def test_other_metrics(way, metric):
    X = np.random.default_rng(0).random((50, 2 if metric == "haversine" else 5))
    distances = squareform(metrics.pairwise_distances(X, metric=metric), checks=False)
    for method in ("single", "average"):
        assert_same_tree(linkage(X, method, metric), scipy_hierarchy.linkage(distances, method))


@pytest.mark.parametrize("method", METHODS)
def test_with_ties_every_merge_is_a_closest_pair(method):
    X = np.random.default_rng(0).integers(0, 4, (24, 2))
    for memory in (None, 2000):
        with anyclust.config(memory=memory):
            assert_every_merge_is_closest(X, linkage(X, method), method)


@pytest.mark.parametrize("kind", ["chain", "duplicates", "lattice"])
def test_ward_searches_a_few_times_per_row(monkeypatch, kind):
    steps = np.arange(1600.0)
    X = {"chain": steps**2, "duplicates": steps % 3, "lattice": steps}[kind][:, None]
    searched, search = [], centroids.search
    monkeypatch.setattr(
        centroids, "search", lambda *given, rows: searched.append(len(rows)) or search(*given, rows=rows)
    )
    assert linkage(X, "ward")[-1, 3] == len(X)
    assert sum(searched) < 8 * len(X)
    assert kind == "chain" or len(searched) < 30


@pytest.mark.parametrize("spread", [0, 1e-6, 1])
def test_ward_rations_searches_when_all_rows_share_one_nearest(monkeypatch, spread):
    X = np.diag(1 + spread * np.random.default_rng(0).random(150))
    X[0] *= not spread
    searched, search = [], centroids.search
    monkeypatch.setattr(
        centroids, "search", lambda *given, rows: searched.append(len(rows)) or search(*given, rows=rows)
    )
    with anyclust.config(memory=50_000):
        assert_allclose(linkage(X, "ward")[:, 2], scipy_hierarchy.linkage(X, "ward")[:, 2], rtol=1e-9)
    assert len(X) < sum(searched) < 25 * len(X)


@pytest.mark.parametrize("method", ["single", "ward"])
def test_memory_grows_as_the_rows_do(method):
    X = np.random.default_rng(0).random((20_000, 2))
    linkage(X[:2000], method)
    tracemalloc.start()
    linkage(X, method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * len(X)


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match=r"average linkage of 5,000,000 rows.*Single, Ward, centroid and median"):
        linkage(np.zeros((5_000_000, 1), np.uint8), "average")


def test_a_square_matrix_of_distances():
    square = cdist(*[[[0], [1], [3], [7]]] * 2)
    assert_array_equal(linkage(square, metric="precomputed")[:, 2], [1, 2, 4])
    with pytest.warns(UserWarning, match="precomputed"):
        linkage(square)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([[1, 0], [0, 0], [1, 1]], {"metric": "cosine"}, "no length at row 1"),
        ([[1, 0], [0, 1]], {"metric": "cosine", "method": "ward"}, "only work with euclidean"),
        ([[0], [1], [np.nan]], {}, "NaN at row 2, column 0"),
        ([[0], [1e200]], {}, "overflow"),
        ([[0]], {}, "at least 2"),
        ([1, 2], {}, "reshape"),
        (None, {}, "2D array"),
        ([1e-200, 3e-200, 2e-200], {"method": "ward"}, "underflow"),
        ([[1], [2], [4]], {"metric": lambda a, b: -a @ b}, "distance that is negative"),
        ([1, -2, 3], {}, "negative"),
        ([1, np.inf, 3], {}, "infinity"),
        ([[0], [1]], {"method": "nearest"}, "method must be one of"),
    ],
)
def test_bad_input_names_its_cause(y, options, message):
    with pytest.raises(ValueError, match=message):
        linkage(y, **options)


def test_optimal_ordering():
    X = np.random.default_rng(0).random((20, 2))
    assert_same_tree(
        linkage(X, "average", optimal_ordering=True), scipy_hierarchy.linkage(X, "average", "euclidean", True)
    )


def test_cuts_are_scipys_and_exact_through_ties_and_inversions():
    tree = linkage(np.random.default_rng(0).random((30, 2)), "average")
    assert_array_equal(cut_tree(tree), scipy_hierarchy.cut_tree(tree))
    heights = [0.1, tree[20, 2], 0.4]
    assert_array_equal(cut_tree(tree, height=heights), scipy_hierarchy.cut_tree(tree, height=heights))
    assert_array_equal(cut_tree(linkage(np.arange(8)[:, None]), range(1, 9)).max(axis=0), range(8))
    inverted = linkage([[0, 0], [1, 0], [0.5, 0.9]], "centroid")
    assert_array_equal(cut_tree(inverted, 2)[:, 0], [0, 0, 1])
    assert_array_equal(cut_tree(inverted, height=[0.95, 1.01]).T, [[0, 1, 2], [0, 0, 0]])
    for wrong in ({"n_clusters": 31}, {"n_clusters": 1.5}, {"n_clusters": 2, "height": 1}):
        with pytest.raises(ValueError, match="n_clusters"):
            cut_tree(tree, **wrong)
    with pytest.raises(ValueError, match="not a linkage matrix"):
        cut_tree([[0, 9, 1, 2], [1, 2, 1, 3]])


@pytest.mark.parametrize("method", ["ward", "complete", "average", "single"])
@pytest.mark.parametrize("has_graph", [False, True])
def test_the_estimator_is_scikit_learns(method, has_graph):
    X = np.random.default_rng(0).random((200, 3))
    options = {"linkage": method, "connectivity": kneighbors_graph(X, 6) if has_graph else None}
    expected = sklearn.cluster.AgglomerativeClustering(
        7, compute_full_tree=True, compute_distances=True, **options
    ).fit(X)
    model = AgglomerativeClustering(7, **options).fit(X)
    assert_allclose(model.distances_, expected.distances_, rtol=1e-9)
    assert_array_equal(model.children_, np.sort(expected.children_))
    assert adjusted_rand_score(model.labels_, expected.labels_) == 1
    assert has_graph or (model.labels_ == expected.labels_).all()
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("method", METHODS)
def test_a_complete_graph_changes_nothing_and_a_broken_one_is_mended(method):
    X = np.random.default_rng(0).random((30, 2))
    model = AgglomerativeClustering(linkage=method, connectivity=lambda X: np.ones((30, 30))).fit(X)
    assert_same_tree(model.linkage_matrix_, linkage(X, method))
    with pytest.warns(UserWarning, match="30 components"):
        model.set_params(connectivity=np.eye(30)).fit(X)
    assert (model.n_connected_components_, model.linkage_matrix_[-1, 3]) == (30, 30)


def test_a_star_of_edges_under_single_linkage():
    """One cluster takes in the rows one by one, which must not cost it all its edges each time."""
    X, star = np.arange(30_000.0)[:, None], coo_array((np.ones(30_000), ([0] * 30_000, range(30_000))), (30_000,) * 2)
    assert_array_equal(AgglomerativeClustering(linkage="single", connectivity=star).fit(X).distances_, X[1:, 0])


def test_a_graph_over_precomputed_distances():
    X = np.random.default_rng(0).random((40, 2))
    model = AgglomerativeClustering(linkage="average", connectivity=kneighbors_graph(X, 6))
    expected = model.fit(X).linkage_matrix_
    assert_same_tree(model.set_params(metric="precomputed").fit(cdist(X, X)).linkage_matrix_, expected)


def test_thresholds_and_predictions_on_every_device(place):
    X = np.float32([[0], [1], [10], [12]])
    model = AgglomerativeClustering(None, linkage="single", distance_threshold=2).fit(place.put(X))
    assert (place.get(model.labels_).tolist(), model.n_clusters_) == ([0, 0, 2, 1], 3)
    assert place.get(pickle.loads(pickle.dumps(model)).predict(place.put(X[::-1] + 0.6))).tolist() == [1, 2, 0, 0]


def test_predictions_from_frames_and_distances():
    frame = pd.DataFrame({"kind": ["a", "a", "b", None], "size": [0, 1, 10, np.nan]})
    model = AgglomerativeClustering(3, metric="gower", linkage="average").fit(frame)
    assert model.predict(pd.DataFrame({"kind": ["new", None], "size": [9, 9]})).tolist() == model.labels_[2:].tolist()
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["size", "kind"]])
    X = np.array([[0], [1], [10]])
    model = AgglomerativeClustering(metric="precomputed", linkage="complete").fit(cdist(X, X))
    assert model.predict(cdist([[8], [2]], X)).tolist() == model.labels_[[2, 0]].tolist()


def test_scikit_learns_checks():
    with warnings.catch_warnings(action="ignore"):
        results = check_estimator(AgglomerativeClustering())
    assert sum(result["status"] == "passed" for result in results) > 40


def test_metric_params_of_the_wrong_type_are_named():
    X = [[0], [1], [3]]
    with pytest.raises(TypeError, match="metric_params must be a dict"):
        AgglomerativeClustering(metric_params=3).fit(X)
    with pytest.raises(TypeError, match="metric_params must be a dict"):
        linkage(X, metric_params=3)


def test_a_metric_of_one_argument_is_given_all_rows():
    X, later = np.random.default_rng(0).random((2, 30, 3))
    expected = AgglomerativeClustering(3, linkage="average", metric="l1").fit(X)
    for metric in (lambda rows: np.abs(rows[:, None] - rows).sum(axis=2), lambda a, b: np.abs(a - b).sum()):
        model = AgglomerativeClustering(3, linkage="average", metric=metric).fit(X)
        assert_allclose(model.linkage_matrix_, expected.linkage_matrix_)
        assert_array_equal(model.predict(later), expected.predict(later))
    with pytest.raises(ValueError, match=r"must return a matrix of shape \(30, 30\)"):
        model.set_params(metric=lambda rows: rows).fit(X)
