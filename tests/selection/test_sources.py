"""Rows that are read a block at a time give the results of rows in memory."""

import dask.array
import dask.dataframe
import h5py
import numpy as np
import pandas as pd
import pytest

from anyclust import GaussianMixture, KMeans, choose_k, config, describe, metrics

LABELS = np.arange(600) % 3
ROWS = 12 * np.eye(3)[LABELS] + np.random.default_rng(0).standard_normal((600, 3))


@pytest.fixture(params=["dask", "dask frame", "hdf5", "mapped"])
def stored(request, tmp_path):
    np.save(tmp_path / "rows.npy", ROWS)
    with h5py.File(tmp_path / "rows.h5", "w") as file, config(memory=100_000), dask.config.set(scheduler="sync"):
        yield {
            "dask": dask.array.from_array(ROWS, chunks=250),
            "dask frame": dask.dataframe.from_pandas(pd.DataFrame(ROWS), npartitions=2),
            "hdf5": file.create_dataset("X", data=ROWS),
            "mapped": np.load(tmp_path / "rows.npy", mmap_mode="r"),
        }[request.param]


@pytest.mark.parametrize(("estimator", "method"), [(KMeans, "elbow"), (KMeans, "silhouette"), (GaussianMixture, "bic")])
def test_choosing_k(stored, estimator, method):
    found, expected = (choose_k(estimator(random_state=0), X, range(2, 5), method) for X in (stored, ROWS))
    assert found.best_k == 3
    assert found.scores[1] == pytest.approx(expected.scores[1])


def test_scores_and_descriptions(stored):
    for score in (metrics.distortion, metrics.calinski_harabasz_score, metrics.davies_bouldin_score):
        assert score(stored, LABELS) == pytest.approx(score(ROWS, LABELS), rel=1e-12)
    assert repr(describe(stored, dask.array.from_array(LABELS, chunks=200))) == repr(describe(ROWS, LABELS))
