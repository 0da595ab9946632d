import os
import signal
from unittest import mock

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs

from anyclust import GaussianMixture, KMeans, MiniBatchKMeans, functional
from anyclust.core.statistics import Listing
from anyclust.rows import open_rows
from anyclust.rows.dask import DaskRows

X, _ = blobs(3000, 4, 6, spread=0.3, dtype=np.float64)
WEIGHTS = np.random.default_rng(0).random(len(X))
FRAME = pd.DataFrame(X, columns=list("abcd"))


def filtered():
    padded = da.from_array(np.concatenate([np.full((700, 4), np.inf), X]), (600, 4))
    return padded[padded[:, 0] < np.inf]


CHUNKINGS = {
    "one": lambda: da.from_array(X, -1),
    "ragged and empty": lambda: da.from_array(X, ((0, 1, 1499, 0, 1500, 0), (1, 3))),
    "many": lambda: da.from_array(X, (80, 4)),
    "unknown": filtered,
    "frame": lambda: dd.from_pandas(FRAME.astype({"b": "Float64"}), npartitions=3),
}


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(cluster, _one_thread):
    with dask.config.set(scheduler=cluster):
        yield cluster


def assert_same_fit(model, expected):
    assert isinstance(model.labels_, da.Array)
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, atol=1e-12)
    assert_array_equal(model.labels_.compute(), expected.labels_)


@pytest.mark.parametrize("chunking", CHUNKINGS)
def test_any_chunks_give_the_fit_of_rows_in_memory(chunking):
    data, options = CHUNKINGS[chunking](), {"init": "k-means||", "refine": chunking != "many", "random_state": 0}
    expected = KMeans(6, **options).fit(FRAME if chunking == "frame" else X, sample_weight=WEIGHTS)
    model = KMeans(6, **options).fit(data, sample_weight=da.from_array(WEIGHTS, 700))
    assert_same_fit(model, expected)
    assert_allclose(model.transform(data).compute(), expected.transform(FRAME if chunking == "frame" else X), atol=1e-9)
    assert model.score(data, sample_weight=WEIGHTS) == pytest.approx(-expected.inertia_)


def test_the_graph_is_computed_once_and_results_are_lazy():
    computed = []
    data = filtered().map_blocks(lambda chunk: computed.append(1) or chunk, meta=X[:0])
    with dask.config.set(scheduler="threads"):
        model = KMeans(6, metric="cosine", random_state=0).fit(data)
        results = [model.labels_, model.predict(data), model.transform(data), *functional.nearest(data, X[:3], 2)]
    assert len(computed) == data.numblocks[0]
    assert [result.dtype.name for result in results] == ["int32", "int32", "float64", "int32", "float64"]
    assert_array_equal(results[1].compute(), model.predict(X))


@pytest.mark.parametrize("is_known", [True, False])
def test_chunks_with_no_room_are_computed_in_each_pass(monkeypatch, is_known):
    monkeypatch.setattr("anyclust.rows.chunks.require_memory", mock.Mock(side_effect=[None, *[MemoryError] * 2]))
    computed = []
    data = da.from_array(X, (1000, 4)).map_blocks(lambda chunk: computed.append(chunk[0, 0]) or chunk, meta=X[:0])
    model = KMeans(6, init=X[:6], max_iter=2).fit(data if is_known else data[data[:, 0] < np.inf])
    kept, *others = sorted(np.unique(computed, return_counts=True)[1])
    assert kept == 1
    assert min(others) > 3
    assert_same_fit(model, KMeans(6, init=X[:6], max_iter=2).fit(X))


@pytest.mark.parametrize("change", [lambda chunk: chunk[:, :2], lambda chunk: chunk[1:]])
def test_chunks_that_are_not_as_declared_are_refused(change):
    data, model = da.from_array(X, (1000, 4)).map_blocks(change), KMeans(3, init=X[:3]).fit(X)
    for use in (lambda: model.predict(data).compute(), lambda: model.fit(data)):
        with pytest.raises(ValueError, match=r"declares \(1000, 4\)"):
            use()


def test_weights_that_are_not_as_declared_are_refused():
    weights = da.from_array(WEIGHTS, 1000).map_blocks(lambda chunk: chunk[1:])
    with pytest.raises(ValueError, match="999 weights in a chunk"):
        KMeans(3, init=X[:3]).fit(da.from_array(X, (1000, 4)), sample_weight=weights)


def test_weighted_batches_take_no_passes(monkeypatch):
    passes, reduce = [], DaskRows.reduce
    monkeypatch.setattr(DaskRows, "reduce", lambda *arguments: passes.append(1) or reduce(*arguments))
    options = {"batch_size": 20, "max_iter": 1, "max_no_improvement": None, "random_state": 0}
    model = MiniBatchKMeans(6, **options).fit(da.from_array(X, (1000, 4)), sample_weight=WEIGHTS)
    assert len(passes) == 2  # for the weights, and for the inertia
    assert_same_fit(model, MiniBatchKMeans(6, **options).fit(X, sample_weight=WEIGHTS))


def test_seeding_takes_a_handful_of_passes(monkeypatch):
    passes, reduce = [], DaskRows.reduce
    monkeypatch.setattr(DaskRows, "reduce", lambda *arguments: passes.append(1) or reduce(*arguments))
    KMeans(200, refine=False, max_iter=1, random_state=0).fit(da.from_array(X, (1000, 4)))
    assert len(passes) <= 10


def test_targets_and_weights_follow_their_rows():
    frame = dd.from_pandas(FRAME.assign(row=range(len(X))), npartitions=4)
    with open_rows(filtered(), frame["row"], targets=frame["row"].to_dask_array()) as rows:
        spans = rows.reduce(lambda block: Listing([(block.first, block.weights[0], block.targets[0])])).items
        assert_array_equal(rows.take(np.array([2999, 5, 5])).targets, [2999, 5, 5])
        with pytest.raises(TypeError, match=r"SVC needs all rows in memory.*compute\(\)"):
            rows.whole("SVC")
    assert spans == [(first,) * 3 for first in (0, 500, 1100, 1700, 2300, 2900)]


@pytest.mark.parametrize(
    ("data", "weights", "message"),
    [
        (lambda data: da.where(data == X[2500, 1], np.nan, data), None, "NaN at row 2500, column 1"),
        (lambda data: da.ma.masked_equal(data, X[2500, 1]), None, "NaN at row 2500, column 1"),
        (lambda data: data[data[:, 0] > 1e9], None, "0 sample"),
        (lambda data: data[:, 0], None, "2D array"),
        (lambda data: data * 1j, None, "complex128"),
        (lambda _: dd.from_pandas(FRAME.assign(b="text"), npartitions=2), None, "Column 'b'"),
        (lambda data: data, da.ones(5), "5 weights, but X has 3000 rows"),
        (lambda data: data, da.arange(2998, -2, -1), "negative at row 2999"),
    ],
)
def test_bad_input_is_named(data, weights, message):
    with pytest.raises((ValueError, TypeError), match=message):
        KMeans(3, random_state=0).fit(data(da.from_array(X, (1000, 4))), sample_weight=weights)


def test_a_lazy_result_places_a_bad_row_in_the_whole_data():
    data = filtered()
    labels = KMeans(3).fit(X).predict(da.where(data == X[2500, 1], np.nan, data))
    with pytest.raises(ValueError, match="row 2500, column 1"):
        labels.compute()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_k_means_on_a_cluster(client, metric):
    options = {"init": "k-means||", "refine": metric == "euclidean", "metric": metric, "random_state": 0, "max_iter": 4}
    expected = KMeans(6, **options).fit(X, sample_weight=WEIGHTS)
    assert_same_fit(KMeans(6, **options).fit(filtered(), sample_weight=WEIGHTS), expected)


def test_a_mixture_on_a_cluster(client):
    data = da.from_array(X, (1500, 4))
    expected, model = (GaussianMixture(3, means_init=X[:3], tol=0.1).fit(rows) for rows in (X, data))
    assert_allclose(model.covariances_, expected.covariances_, atol=1e-10)
    assert_allclose(model.predict_proba(data).compute(), expected.predict_proba(X), atol=1e-9)


def test_a_worker_killed_in_mid_fit_changes_nothing(client):
    """This comes last, since the cluster may be left with one worker."""
    killed = []

    def kill(progress):
        if progress.iteration == 2:
            busiest = max(client.has_what().items(), key=lambda pair: len(pair[1]))[0]
            killed.append(client.run(os.getpid, workers=[busiest])[busiest])
            os.kill(killed[0], getattr(signal, "SIGKILL", signal.SIGTERM))

    options = {"init": X[:12], "max_iter": 6, "tol": 0}
    model = KMeans(12, callback=kill, **options).fit(da.from_array(X, (500, 4)) + 0)
    assert killed
    assert_same_fit(model, KMeans(12, **options).fit(X))
