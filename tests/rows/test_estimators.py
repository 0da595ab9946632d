"""Every method made of passes gives its in-memory answer on the other sources, and the rest refuse them."""

import pickle

import cloudpickle
import dask
import dask.array as da
import dask.dataframe as dd
import h5py
import numpy as np
import pandas as pd
import pytest
from dask.local import get_sync
from numpy.testing import assert_allclose
from oracle import blobs
from sklearn.base import clone

import anyclust
from anyclust import metrics

X, GROUPS = blobs(1200, 4, 4, spread=0.1, dtype=np.float64)
X = X.round(1)
NAMES = np.array(list("abcd"))[GROUPS]


def through_a_pickle(graph, keys, **_):
    """A scheduler that gets its tasks as a cluster would, so a function that holds a row source fails."""
    graph = graph if isinstance(graph, dict) else graph.__dask_graph__()
    sent = cloudpickle.dumps(dict(graph))
    assert b"DaskRows" not in sent
    return get_sync(pickle.loads(sent), keys)


@pytest.fixture(params=["hdf5", "dask"])
def data(request, tmp_path):
    with (
        h5py.File(tmp_path / "X.h5", "w") as file,
        anyclust.config(memory=400_000),
        dask.config.set(scheduler=through_a_pickle),
    ):
        chunks = ((500, 0, 700), 4)
        yield file.create_dataset("X", data=X) if request.param == "hdf5" else da.from_array(X, chunks)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (anyclust.PCA(2), "transform"),
        (anyclust.StandardScaler(), "transform"),
        (anyclust.KModes(3, init="cao"), "predict"),
        (anyclust.LinearSVC(), "decision_function"),
        (anyclust.MiniBatchKMeans(4, init="random", batch_size=100, max_iter=2, random_state=0), "transform"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_estimators(data, model, method):
    weights = np.random.default_rng(0).random(len(X))
    expected, fitted = (clone(model).fit(rows, NAMES, sample_weight=weights) for rows in (X, data))
    found = getattr(pickle.loads(pickle.dumps(fitted)), method)(data)
    assert isinstance(found, da.Array) == isinstance(data, da.Array)
    assert_allclose(np.asarray(found), getattr(expected, method)(X), atol=1e-6)


def test_class_names_are_predicted(data):
    assert np.mean(np.asarray(anyclust.LinearSVC().fit(data, NAMES).predict(data)) == NAMES) > 0.99


def test_quantizer(data):
    model = anyclust.VectorQuantizer(4, random_state=0).fit(data)
    codes = model.transform(data)
    assert np.mean(np.square(np.asarray(model.inverse_transform(codes)) - X)) < 0.015


@pytest.mark.parametrize("method", ["silhouette", "elbow"])
def test_choose_k(data, method):
    model = anyclust.KMeans(refine=False, random_state=0)
    assert anyclust.choose_k(model, data, range(2, 7), method, sample_size=300, random_state=0).best_k == 4


@pytest.mark.parametrize("score", ["calinski_harabasz_score", "davies_bouldin_score"])
def test_scores_that_are_sums(data, score):
    labels = da.from_array(GROUPS, 400) if isinstance(data, da.Array) else GROUPS
    assert getattr(metrics, score)(data, labels) == pytest.approx(getattr(metrics, score)(X, GROUPS))


@pytest.mark.parametrize("name", ["SVC", "KMedoids", "AgglomerativeClustering", "DBSCAN", "silhouette_score"])
def test_methods_that_need_all_rows_say_so(data, name):
    call = metrics.silhouette_score if name == "silhouette_score" else getattr(anyclust, name)().fit
    with pytest.raises(TypeError, match="needs all rows in memory"):
        call(data, GROUPS)


def test_the_columns_of_a_dask_frame_are_checked():
    frame = dd.from_pandas(pd.DataFrame(X, columns=list("abcd")), npartitions=2)
    model = anyclust.KMeans(2, init=X[:2], max_iter=1).fit(frame)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("dcba")])
