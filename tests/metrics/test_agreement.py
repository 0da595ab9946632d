import itertools
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.metrics.cluster as peer
from scipy.optimize import linear_sum_assignment

from anyclust import metrics
from anyclust.core.counts import Counts
from anyclust.metrics.agreement import RowPairs
from anyclust.metrics.chance import expected_information

SCORES = [
    *("rand_score", "adjusted_rand_score", "fowlkes_mallows_score", "mutual_info_score", "v_measure_score"),
    *("normalized_mutual_info_score", "adjusted_mutual_info_score", "homogeneity_score", "completeness_score"),
]


def labellings(n, classes, clusters, seed=0):
    rng = np.random.default_rng(seed)
    true = (rng.random(n) ** 2 * classes).astype(np.int64)
    return 7 * true - 3, np.where(rng.random(n) < 0.5, true % clusters, rng.integers(0, clusters, n))


@pytest.mark.parametrize("shape", [(9, 2, 3), (300, 200, 150), (9000, 5, 8)])
def test_scores_equal_scikit_learns(place, shape):
    true, pred = labellings(*shape)
    placed = place.put(true), place.put(pred)
    for name in SCORES:
        score = getattr(metrics, name)(*placed)
        assert type(score) is float
        assert score == pytest.approx(getattr(peer, name)(true, pred), abs=1e-10), name
    for name in ("contingency_matrix", "pair_confusion_matrix"):
        np.testing.assert_array_equal(place.get(getattr(metrics, name)(*placed)), getattr(peer, name)(true, pred))
    table = peer.contingency_matrix(true, pred)
    assert metrics.purity_score(true, placed[1]) == table.max(axis=0).sum() / len(true)
    purities = place.get(metrics.purity_score(placed[0], pred, per_cluster=True))
    np.testing.assert_allclose(purities, table.max(axis=0) / table.sum(axis=0), rtol=1e-6)


@pytest.mark.parametrize("method", ["min", "geometric", "max"])
def test_options_equal_scikit_learns(method):
    true, pred = labellings(200, 4, 9)
    for name, options in [
        ("normalized_mutual_info_score", {"average_method": method}),
        ("adjusted_mutual_info_score", {"average_method": method}),
        ("homogeneity_completeness_v_measure", {"beta": 0.3}),
    ]:
        assert getattr(metrics, name)(true, pred, **options) == pytest.approx(
            getattr(peer, name)(true, pred, **options)
        )


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_strings_score_as_numbers_do(kind):
    true, pred = labellings(100, 4, 5)
    words = kind([f"class {label}" for label in true])
    assert metrics.adjusted_rand_score(words, pred) == metrics.adjusted_rand_score(true, pred)


@pytest.mark.parametrize("name", [name for name in SCORES if name not in SCORES[2:4]] + ["purity_score"])
def test_the_same_partition_scores_exactly_one(name):
    for labels in ([], [3], [3, 3, 3], np.arange(1000), labellings(1000, 30, 1)[0]):
        assert getattr(metrics, name)(labels, -np.array(labels)) == 1


def test_constant_labels_share_no_information():
    equal = np.zeros(1000, int)
    changed = np.r_[1, equal[1:]]
    for method in ("min", "geometric", "arithmetic", "max"):
        assert metrics.normalized_mutual_info_score(equal, changed, average_method=method) == 0
        assert metrics.normalized_mutual_info_score(equal, equal, average_method=method) == 1
        assert metrics.adjusted_mutual_info_score(changed, np.arange(1000), average_method=method) == 0
    assert metrics.v_measure_score(equal, changed, beta=0) == 1


def test_many_labels_need_no_dense_table():
    labels = np.arange(400_000)
    assert metrics.purity_score(labels, labels // 2) == 0.5
    assert metrics.contingency_matrix(labels, labels // 2, sparse=True).nnz == len(labels)
    assert metrics.match_labels(labels // 2, labels[::-1] // 2).tolist() == (labels // 2).tolist()
    with pytest.raises(MemoryError, match="400,000 x 400,000"):
        metrics.contingency_matrix(labels, labels)


def test_pairs_are_exact_beyond_int64():
    size = 10**10
    counts = Counts.from_cells(np.arange(2), np.arange(1), np.arange(2), np.array([size, size]))
    assert RowPairs.of(counts) == (0, 2 * size**2, 0, 2 * size * (size - 1))


def test_chance_is_the_mean_over_all_shuffles():
    true, pred = [0, 0, 0, 0, 1, 2], [0, 0, 0, 0, 0, 1]
    scores = [peer.mutual_info_score(true, order) for order in set(itertools.permutations(pred))]
    assert expected_information(np.bincount(true), np.bincount(pred)) == pytest.approx(np.mean(scores), rel=1e-13)


def test_chance_keeps_its_digits_at_a_billion_rows():
    n, rare, common = 10**9, 3, 4 * 10**8

    def cell(first, second):
        return [
            (Fraction(math.comb(second, x) * math.comb(n - second, first - x), math.comb(n, first)), x)
            for x in range(4)
        ]

    exact = 0.0
    for second in (common, n - common):
        for chance, x in cell(rare, second):
            for shared, first in ((x, rare), (second - x, n - rare)):
                if shared:
                    exact += chance * shared / n * math.log1p(Fraction(shared * n, first * second) - 1)
    found = expected_information(np.array([rare, n - rare]), np.array([common, n - common]))
    assert found == pytest.approx(exact, rel=1e-6, abs=0)


def test_a_contingency_table_may_be_sparse_or_hold_shares():
    true, pred = labellings(100, 4, 5)
    table, expected = metrics.contingency_matrix(true, pred, sparse=True), peer.mutual_info_score(true, pred)
    for contingency in (table, table.toarray() / 100, np.pad(table.toarray(), 1)):
        assert metrics.mutual_info_score(None, None, contingency=contingency) == pytest.approx(expected)
    np.testing.assert_array_equal(metrics.contingency_matrix(true, pred, eps=0.5), table.toarray() + 0.5)


@pytest.mark.parametrize("shape", [(12, 3, 3), (40, 12, 7), (40, 7, 12), (200, 60, 60), (500, 5, 5)])
def test_matching_is_the_best_one_to_one_renaming(shape):
    for seed in range(20):
        true, pred = labellings(*shape, seed)
        if seed % 2:
            pred = np.random.default_rng(seed).permutation(pred)
        matched, table = metrics.match_labels(true, pred), peer.contingency_matrix(true, pred)
        assert (matched == true).sum() == table[linear_sum_assignment(table, maximize=True)].sum()
        assert metrics.rand_score(matched, pred) == 1
        assert len(set(matched) - set(true)) == max(table.shape[1] - table.shape[0], 0)


def test_spare_clusters_get_labels_of_their_own(place):
    pred = place.put([4, 4, 5, 6])
    assert place.get(metrics.match_labels(np.array([255, 255, 255, 0], np.uint8), pred)).tolist() == [255, 255, 256, 0]
    assert metrics.match_labels(["a", "a", "a", "unmatched 1"], pred).tolist() == [
        "a",
        "a",
        "unmatched 2",
        "unmatched 1",
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.rand_score([0, 1], [0, 1, 1]), r"inconsistent numbers of samples: \[2, 3\]"),
        (lambda: metrics.rand_score([0, 1], [0, np.nan]), "labels_pred contains NaN at row 1"),
        (lambda: metrics.adjusted_mutual_info_score([0], [0], average_method="mean"), "average_method must be one of"),
        (lambda: metrics.contingency_matrix([0], [0], eps=1, sparse=True), "Cannot set 'eps'"),
        (lambda: metrics.contingency_matrix([0] * 200, [0] * 200, dtype=np.int8), "200 overflows dtype=int8"),
        (lambda: metrics.mutual_info_score(None, None, contingency=[[1, -1]]), "0 or more"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_continuous_labels_draw_a_warning():
    with pytest.warns(UserWarning, match="labels_pred has continuous values"):
        metrics.adjusted_rand_score([0, 1], [0.1, 0.7])


@pytest.mark.parametrize("kind", [object, "S1", "datetime64[ns]", "timedelta64[s]", bool])
def test_matched_labels_can_be_scored_whatever_their_kind(kind):
    true, pred = np.array([0, 0, 1, 1]).astype(kind), [0, 1, 2, 2]
    matched = metrics.match_labels(true, pred)
    assert metrics.rand_score(matched, pred) == 1
    assert (matched == true).sum() == 3


def test_a_spare_cluster_is_never_called_noise():
    assert metrics.match_labels([-3, -3, -3, -2], [0, 0, 1, 2]).tolist() == [-3, -3, 0, -2]


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_the_scale_of_a_contingency_table_does_not_matter(size):
    table = np.array([[1, 2], [3, 1]])
    expected = peer.mutual_info_score(None, None, contingency=table)
    assert metrics.mutual_info_score(None, None, contingency=table * size) == pytest.approx(expected, rel=1e-12)
