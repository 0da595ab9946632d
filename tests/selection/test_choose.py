import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn import cluster, metrics, mixture
from sklearn.pipeline import make_pipeline

import anyclust
from anyclust import (
    AgglomerativeClustering,
    GaussianMixture,
    KMeans,
    KMedoids,
    KModes,
    KPrototypes,
    StandardScaler,
    choose_k,
)

METHODS = ["elbow", "silhouette", "gap", "bic", "stability"]
KS = range(2, 8)


def blobs(k=4, n=240, seed=0):
    """Equal groups at the corners of a simplex, so that no two belong together."""
    return 12 * np.eye(k)[np.arange(n) % k] + np.random.default_rng(seed).standard_normal((n, k))


def choose(estimator, X, method, ks=KS, **options):
    return choose_k(estimator, X, ks, method, n_repeats=4, random_state=0, **options)


def mixed_table(n=180):
    rng, groups = np.random.default_rng(0), np.arange(n) % 3
    cells = np.where(rng.random((n, 6)) < 0.1, rng.integers(3, size=(n, 6)), groups[:, None])
    table = pd.DataFrame(np.array(["x", "y", None], object)[cells]).add_prefix("c")
    return table.assign(size=np.where(np.arange(n) == 5, np.nan, 1000.0 * (8 * groups + rng.standard_normal(n))))


@pytest.mark.parametrize("method", METHODS)
def test_each_method_finds_the_groups_on_every_device(place, method):
    X, estimator = place.put((0.05 * blobs(3, 90) + 20_000).astype(np.float32)), KMeans()
    choice = choose(estimator, X, method, range(2, 6))
    assert (choice.best_k, choice.method, choice.ks.tolist(), choice.scores.shape) == (3, method, [2, 3, 4, 5], (4,))
    assert np.bincount(place.get(choice.best_estimator.labels_)).tolist() == [30] * 3
    assert choice.best_estimator.get_params() | {"random_state": None} == KMeans(3).get_params()
    assert vars(estimator) == vars(KMeans())


@pytest.mark.parametrize("method", METHODS)
def test_rows_without_clusters_get_no_k(method):
    rng = np.random.default_rng(0)
    noise = rng.random((400, 1)), rng.random((400, 2)), rng.random((400, 6)) * [5, 1, 1, 1, 1, 1]
    for X in (*noise, rng.standard_normal((400, 2)) * [4, 1], rng.standard_normal((60, 10))):
        choice = choose(KMeans(), X, method)
        assert (choice.best_k, choice.best_estimator) == (None, None)
        assert repr(choice).endswith(f"best_k = None: {choice.reason}")


@pytest.mark.parametrize("method", METHODS)
def test_the_edge_of_ks_is_no_answer_unless_it_is_two(method):
    for ks in (range(2, 5), range(7, 11)):
        assert choose(KMeans(), blobs(6), method, ks).best_k is None
    assert choose(KMeans(), blobs(2), method).best_k == 2
    assert choose(KMeans(), blobs(2), method, [4, 1, 2, 3, 2]).best_k == 2


@pytest.mark.parametrize("method", ["elbow", "silhouette"])
def test_many_close_groups(method):
    rng = np.random.default_rng(1)
    grid = np.indices((5, 5)).reshape(2, -1).T * 6 + rng.uniform(-0.5, 0.5, (25, 2))
    X = np.repeat(grid, 40, axis=0) + rng.standard_normal((1000, 2))
    assert choose(KMeans(), X, method, range(2, 28)).best_k == 25


@pytest.mark.parametrize("seed", range(4))
def test_the_curve_never_rises_and_is_as_low_as_separate_fits(seed):
    X, ks = np.random.default_rng(seed).standard_cauchy((60, 2)), range(1, 41)
    scores = choose_k(KMeans(random_state=seed), X, ks, "elbow").scores
    separate = [KMeans(k, refine=False, random_state=seed).fit(X).inertia_ / 60 for k in ks]
    assert (np.diff(scores) < 0).all()
    assert np.log(scores / separate).mean() < 0
    assert scores[0] == pytest.approx(X.var(axis=0).sum())


def test_scores_belong_to_the_best_estimator():
    X = blobs()
    for estimator, method, score in [
        (KMeans(), "elbow", lambda model: model.inertia_ / len(X)),
        (KMeans(metric="cosine"), "elbow", lambda model: model.inertia_ / len(X)),
        (KMeans(metric="cosine"), "silhouette", lambda m: metrics.silhouette_score(X, m.labels_, metric="cosine")),
        (KMedoids(metric="l1"), "silhouette", lambda m: metrics.silhouette_score(X, m.labels_, metric="l1")),
        (GaussianMixture(), "bic", lambda model: model.bic(X)),
    ]:
        choice = choose(estimator, X, method)
        assert choice.best_k == 4
        assert choice.scores[2] == pytest.approx(score(choice.best_estimator), rel=1e-9)


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (cluster.KMeans(), "elbow"),
        (cluster.MiniBatchKMeans(), "silhouette"),
        (cluster.AgglomerativeClustering(), "bic"),
        (mixture.GaussianMixture(), "bic"),
        (GaussianMixture(covariance_type="diag"), "silhouette"),
        (GaussianMixture(), "elbow"),
        (AgglomerativeClustering(), "stability"),
        (AgglomerativeClustering(metric="manhattan", linkage="average"), "gap"),
        (KMedoids(), "elbow"),
        (anyclust.SpectralClustering(gamma=0.05), "elbow"),
    ],
)
def test_other_estimators(estimator, method):
    choice = choose(estimator, pd.DataFrame(blobs()).add_prefix("x"), method)
    assert choice.best_k == 4
    assert type(choice.best_estimator) is type(estimator)
    assert choice.best_estimator.feature_names_in_.tolist() == ["x0", "x1", "x2", "x3"]


@pytest.mark.parametrize("method", ["elbow", "silhouette", "gap", "stability"])
def test_tables_and_distances(method):
    table, X = mixed_table(), blobs(3, 90)
    cases = [
        (KModes(), table.iloc[:, :6]),
        (KPrototypes(), pl.DataFrame(table.astype(object).where(table.notna(), None).to_dict("list"))),
        (AgglomerativeClustering(metric="gower", linkage="average"), table),
        (KMedoids(metric="precomputed"), cdist(X, X)),
    ]
    assert [choose(estimator, rows, method, range(2, 6)).best_k for estimator, rows in cases] == [3] * 4


def test_noise_gets_no_k_from_other_estimators():
    rng = np.random.default_rng(0)
    X = rng.random((600, 2))
    assert choose(GaussianMixture(), X, "bic", range(1, 10)).best_k is None
    assert choose(KMedoids(metric="precomputed"), cdist(X[:150], X[:150]), "silhouette").best_k is None
    assert choose(KModes(), rng.integers(3, size=(200, 6)), "silhouette").best_k is None


def test_a_pipeline_is_scored_after_its_transforms():
    table = pd.DataFrame(blobs() * [1e4, 1, 1, 1]).add_prefix("x")
    pipeline = make_pipeline(StandardScaler(), make_pipeline(KMeans()))
    choice = choose(pipeline, table, "silhouette")
    assert np.bincount(choice.best_estimator.predict(table)).tolist() == [60] * 4
    assert not hasattr(pipeline[0], "mean_")


def test_a_sample_is_declared_and_one_seed_repeats():
    first, second = (choose_k(KMeans(random_state=3), blobs().tolist(), KS, sample_size=100) for _ in range(2))
    assert (first.best_k, len(first.best_estimator.labels_)) == (4, 240)
    assert first.sample == (100, 240)
    assert "sample of 100 of the 240 rows" in first.reason
    assert repr(first) == repr(second)
    assert repr(first).splitlines()[3].split() == ["4", f"{first.scores[2]:.4g}", "<-", "best"]


@pytest.mark.parametrize("method", METHODS)
def test_few_distinct_rows(method):
    X = np.repeat([[0.0, 0.1], [0.7, 0.1], [0.1, 0.9]], 20, axis=0)
    assert choose(KMeans(), X, method).best_k == 3
    assert choose(KMeans(), X[:20], method).best_k is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimator": anyclust.PCA()}, "must be a clusterer"),
        ({"estimator": KMeans}, "must be a clusterer"),
        ({"estimator": KMeans(init=np.zeros((2, 4)))}, "array as init"),
        ({"estimator": KModes(), "method": "bic"}, "needs a likelihood"),
        ({"method": "knee"}, "method must be one of"),
        ({"ks": 5}, "several numbers"),
        ({"ks": []}, "empty"),
        ({"ks": [0, 2]}, "at least 1"),
        ({"ks": range(2, 10**12)}, "only 240 rows"),
        ({"sample_size": 5}, "Raise sample_size"),
        ({"X": [[0.0], [np.nan], [1.0]], "ks": [2]}, "NaN at row 1"),
        ({"X": np.empty((0, 2))}, "0 rows"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        choose_k(**{"estimator": KMeans(), "X": blobs(), "ks": KS} | arguments)


def test_constant_columns_leave_the_bic_of_k_means_as_it_was():
    X = blobs()
    padded = choose(KMeans(), np.column_stack([X, np.full((len(X), 9), 0.1)]), "bic")
    assert padded.best_k == 4
    assert padded.scores[2] == pytest.approx(choose(KMeans(), X, "bic").scores[2])
