import numpy as np
import pytest
import sklearn.cluster
from scipy import sparse
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, squareform
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import haversine_distances

from anyclust import DBSCAN, HDBSCAN


def blobs(n=150, d=2):
    rng = np.random.default_rng([n, d])
    return rng.normal(size=(n, d)) * rng.choice([0.3, 1], (n, 1)) + rng.normal(0, 4, (5, d))[rng.integers(5, size=n)]


def reachability(distances, min_samples, alpha=1):
    cores = np.sort(distances, axis=1)[:, min_samples - 1]
    return np.maximum(np.maximum(distances / alpha, cores), cores[:, None])


def assert_has_tree(model, reach):
    expected = linkage(squareform(reach, checks=False), "single")
    np.testing.assert_allclose(cophenet(model.linkage_matrix_), cophenet(expected), rtol=1e-7)


def best_clusters(reach, rows, born, size):
    """Follow the definition: lower the level, and see what the rows fall into. Return a stability and clusters."""
    stability, left = 0.0, rows
    for level in np.unique(reach)[::-1]:
        parts = connected_components(reach[left][:, left] < level)[1]
        large = [left[parts == part] for part in np.flatnonzero(np.bincount(parts) >= size)]
        stability += (len(left) - (len(large[0]) if len(large) == 1 else 0)) * (1 / level - 1 / born)
        if len(large) != 1:
            break
        left = large[0]
    below = [best_clusters(reach, part, level, size) for part in large]
    if born < np.inf and stability >= sum(found[0] for found in below):
        return stability, [tuple(rows)]
    return sum(found[0] for found in below), [cluster for found in below for cluster in found[1]]


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine", "precomputed"])
def test_hierarchy_is_exact(place, metric):
    X = blobs(d=3).astype(np.float32)
    distances = cdist(X, X, metric.replace("precomputed", "euclidean"))
    given = place.put(distances.astype(np.float32) if metric == "precomputed" else X)
    model = HDBSCAN(8, 4, metric=metric).fit(given)
    assert_has_tree(model, reachability(distances, 4))
    assert np.array_equal(place.get(model.predict(given)), place.get(model.labels_))
    assert place.get(model.probabilities_).dtype == place.get(model.outlier_scores_).dtype == np.float32
    assert place.get(model.dbscan_clustering(1.0)).shape == (150,)


@pytest.mark.parametrize(("d", "min_samples", "alpha"), [(2, 1, 1), (2, 12, 1), (2, 5, 0.6), (5, 5, 1.7), (30, 6, 1)])
def test_many_rows(d, min_samples, alpha):
    X = blobs(1100, d)
    assert_has_tree(HDBSCAN(10, min_samples, alpha=alpha).fit(X), reachability(cdist(X, X), min_samples, alpha))


@pytest.mark.parametrize("alpha", [1, 0.7, 30])
def test_haversine(alpha):
    X = blobs() / 10
    assert_has_tree(HDBSCAN(metric="haversine", alpha=alpha).fit(X), reachability(haversine_distances(X), 5, alpha))


@pytest.mark.parametrize("seed", range(4))
def test_equal_heights_are_one_event(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 8, (60, 2)) if seed == 0 else np.argwhere(rng.random((12, 12)) < 0.45)
    model = HDBSCAN(4).fit(X)
    if seed:
        _, expected = best_clusters(reachability(cdist(X, X), 4), np.arange(len(X)), np.inf, 4)
        assert {tuple(np.flatnonzero(model.labels_ == label)) for label in range(model.n_clusters_)} == set(expected)
    for order in (rng.permutation(len(X)) for _ in range(10)):
        other = HDBSCAN(4).fit(X[order])
        for name in ("labels_", "probabilities_", "outlier_scores_"):
            assert np.array_equal(getattr(other, name), getattr(model, name)[order])
        assert (
            adjusted_rand_score(HDBSCAN(4, metric="precomputed").fit_predict(cdist(X[order], X[order])), other.labels_)
            == 1
        )


@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize("options", [{}, {"max_cluster_size": 25}, {"allow_single_cluster": True}])
def test_selection_is_scikit_learns_where_no_heights_tie(method, options):
    X, options = blobs(200), options | {"cluster_selection_method": method, "copy": True}
    ours, theirs = HDBSCAN(6, 1, **options).fit(X), sklearn.cluster.HDBSCAN(6, 1, **options).fit(X)
    assert np.array_equal(ours.labels_ < 0, theirs.labels_ < 0)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    np.testing.assert_allclose(ours.probabilities_, theirs.probabilities_)
    np.testing.assert_allclose(ours._single_linkage_tree_["value"], theirs._single_linkage_tree_["value"])
    assert np.array_equal(ours.predict(X), ours.labels_)


@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize(
    ("epsilon", "allows_one", "expected"),
    [
        (7, False, [0, 1, 2, 3, -1]),
        (8, False, [0, 1, 2, 3, -1]),
        (9, False, [0, 0, 1, 2, -1]),
        (20, False, [0, 0, 0, 1, -1]),
        (500, False, [0, 0, 0, 1, -1]),
        (500, True, [0, 0, 0, 0, -1]),
        (900, True, [0, 0, 0, 0, 0]),
    ],
)
def test_clusters_that_part_below_epsilon_stay_together(method, epsilon, allows_one, expected):
    X = np.array([0, 1, 2, 10, 11, 12, 30, 31, 32, 100, 101, 102, 1000])[:, None]
    model = HDBSCAN(3, 1, epsilon, cluster_selection_method=method, allow_single_cluster=allows_one)
    assert np.array_equal(model.fit_predict(X), np.repeat(expected, [3, 3, 3, 3, 1]))


def test_scores_and_new_rows():
    model = HDBSCAN(3, 2).fit([[0], [1], [2], [6], [20], [22], [24], [74]])
    assert model.labels_.tolist() == [0, 0, 0, 0, 1, 1, 1, -1]
    np.testing.assert_allclose(model.probabilities_, [1, 1, 1, 1 / 4, 1, 1, 1, 0])
    np.testing.assert_allclose(model.outlier_scores_, [0, 0, 0, 3 / 4, 0, 0, 0, 49 / 50])
    assert model.predict([[-12], [-14], [21], [37], [73]]).tolist() == [0, -1, 1, -1, -1]


def test_equal_rows_leave_the_scores_useful():
    X = np.concatenate([np.zeros(5), [1, 2, 4], np.full(5, 50)])[:, None]
    model = HDBSCAN(3, 2).fit(X)
    assert model.labels_.tolist() == [0] * 8 + [1] * 5
    assert model.probabilities_.tolist() == [1] * 7 + [0.5] + [1] * 5
    assert model.outlier_scores_.tolist() == [0] * 7 + [0.5] + [0] * 5
    assert (HDBSCAN().fit_predict(np.ones((20, 2))) == -1).all()
    assert not HDBSCAN(allow_single_cluster=True).fit_predict(np.ones((20, 2))).any()


def test_rows_of_one_direction_are_equal_rows():
    X = np.arange(1, 61)[:, None] * np.repeat([[1, 2, 3], [3, 1, 1]], 30, axis=0)
    model = HDBSCAN(metric="cosine").fit(X)
    assert model.labels_.tolist() == model.predict(7 * X).tolist() == [0] * 30 + [1] * 30


def test_a_centroid_on_the_date_line():
    places = np.radians([[0, 179], [0, 180], [0, -179], [40, 9], [40, 10], [40, 11]])
    centroids = HDBSCAN(3, 2, metric="haversine", store_centers="centroid").fit(places).centroids_
    np.testing.assert_allclose(np.abs(np.degrees(centroids)), [[0, 180], [40, 10]], atol=0.01)


def test_a_cut_is_dbscan_without_borders():
    X = blobs()
    labels, model = HDBSCAN(5).fit(X).dbscan_clustering(0.5, 2), DBSCAN(0.5).fit(X)
    cores = model.core_sample_indices_
    expected = np.full(150, -1)
    expected[cores] = np.where(np.bincount(model.labels_[cores])[model.labels_[cores]] > 1, model.labels_[cores], -1)
    assert adjusted_rand_score(labels, expected) == 1


def test_centres(place):
    X = blobs().astype(np.float32)
    model = HDBSCAN(10, store_centers="both").fit(place.put(X))
    labels, weights = place.get(model.labels_), place.get(model.probabilities_)
    assert model.n_clusters_ > 1
    for label in range(model.n_clusters_):
        rows, shares = X[labels == label], weights[labels == label]
        np.testing.assert_allclose(place.get(model.centroids_)[label], np.average(rows, 0, shares), rtol=1e-4)
        assert np.array_equal(place.get(model.medoids_)[label], rows[(cdist(rows, rows) @ shares).argmin()])
    assert model.set_params(min_cluster_size=140, store_centers="medoid").fit(X).medoids_.shape == (0, 2)
    assert not hasattr(model, "centroids_")


def test_distances_that_are_left_out():
    X = np.concatenate([blobs(60), np.repeat(blobs(30), 2, axis=0) + 100, [[500, 0]]])
    distances = cdist(X, X)
    graph = sparse.coo_array((distances[distances < 50], np.nonzero(distances < 50)))
    with pytest.raises(ValueError, match=r"fewer than 5 neighbors.*row 120"):
        HDBSCAN(metric="precomputed").fit(graph)
    expected = HDBSCAN().fit(X)
    for given, far in ((graph, np.inf), (graph, 90), (np.where(distances < 50, distances, np.inf), None)):
        model = HDBSCAN(metric="precomputed", metric_params=far and {"max_distance": far}).fit(given)
        np.testing.assert_allclose(
            model.linkage_matrix_[:, 2], [*expected.linkage_matrix_[:-2, 2], *[far or np.inf] * 2]
        )
        assert adjusted_rand_score(model.labels_, expected.labels_) == 1
        assert np.array_equal(model.predict(given), model.labels_)
        assert np.isfinite(model.outlier_scores_).all()
    later = cdist(X + 0.1, X)
    assert adjusted_rand_score(model.predict(np.where(later < 50, later, np.inf)), expected.predict(X + 0.1)) == 1
    assert adjusted_rand_score(model.predict(later), expected.predict(X + 0.1)) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"min_cluster_size": 1},
        {"min_samples": 151},
        {"alpha": 0},
        {"cluster_selection_method": "all"},
        {"store_centers": 1},
    ],
)
def test_bad_parameters(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        HDBSCAN(**options).fit(blobs())
