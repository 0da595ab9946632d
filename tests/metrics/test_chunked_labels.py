import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from anyclust import metrics
from anyclust.metrics import crosstab

RNG = np.random.default_rng(0)
TRUE = np.sort(RNG.integers(-2, 3, 100))  # so that no chunk has every label
PRED = np.where(RNG.random(100) < 0.6, TRUE, RNG.permutation(TRUE))
WEIGHTS = np.r_[np.zeros(40), RNG.random(60)]


def chunked(values, size=30):
    return da.from_array(values, chunks=size)


@pytest.fixture(autouse=True)
def block_lengths(monkeypatch):
    def count_pairs(first, *others, count=crosstab.count_pairs):
        lengths.append(len(first))
        return count(first, *others)

    lengths = []
    monkeypatch.setattr(crosstab, "count_pairs", count_pairs)
    with dask.config.set(scheduler="synchronous"):
        yield lengths


@pytest.mark.parametrize("dtype", [int, float, str])
def test_chunks_are_counted_one_by_one(dtype, block_lengths):
    true, pred = TRUE.astype(dtype), PRED.astype(dtype)
    expected = metrics.confusion_matrix(true, pred, sample_weight=WEIGHTS)
    block_lengths.clear()
    series = dd.from_pandas(pd.DataFrame({"true": true, "weights": WEIGHTS}), npartitions=3)
    for first, second, weights in [
        (chunked(true), chunked(pred, 45), chunked(WEIGHTS, 20)),
        (true, chunked(pred[:, None]), WEIGHTS),
        (series["true"], pred, series["weights"]),
    ]:
        np.testing.assert_allclose(metrics.confusion_matrix(first, second, sample_weight=weights), expected)
    assert max(block_lengths) <= 34


def test_matched_labels_stay_lazy():
    matched = metrics.match_labels(chunked(TRUE.astype(str)), chunked(7 - PRED))
    np.testing.assert_array_equal(matched.compute(), metrics.match_labels(TRUE.astype(str), 7 - PRED))


def test_a_curve_merges_over_chunks():
    curve = metrics.precision_recall_curve(chunked(TRUE > 0), chunked(PRED / 3))
    for found, expected in zip(curve, metrics.precision_recall_curve(TRUE > 0, PRED / 3), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_a_missing_label_in_a_chunk_is_named():
    with pytest.raises(ValueError, match=r"labels_pred \(counting from row 90\) contains NaN at row 9"):
        metrics.rand_score(TRUE, chunked(np.r_[PRED[1:], np.nan]))
