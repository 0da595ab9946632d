"""Rows that are sparse, or read a block at a time, give the results of an array in memory."""

import dask.array
import dask.dataframe
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from anyclust import GaussianMixture, KMeans, MiniBatchKMeans, choose_k, config, describe, metrics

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


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows(metric):
    counts = np.random.default_rng(0).poisson(0.05 + 2 * np.repeat(np.eye(3), 8, axis=1)[LABELS[:150]])
    for method in ("elbow", "silhouette"):
        found, expected = (
            choose_k(MiniBatchKMeans(metric=metric, random_state=0), X, range(2, 6), method)
            for X in (sparse.coo_matrix(counts), counts)
        )
        assert (found.best_k, type(found.best_estimator)) == (3, MiniBatchKMeans)
        assert found.scores[1] == pytest.approx(expected.scores[1], rel=1e-6)
    for summary in (
        metrics.davies_bouldin_score,
        metrics.distortion,
        lambda *given: describe(*given)[0].traits[0].effect,
    ):
        assert summary(sparse.csr_array(counts), LABELS[:150]) == pytest.approx(summary(counts, LABELS[:150]))
