import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import decomposition, metrics
from sklearn.tree import DecisionTreeClassifier

from anyclust import DBSCAN, PCA, KMeans, choose_k, evaluation, plot
from anyclust.selection.choice import Choice

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 3)).astype(np.float32) + 20 * np.eye(4, 3, dtype=np.float32)[np.arange(120) % 4]
Y = (X[:, 0] % 1 > 0.7).astype(np.int32)


@pytest.mark.parametrize("method", ["elbow", "stability"])
def test_the_best_k_is_marked(ax, written, method):
    choice = choose_k(KMeans(random_state=0), X, range(2, 8), method=method)
    assert plot.elbow(choice, ax=ax) is ax
    assert ([choice.ks, choice.scores] == ax.lines[0].get_xydata().T).all()
    assert ax.lines[-1].get_xydata().tolist() == [[4, choice.scores[2]]]
    assert "best k = 4" in written(ax)
    assert len(ax.collections) == (choice.errors is not None)


def test_a_choice_from_a_sample_says_so(ax, written):
    plot.elbow(choose_k(KMeans(random_state=0), X, range(2, 6), method="silhouette", sample_size=100), ax=ax)
    assert "number of clusters, k (sample: 100 of 120 rows)" in written(ax)


def test_no_best_k_is_said(ax, written):
    plot.elbow(
        Choice("elbow", np.arange(1, 6), np.array([1e4, 30, 20, 1, 0]), "distortion", None, None, "no knee"), ax=ax
    )
    assert {"no best k: no knee", "0", "10,000"} <= set(written(ax))
    assert len(ax.lines) == 1


def test_the_scree_of_a_model_or_of_data(ax, place):
    expected = decomposition.PCA().fit(X).explained_variance_ratio_
    for source in (PCA().fit(place.put(X)), place.put(X), pd.DataFrame(X), decomposition.PCA().fit(X)):
        ax.clear()
        assert plot.scree(source, ax=ax) is ax
        np.testing.assert_allclose([bar.get_height() for bar in ax.patches], expected, rtol=1e-4)
        np.testing.assert_allclose(ax.lines[0].get_ydata(), expected.cumsum(), rtol=1e-4)


def test_the_scree_of_many_components(ax, written):
    pca = PCA().fit(RNG.normal(size=(100, 80)))
    assert "running total" in written(plot.scree(pca, ax=ax))
    assert (ax.patches[0].get_data().values == pca.explained_variance_ratio_).all()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_k_distances_count_the_row_itself(ax, written, place, metric):
    expected = np.sort(np.sort(cdist(X, X, metric))[:, 3])
    eps = float(expected[89:91].mean())
    assert plot.k_distance(place.put(X), 4, eps=eps, metric=metric, ax=ax) is ax
    np.testing.assert_allclose(ax.lines[0].get_ydata(), expected, atol=1e-9)
    assert written(ax)[-2:] == [f"eps = {eps:g}:", "75.0% core points"]
    assert len(DBSCAN(eps, min_samples=4, metric=metric).fit(X).core_sample_indices_) == 90


def test_sampled_k_distances_are_exact_and_stated(ax, written):
    plot.k_distance(cdist(X, X), metric="precomputed", sample_size=20, ax=ax)
    assert np.isin(ax.lines[0].get_ydata(), np.sort(cdist(X, X))[:, 4]).sum() == 20
    assert "core points (sample: 20 of 120 rows)" in written(ax)


def test_k_distances_of_a_sparse_graph(ax):
    distances = cdist(X, X)
    expected = np.sort(np.sort(distances)[:, 4])
    plot.k_distance(sparse.csr_array(distances * (distances < 1.5)), metric="precomputed", ax=ax)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), np.where(expected < 1.5, expected, np.inf))


def test_columns_of_scores_go_by_their_names(ax):
    plot.precision_recall(list("bab"), pd.DataFrame({"b": [0.9, 0.1, 0.8], "a": [0.1, 0.9, 0.2]}), pos_label="b", ax=ax)
    assert [1, 1] in ax.lines[0].get_xydata().tolist()


def test_the_learning_curve_shows_its_reading(ax, written):
    curve = evaluation.learning_curve(DecisionTreeClassifier(random_state=0), X[:, 1:], Y, cv=3)
    assert plot.learning_curve(curve, ax=ax) is ax
    for line, scores in zip(ax.lines, (curve.train_scores, curve.validation_scores), strict=False):
        assert ([curve.train_sizes, scores.mean(axis=1)] == line.get_xydata().T).all()
    assert {"training", "validation", "high variance: more data should help"} <= set(written(ax))


def test_precision_recall_curves_gather_on_one_axes(ax, written, place):
    for name, scores in (("_C = 1", X[:, 0] % 1), ("$C$ = 10", X[:, 1].copy())):
        assert plot.precision_recall(place.put(Y), place.put(scores), label=name, ax=ax) is ax
    precision, recall, _ = metrics.precision_recall_curve(Y, X[:, 1], drop_intermediate=True)
    np.testing.assert_allclose(ax.lines[-1].get_xydata().T, [recall, precision])
    assert written(ax)[-3:] == ["_C = 1", "$C$ = 10", f"chance ({Y.mean():.3g})"]


@pytest.mark.parametrize(("count", "entry"), [(3, "_2"), (40, "35 better classes")])
def test_a_column_of_scores_for_each_class(ax, written, count, entry):
    names, codes = np.sort([f"_{code}" for code in range(count)]), np.arange(120) % count
    scores = RNG.random((120, count)) + (np.eye(count) * (np.arange(count) != 1))[codes]
    assert {entry, names[1]} <= set(written(plot.precision_recall(names[codes], pd.DataFrame(scores), ax=ax)))
    assert len(ax.lines) == count
    plot.precision_recall(names[codes], scores, pos_label=names[1], ax=ax)
    precision = metrics.precision_recall_curve(codes == 1, scores[:, 1], drop_intermediate=True)[0]
    drawn = [line.get_ydata() for line in ax.lines if line.get_label() == names[1]]
    np.testing.assert_allclose(drawn, [precision, precision])
