"""Scaling, PCA and quantising give the same results on rows that arrive a block at a time."""

import pickle

import dask.array as da
import dask.dataframe as dd
import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import anyclust
from anyclust import PCA, StandardScaler, VectorQuantizer

RNG = np.random.default_rng(0)
X = RNG.standard_normal((300, 8)) * np.geomspace(1, 1e-5, 8) @ RNG.standard_normal((8, 8)) + 100
WEIGHTS = RNG.random(300) * (np.arange(300) > 4)
MODELS = [
    StandardScaler(),
    PCA(),
    PCA(3, scale=True, svd_solver="full"),
    PCA(2, svd_solver="randomized", random_state=0),
    VectorQuantizer(3, n_subspaces=2, max_iter=4, random_state=0),
]


@pytest.fixture(params=["dask", "hdf5"])
def stored(request, tmp_path):
    if request.param == "dask":
        yield da.from_array(X, chunks=((1, 4, 6, 289), 8))
        return
    with h5py.File(tmp_path / "rows.h5", "w") as file, anyclust.config(memory=120_000):
        yield file.create_dataset("X", data=X)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_stored_rows_give_the_same_results(stored, model):
    whole, split = (clone(model).fit(rows, sample_weight=WEIGHTS) for rows in (X, stored))
    result = split.transform(stored)
    assert isinstance(result, da.Array if isinstance(stored, da.Array) else np.ndarray)
    assert_allclose(np.asarray(result), whole.transform(X), atol=1e-9)
    assert_allclose(np.asarray(split.inverse_transform(result)), whole.inverse_transform(whole.transform(X)))
    if hasattr(model, "score"):
        assert_allclose(split.score(stored), whole.score(X), rtol=1e-6)


def test_a_dask_frame_keeps_its_names():
    frame = dd.from_pandas(pd.DataFrame(X[:, :3], columns=["a", "b", "c"]), npartitions=2)
    model = StandardScaler().fit(frame)
    assert list(model.feature_names_in_) == ["a", "b", "c"]
    assert_allclose(model.transform(frame).compute().std(axis=0), 1)
    with pytest.raises(ValueError, match="same order"):
        model.transform(frame[["b", "a", "c"]])


def test_a_pickle_leaves_out_lazy_results():
    model = anyclust.KMeans(2, init=X[:2], max_iter=1).fit(da.from_array(X, chunks=(150, 8)))
    assert not hasattr(pickle.loads(pickle.dumps(model)), "labels_")
