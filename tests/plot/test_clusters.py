import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.colors import to_hex
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_samples
from sklearn.pipeline import make_pipeline

from anyclust import DBSCAN, GaussianMixture, KMeans, KPrototypes, SpectralClustering, choose_k, metrics, plot
from anyclust.plot.canvas import COLOURS, NOISE


def blobs(count=90, width=4, k=3):
    rng, labels = np.random.default_rng(0), np.arange(count) % k
    return rng.normal(size=(count, width)) + 6 * rng.normal(size=(k, width))[labels], labels


def dots(ax, colour=None):
    lines = [line for line in ax.lines if line.get_marker() in "o^" and colour in (None, line.get_color())]
    return in_order(np.concatenate([line.get_xydata() for line in lines]))


def in_order(points):
    return points[np.lexsort(points.T[::-1])]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_rows_and_centres_are_in_the_first_two_components(ax, place):
    X = blobs()[0].astype(np.float32)
    model, pca = KMeans(3, random_state=0).fit(place.put(X)), PCA(2).fit(X.astype(float))
    assert plot.clusters(place.put(X), model, ax=ax) is ax
    for label in range(3):
        expected = in_order(pca.transform(X[place.get(model.labels_) == label]))
        np.testing.assert_allclose(dots(ax, COLOURS[label]), expected, atol=1e-4)
    np.testing.assert_allclose(ax.lines[-1].get_xydata(), pca.transform(place.get(model.cluster_centers_)), atol=1e-4)
    assert f"{pca.explained_variance_ratio_[0]:.1%}" in ax.get_xlabel()


@pytest.mark.parametrize("library", [pd, pl])
def test_two_columns_and_labels_are_shown_as_typed(ax, written, library):
    X, labels = blobs(width=2)
    names = ["$5 to $10", "_hidden", r"a\$b^"]
    frame = library.DataFrame({"$x$": X[:, 0], "cost in $, or $^": X[:, 1]})
    plot.clusters(frame, library.Series(np.array(names)[labels]), ax=ax)
    assert (dots(ax) == in_order(X)).all()
    assert {*names, *frame.columns} <= set(written(ax))


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_an_ellipse_holds_95_percent_of_its_component(ax, kind):
    X = blobs()[0] * [1, 3, 0.2, 1]
    model = GaussianMixture(3, covariance_type=kind, random_state=0).fit(X)
    plot.clusters(X, model, scale=True, ax=ax)
    rows, components = model.sample(30_000)
    places = PCA(2).fit(X / X.std(0, ddof=1)).transform(rows / X.std(0, ddof=1))
    assert len(ax.patches) == 3
    for component, ellipse in enumerate(ax.patches):
        on_circle = ellipse.get_patch_transform().inverted().transform(places[components == component])
        assert np.mean(np.hypot(*on_circle.T) < 1) == pytest.approx(0.95, abs=0.01)


def test_a_model_labels_the_rows_that_it_is_given(ax):
    X = blobs(width=2)[0]
    model = KMeans(3, random_state=0).fit(X)
    plot.clusters(X[::-1], model, ax=ax)
    assert (dots(ax, COLOURS[0]) == in_order(X[model.labels_ == 0])).all()


def test_models_that_cannot_label_these_rows_give_their_own_labels(ax):
    X = blobs(width=2)[0]
    of_distances = DBSCAN(1.0, metric="precomputed").fit(metrics.pairwise_distances(X))
    piped = make_pipeline(PCA(), SpectralClustering(3, random_state=0)).fit(X)
    for model, labels in ((of_distances, of_distances.labels_), (piped, piped[-1].labels_)):
        ax.clear()
        assert (dots(plot.clusters(X, model, ax=ax), COLOURS[0]) == in_order(X[labels == 0])).all()


def test_a_model_of_directions_is_drawn_and_scored_as_one(ax):
    X = blobs(width=2)[0]
    model = KMeans(3, metric="cosine", random_state=0).fit(X)
    means = [X[model.labels_ == label].mean(axis=0) for label in range(3)]
    np.testing.assert_allclose(plot.clusters(X, model, ax=ax).lines[-1].get_xydata(), means)
    mean = metrics.silhouette_score(X, model.labels_, metric="cosine")
    assert plot.silhouette(sparse.csr_array(X), model, ax=ax).get_title() == f"mean silhouette {mean:.3f}"


def test_a_tab_is_a_space(ax, written):
    assert "a b" in written(plot.clusters([[0, 0]], ["a\tb"], ax=ax))


def test_noise_is_grey_unless_it_is_a_class(ax):
    X, labels = blobs(width=2)
    plot.clusters(X, labels - 1, ax=ax)
    assert (dots(ax, NOISE) == in_order(X[labels == 0])).all()
    assert legend(ax) == ["0", "1", "noise"]
    assert legend(plot.clusters(X, labels - 1, noise=None, ax=ax)) == ["-1", "0", "1"]
    assert legend(plot.clusters(X, np.array(["a", "b", "?"])[labels], noise="?", ax=ax)) == ["a", "b", "noise"]


def test_a_crowd_hides_neither_a_tiny_cluster_nor_an_outlier(ax):
    X, labels = np.random.default_rng(0).normal(size=(200_000, 2)), np.ones(200_000, int)
    X[0], labels[0], X[1] = 0, 0, 30
    plot.clusters(X, labels, legend=False, ax=ax).figure.canvas.draw()
    assert len(dots(ax)) == len(X)
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, :3] / 255
    for (x, y), colour in zip(ax.transData.transform(X[:2]).astype(int), COLOURS, strict=False):
        assert colour.lower() in map(to_hex, pixels[y - 1 : y + 2, x - 1 : x + 2].reshape(-1, 3))


def test_neighbours_among_hundreds_of_clusters_differ_in_colour(ax, written):
    X = np.random.default_rng(0).permutation(np.indices((20, 20)).reshape(2, -1).T)
    plot.clusters(X, np.arange(400), ax=ax)
    assert "400 clusters;" in written(ax)
    grid = np.empty((20, 20), int)
    for index, colour in enumerate(COLOURS):
        grid[tuple(dots(ax, colour).astype(int).T)] = index
    assert np.mean(np.diff(grid, axis=0) == 0) + np.mean(np.diff(grid, axis=1) == 0) < 0.02


def test_tags_name_clusters_where_there_is_room(ax, written):
    X, labels = blobs(400, 2, 40)
    plot.clusters(X, np.char.add("$group$ ", labels.astype(str)), ax=ax)
    assert 5 < sum(text.startswith("$group$") for text in written(ax)) < 40


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (2, 5), (9, 1), (9, 3)])
@pytest.mark.parametrize("label", [0, -1])
def test_degenerate_rows_are_drawn(ax, written, shape, label):
    plot.clusters(np.ones(shape), [label] * shape[0], centres=np.ones((1, shape[1])), ax=ax)
    assert len(dots(ax)) == shape[0]
    assert "centre" in written(ax)


def test_silhouettes_are_those_of_the_rows(ax, written, place):
    X, labels = blobs()
    X, labels[:5] = X.astype(np.float32), -1
    assert plot.silhouette(place.put(X), place.put(labels.astype(np.int32)), metric="manhattan", ax=ax) is ax
    expected = silhouette_samples(X[5:], labels[5:], metric="manhattan")
    for label, path in enumerate(ax.collections[0].get_paths()):
        np.testing.assert_allclose(path.vertices[1:-2:2, 0], -np.sort(-expected[labels[5:] == label]), atol=1e-5)
    assert {f"mean silhouette {expected.mean():.3f}", "cluster (5 noise rows left out)"} <= set(written(ax))


def test_a_sample_is_stated_and_keeps_every_cluster(ax, written):
    X, labels = blobs(3000)
    labels[:3], labels[3] = 3, 4
    plot.silhouette(X, np.array(["$a$", "_b", "c", "rare", "single"])[labels], sample_size=500, ax=ax)
    assert {"$a$", "_b", "rare", "single", "silhouette (sample: 500 of 3,000 rows)"} <= set(written(ax))
    assert len(ax.collections[0].get_paths()[3].vertices[1:-2:2]) == 3
    assert ax.lines[-1].get_xdata()[0] == pytest.approx(metrics.silhouette_score(X, labels), abs=0.05)


def test_silhouettes_of_mixed_tables_and_of_hundreds_of_clusters(ax, written):
    frame = pd.DataFrame({"size": np.arange(600.0), "kind": np.repeat(list("abc"), 200)})
    labels = np.arange(600) // 2
    plot.silhouette(frame, labels, metric="gower", ax=ax)
    mean = metrics.silhouette_score(frame, labels, metric="gower")
    assert {f"mean silhouette {mean:.3f}", "300 clusters, best first"} <= set(written(ax))


@pytest.mark.parametrize("kinds", [["a", "b", "c"], [0, 1, 1000]])
def test_silhouettes_of_prototypes_are_in_the_models_cost(ax, kinds):
    X, labels = blobs()
    frame = pd.DataFrame(X, columns=list("wxyz")).assign(kind=np.array(kinds)[labels])
    model = KPrototypes(3, categorical=["kind"], random_state=0)
    plot.silhouette(frame, model.fit(frame), ax=ax)
    assert ax.get_title() == f"mean silhouette {choose_k(model, frame, [3]).scores[0]:.3f}"
