import numpy as np
import pytest
from scipy import linalg, sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score, pairwise_kernels
from sklearn.neighbors import kneighbors_graph

from anyclust import SpectralClustering
from anyclust.algorithms.spectral.eigen import Solver

RINGS, RING_LABELS = make_circles(200, factor=0.3, noise=0.05, random_state=0)


def cliques(*sizes):
    return linalg.block_diag(*[1 - np.eye(size) for size in sizes]), np.repeat(np.arange(len(sizes)), sizes)


@pytest.mark.parametrize("options", [{"gamma": 20}, {"affinity": "nearest_neighbors", "n_neighbors": 19}])
def test_finds_rings(place, options):
    model = SpectralClustering(2, random_state=0, **options).fit(place.put(RINGS.astype(np.float32)))
    assert model.n_connected_components_ == 1
    assert adjusted_rand_score(place.get(model.labels_), RING_LABELS) == 1


@pytest.mark.parametrize("method", ["kmeans", "discretize", "cluster_qr"])
@pytest.mark.parametrize("form", [np.asarray, sparse.coo_matrix])
def test_components_and_weak_links(method, form):
    graph, expected = cliques(5, 7, 9, 1)
    for seed in range(3):
        model = SpectralClustering(4, affinity="precomputed", assign_labels=method, random_state=seed)
        assert np.array_equal(model.fit_predict(form(graph)), expected)
    graph[0, 5] = graph[5, 0] = 0.5
    assert np.array_equal(model.fit_predict(form(graph)), expected)
    assert model.n_connected_components_ == 3


def test_more_components_than_clusters():
    with pytest.warns(UserWarning, match="4 components"):
        labels = SpectralClustering(3, affinity="precomputed").fit_predict(cliques(5, 7, 9, 1)[0])
    assert labels.tolist() == [0] * 5 + [1] * 7 + [2] * 9 + [0]
    X = np.repeat([0, 100, 500, 600, 2000], [20, 20, 15, 15, 1])[:, None]
    with pytest.warns(UserWarning, match="not fully connected"):
        assert SpectralClustering(2).fit_predict(X).tolist() == [0] * 40 + [1] * 31


def test_a_faint_outlier_joins_its_neighbours():
    X = np.random.default_rng(0).normal(0, 0.5, (301, 1))
    X[150:] += 4
    X[-1] = 22
    assert SpectralClustering(2, random_state=0).fit_predict(X).tolist() == [0] * 150 + [1] * 151


@pytest.mark.parametrize("outliers", [[90], [9, 9.1]], ids=["apart", "faintly linked"])
def test_outliers_that_take_a_cluster_are_reported(outliers):
    X = np.append(np.linspace(0, 1, 99), outliers)[:, None]
    with pytest.warns(UserWarning, match=f"smallest, of {len(outliers)} row"):
        assert SpectralClustering(2).fit_predict(X).sum() == len(outliers)


@pytest.mark.filterwarnings("ignore:.*almost no link")  # Any of the faint links may be cut.
def test_a_crowd_of_faint_links_does_not_stall_the_solver():
    X = np.cumsum(np.random.default_rng(0).uniform(0, 7, (600, 1)), axis=0)
    model = SpectralClustering(4, random_state=0).fit(X)
    assert len(set(model.labels_)) == 4
    assert model.affinity_matrix_[model.labels_[:, None] != model.labels_].sum() < 1e-3


def graph_of(shape):
    rng = np.random.default_rng(0)
    if shape == "torus":  # Its eigenvalues come four at a time.
        ring = np.roll(np.eye(20), 1, axis=0) + np.roll(np.eye(20), -1, axis=0)
        return np.kron(ring, np.eye(20)) + np.kron(np.eye(20), ring)
    if shape == "islands":  # Seven eigenvalues are 1 to rounding.
        return cliques(*range(50, 57))[0] * np.maximum(weights := rng.random((371, 371)), weights.T) + 1e-30
    links = kneighbors_graph(rng.normal(size=(400, 2 if shape == "plane" else 10)), 8).toarray()
    return links + links.T


@pytest.mark.parametrize("shape", ["plane", "cloud", "torus", "islands"])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("products", [(0, 1e9), (1, 0), (1, 5)], ids=["products", "factors", "out of products"])
def test_every_solver_finds_the_eigenvectors(shape, form, products, monkeypatch):
    monkeypatch.setattr("anyclust.algorithms.spectral.eigen._estimate_products", lambda *_: products)
    links = graph_of(shape)
    np.fill_diagonal(links, 0)
    roots = np.sqrt(links.sum(axis=1))
    matrix, known = links / roots / roots[:, None], roots / np.linalg.norm(roots)
    roughnesses, vectors = Solver(form(matrix), known, 8, 1e-8, np.random.default_rng(0)).solve()
    np.testing.assert_allclose(np.sort(roughnesses), 1 - linalg.eigvalsh(matrix)[-2:-10:-1], atol=1e-7)
    np.testing.assert_allclose(matrix @ vectors, vectors * (1 - roughnesses), atol=1e-6)
    basis = np.column_stack([known, vectors])
    np.testing.assert_allclose(basis.T @ basis, np.eye(9), atol=1e-6)


@pytest.mark.parametrize("affinity", ["rbf", "laplacian", "linear", "poly", "sigmoid", "cosine", "chi2", np.vdot])
def test_kernels(place, affinity):
    X = np.random.default_rng(0).random((20, 3), np.float32)
    model = SpectralClustering(1, affinity=affinity, gamma=0.5).fit(place.put(X))
    params = {} if callable(affinity) else {"gamma": 0.5}
    expected = pairwise_kernels(X.astype(float), metric=affinity, filter_params=True, **params)
    np.testing.assert_allclose(model.affinity_matrix_, expected, rtol=1e-10)


def test_graphs_of_neighbours():
    links = kneighbors_graph(RINGS, 10, include_self=True).toarray()
    given = [RINGS, cdist(RINGS, RINGS), kneighbors_graph(RINGS, 15, mode="distance", include_self=True)]
    for X, affinity in zip(given, ["nearest_neighbors", *["precomputed_nearest_neighbors"] * 2], strict=True):
        model = SpectralClustering(2, affinity=affinity).fit(X)
        assert np.array_equal(model.affinity_matrix_.toarray(), (links + links.T) / 2)


def test_order_of_rows_does_not_matter():
    rng = np.random.default_rng(0)
    X, order = rng.integers(0, 25, (600, 2)), rng.permutation(600)
    model = SpectralClustering(6, affinity="nearest_neighbors", random_state=0)
    assert np.array_equal(model.fit_predict(X)[order], model.fit_predict(X[order]))


def test_equal_rows_share_a_cluster():
    X = np.random.default_rng(0).permutation(np.repeat(np.arange(8), 6))[:, None]
    for options in ({"gamma": 0.01}, {"affinity": "nearest_neighbors"}):
        with pytest.warns(UserWarning, match="distinct"):
            labels = SpectralClustering(12, random_state=0, **options).fit_predict(X)
        assert len(set(zip(X[:, 0], labels, strict=True))) == 8


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="nearest_neighbors"):
        SpectralClustering().fit(np.arange(1e6)[:, None])


def test_one_sided_affinities_are_averaged():
    graph, expected = cliques(4, 5)
    for given in (np.triu(graph), sparse.triu(sparse.coo_array(graph))):
        with pytest.warns(UserWarning, match="not symmetric"):
            assert np.array_equal(SpectralClustering(2, affinity="precomputed").fit_predict(given), expected)


@pytest.mark.parametrize(
    ("options", "X", "words"),
    [
        ({"n_clusters": 5}, np.eye(3), "n_samples=3"),
        ({"affinity": "nearest_neighbors"}, np.eye(9), "n_neighbors=10"),
        ({"affinity": "precomputed"}, np.ones((9, 8)), "square"),
        ({"affinity": "precomputed"}, -np.eye(9), "Negative"),
        ({"affinity": "linear"}, RINGS, "Negative"),
        ({"affinity": "precomputed_nearest_neighbors"}, sparse.eye_array(20), "row 0"),
        ({"affinity": "near"}, RINGS, "affinity"),
        ({"gamma": -1}, RINGS, "gamma"),
    ],
)
def test_bad_input(options, X, words):
    with pytest.raises(ValueError, match=words):
        SpectralClustering(**options).fit(X)
