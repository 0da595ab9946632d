import pickle
import tracemalloc

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

import anyclust
from anyclust import KModes, KPrototypes

INITS = ["auto", "k-means++", "Huang", "Cao", "random"]


def noisy_codes(n, d, k, noise=0.3, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(k, size=n)
    return np.where(
        rng.random((n, d)) < noise, rng.integers(6, size=(n, d)), rng.integers(6, size=(k, d))[truth]
    ), truth


def mixed_frame(n=300):
    codes, truth = noisy_codes(n, 2, 4)
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "colour": pd.Categorical(np.array(list("abcdef"))[codes[:, 0]]),
            "mass": np.where(rng.random(n) < 0.1, np.nan, rng.normal(truth * 300, 100)),
            "shape": np.array(["u", "v", "w", "x", "y", None])[codes[:, 1]],
            "length": rng.normal(truth % 2, 0.3).astype(np.float32),
        }
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [KModes, KPrototypes])
def test_conforms_to_scikit_learn(kind):
    excused = {"check_sample_weight_equivalence_on_dense_data": "Shuffling changes which rows a seed draws."}
    if kind is KModes:
        excused["check_clustering"] = "Its blobs are continuous, so no two rows share a category."
    check_estimator(kind(3, n_init=1), expected_failed_checks=excused)


@pytest.mark.parametrize("init", INITS)
def test_modes_are_a_fixed_point_and_agree_everywhere(place, init):
    X = (noisy_codes(200, 7, 4)[0] * 5 - 9).astype(np.int32)
    weights = np.random.default_rng(0).integers(0, 4, len(X)).astype(np.float32)
    model = KModes(4, init=init, n_init=1, random_state=0).fit(place.put(X), sample_weight=place.put(weights))
    centres, labels = place.get(model.cluster_centers_), place.get(model.labels_)
    distances = (X[:, None] != centres).sum(axis=2)
    assert centres.dtype == X.dtype
    assert_array_equal(labels, distances.argmin(axis=1))
    assert_array_equal(place.get(model.predict(place.put(X))), labels)
    assert_array_equal(place.get(model.transform(place.put(X))), distances)
    assert model.cost_ == weights @ distances.min(axis=1) == -model.score(X, sample_weight=weights)
    for cluster, centre in enumerate(centres):
        rows, w = X[labels == cluster], weights[labels == cluster]
        assert_array_equal(w @ (rows == centre), np.max([w @ (rows == value) for value in np.unique(X)], axis=0))
    assert_array_equal(labels, KModes(4, init=init, n_init=1, random_state=0).fit_predict(X, sample_weight=weights))


def test_prototypes_agree_everywhere(place):
    X = mixed_frame(150).apply(lambda column: column if column.dtype.kind == "f" else pd.factorize(column)[0])
    X = X.to_numpy(np.float32)
    model = KPrototypes(4, categorical=[0, 2], n_init=1, random_state=0)
    expected = model.fit(X).cluster_centers_
    assert_allclose(place.get(model.fit(place.put(X)).cluster_centers_), expected, rtol=1e-6)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), place.get(model.labels_))


@pytest.mark.parametrize("init", INITS)
@pytest.mark.parametrize("gamma", [None, 5000.0])
def test_cost_and_labels_belong_to_the_prototypes(init, gamma):
    X, numbers = mixed_frame(), ["mass", "length"]
    model = KPrototypes(4, gamma=gamma, init=init, random_state=0).fit(X)
    centres, scale = model.cluster_centers_, 1 if gamma else X[numbers].astype(float).std(ddof=0).to_numpy()
    assert centres.dtypes.equals(X.dtypes)
    assert model.gamma_ == pytest.approx(gamma or 0.5)
    assert_allclose(model.scale_, scale)
    gaps = (X[numbers].to_numpy()[:, None] - centres[numbers].to_numpy()) / scale
    names, wanted = (table[["colour", "shape"]].astype(object).fillna("").to_numpy() for table in (X, centres))
    distances = np.nansum(gaps**2, axis=2) + model.gamma_ * (names[:, None] != wanted).sum(axis=2)
    assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert_array_equal(model.predict(X), model.labels_)
    assert model.cost_ == pytest.approx(distances.min(axis=1).sum(), rel=1e-12)
    assert_allclose(centres[numbers], X[numbers].groupby(model.labels_).mean(), rtol=1e-5)
    assert (np.diff(model.cost_history_) <= 1e-6).all()


def test_the_default_finds_groups_that_plain_starts_miss():
    X, truth = noisy_codes(2000, 20, 25, noise=0.4)
    best = KModes(25, random_state=0).fit(X)
    assert adjusted_rand_score(truth, best.labels_) > 0.98
    assert best.cost_ < KModes(25, init="Huang", n_init=1, random_state=0).fit(X).cost_


@pytest.mark.parametrize("factor", [1e-200, 1e-3, 1e200])
def test_units_do_not_matter(factor):
    X = mixed_frame()
    labels = KPrototypes(4, random_state=0).fit_predict(X)
    assert_array_equal(KPrototypes(4, random_state=0).fit_predict(X.assign(mass=(X["mass"] + 1e6) * factor)), labels)


def test_weights_count_as_copies():
    X = mixed_frame()
    weights, init = np.random.default_rng(0).integers(0, 4, len(X)), X.dropna().iloc[:4]
    weighted = KPrototypes(4, init=init).fit(X, sample_weight=weights)
    repeated = KPrototypes(4, init=init).fit(X.loc[X.index.repeat(weights)])
    assert weighted.cost_ == pytest.approx(repeated.cost_)
    pd.testing.assert_frame_equal(weighted.cluster_centers_, repeated.cluster_centers_)


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
@pytest.mark.parametrize("table", [list, lambda rows: np.array(rows, object), pd.DataFrame])
def test_a_missing_category_is_one_of_its_own(table, missing):
    X = table([["x", "p"], ["x", "p"], [missing, "q"], ["y", "q"]])
    for init in INITS:
        model = KModes(2, init=init, random_state=0).fit(X)
        assert adjusted_rand_score(model.labels_, [0, 0, 1, 1]) == model.cost_ == 1


@pytest.mark.parametrize("gamma", [None, 1.0])
@pytest.mark.parametrize("init", INITS)
def test_an_outlier_leaves_no_cluster_empty(init, gamma):
    X = pd.DataFrame({"x": [*np.arange(29) * 0.01, 1e6], "c": ["a", "b"] * 15})
    assert len(set(KPrototypes(8, init=init, gamma=gamma, random_state=0).fit_predict(X))) == 8


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_prototypes_come_in_the_input_s_order_and_serve_as_init(frame):
    X = frame({"c": ["a", "a", "b", "b"], "x": [0, 1, 10, 11]})
    centres = KPrototypes(2, random_state=0).fit(X).cluster_centers_
    assert type(centres) is frame
    assert sorted(map(tuple, centres.to_numpy())) == [("a", 0.5), ("b", 10.5)]
    assert KPrototypes(2, init=centres).fit(X).cluster_centers_.equals(centres)


def test_unseen_categories_and_missing_numbers_predict():
    model = KPrototypes(2, init=[["a", 0], ["b", 10]], gamma=2).fit([["a", 0], ["a", 1], ["b", 10], ["b", 11]])
    later = [["b", None], [None, 1], *([f"new {i}", 9] for i in range(300))]
    assert model.predict(later).tolist() == [1, 0] + [1] * 300
    assert model.transform(later)[[0, -1]].tolist() == [[2, 0], [74.25, 4.25]]


def test_constant_and_empty_columns_change_nothing():
    X = mixed_frame()
    model = KPrototypes(4, random_state=0).fit(X.assign(same=0.1, none=np.nan))
    assert_array_equal(model.labels_, KPrototypes(4, random_state=0).fit_predict(X))
    assert model.cluster_centers_["none"].isna().all()


@pytest.mark.parametrize("init", INITS)
def test_too_few_distinct_rows(init):
    with pytest.warns(ConvergenceWarning, match=r"\(3\).*too few distinct rows"):
        model = KModes(5, init=init, random_state=0).fit([["a"], ["b"], ["c"]] * 10)
    assert model.cost_ == 0


def test_a_column_of_identifiers_needs_no_table():
    X = np.column_stack([np.arange(20_000), noisy_codes(20_000, 4, 5)[0]])
    model = KModes(200, init="random", n_init=1, max_iter=3, random_state=0)
    model.fit(X[:1000])
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * 20_000 * 8 / 3


@pytest.mark.parametrize("init", ["k-means++", "Huang", "Cao"])
@pytest.mark.parametrize("source", ["memory map", "dask"])
def test_codes_that_are_not_in_memory(tmp_path, source, init):
    X = noisy_codes(600, 6, 3)[0].astype(np.int16)
    X[-50:] += 100  # categories that the first block lacks
    np.save(tmp_path / "codes.npy", X)
    stored = da.from_array(X, (250, 6)) if source == "dask" else np.load(tmp_path / "codes.npy", mmap_mode="r")
    model = KModes(4, init=init, n_init=1, refine=init == "k-means++", random_state=0)
    centres, labels = model.fit(X).cluster_centers_, model.labels_
    with anyclust.config(memory=120_000):
        assert_array_equal(model.fit(stored).labels_, labels)
        assert_array_equal(model.predict(stored), labels)
    assert_array_equal(model.cluster_centers_, centres, strict=True)


def test_a_dask_frame_with_an_empty_partition():
    X = mixed_frame().sort_values("colour").astype({"colour": "string", "shape": "string"}).reset_index(drop=True)
    lazy = dd.from_pandas(X, npartitions=4).astype({"colour": "category"})
    lazy, X = lazy.map_partitions(lambda part: part.loc[75:]), X[75:].astype({"colour": "category"})
    model = KPrototypes(4, init="Cao")
    centres, labels = model.fit(X).cluster_centers_, model.labels_
    assert_array_equal(model.fit(lazy).labels_.compute(), labels)
    assert_array_equal(model.predict(lazy).compute(), labels)
    pd.testing.assert_frame_equal(model.cluster_centers_, centres, check_categorical=False)


def test_the_best_start_runs_on_until_no_centre_changes():
    X, phases = np.random.default_rng(0).standard_normal((5000, 3)), []
    model = KPrototypes(6, random_state=0, callback=lambda progress: phases.append(progress.phase)).fit(X)
    assert phases[-2:] == ["finish"] * 2
    assert_allclose(model.cluster_centers_, pd.DataFrame(X).groupby(model.labels_).mean(), atol=1e-12)
    assert KPrototypes(6, max_iter=3, random_state=0).fit(X).n_iter_ <= 3


def test_a_callback_sees_tables_and_can_stop():
    seen = []
    KPrototypes(4, callback=lambda progress: seen.append(progress) or True).fit(mixed_frame())
    assert [list(progress.centres) for progress in seen] == [list(mixed_frame())]


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"n_clusters": 5}, [["a", 0]] * 3, "n_samples=3"),
        ({"init": "best"}, [["a", 0]] * 3, "init must be one of"),
        ({"init": [["a", 0]]}, [["a", 0]] * 3, "init has 1 rows"),
        ({"init": [["a", 0], ["z", 0]]}, [["a", 0]] * 3, "row 1, column 0"),
        ({}, pd.Series(["a", "b"]), "2D array"),
        ({"gamma": -1}, [["a", 0]] * 3, "gamma"),
        ({}, [["a", 0], ["a", np.inf]], "Column 1 of X contains infinity at row 1"),
        ({"gamma": 1}, [["a", x * 1e200] for x in (0, 1, 10, 11)], "overflow"),
    ],
)
def test_bad_input_leaves_the_model_unfitted(options, X, message):
    model = KPrototypes(**{"n_clusters": 2} | options)
    with pytest.raises(ValueError, match=message):
        model.fit(X)
    assert not hasattr(model, "cluster_centers_")


def test_a_subclass_of_kmodes_may_add_parameters():
    class Named(KModes):
        def __init__(self, n_clusters=2, name="modes"):
            super().__init__(n_clusters, random_state=0)
            self.name = name

    assert Named().fit([["a"], ["a"], ["b"]]).cost_ == 0
