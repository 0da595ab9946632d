import itertools

import numpy as np
import pandas as pd
import pytest
import sklearn.metrics as peer
from scipy.sparse import csr_matrix
from sklearn.exceptions import UndefinedMetricWarning

from anyclust import metrics

RATIOS = ["precision_score", "recall_score", "f1_score"]
RNG = np.random.default_rng(0)
# Class 9 is never predicted, and class 4 never true.
TRUE = RNG.choice([-2, 0, 1, 9], 200)
PRED = np.where((RNG.random(200) < 0.6) & (TRUE != 9), TRUE, RNG.choice([-2, 0, 1, 4], 200))
WEIGHTS = RNG.integers(0, 4, 200) / 4
SCORES = np.round(RNG.normal(TRUE == 1), 1).astype(np.float32)


@pytest.mark.parametrize("name", RATIOS)
@pytest.mark.parametrize("average", [None, "micro", "macro", "weighted"])
def test_ratios_equal_scikit_learns(name, average):
    for labels, weights, zero in itertools.product([None, [9, 77, 0]], [None, WEIGHTS], [1, np.nan]):
        options = {"average": average, "labels": labels, "sample_weight": weights, "zero_division": zero}
        np.testing.assert_allclose(
            getattr(metrics, name)(TRUE, PRED, **options), getattr(peer, name)(TRUE, PRED, **options)
        )


@pytest.mark.parametrize("classes", [(False, True), (-1.0, 1.0), ("spam", "ham")])
def test_binary_scores_follow_the_positive_class(classes):
    true, pred = (np.array(classes)[1 * (labels == 1)] for labels in (TRUE, PRED))
    for name, positive in itertools.product(RATIOS, classes):
        score = getattr(metrics, name)(pd.Series(true, dtype=object), pred, pos_label=positive)
        assert type(score) is float
        assert score == pytest.approx(getattr(peer, name)(true, pred, pos_label=positive))


@pytest.mark.parametrize("weights", [None, WEIGHTS.astype(np.float32)])
def test_results_stay_on_the_device(place, weights):
    true, pred, placed = place.put(TRUE), place.put(PRED), None if weights is None else place.put(weights)
    for name, options in [("confusion_matrix", {}), ("f1_score", {"average": None})]:
        found = place.get(getattr(metrics, name)(true, pred, sample_weight=placed, **options))
        np.testing.assert_allclose(found, getattr(peer, name)(TRUE, PRED, sample_weight=weights, **options), rtol=1e-6)
    for normalize in (True, False):
        expected = peer.accuracy_score(TRUE, PRED, sample_weight=weights, normalize=normalize)
        assert metrics.accuracy_score(TRUE, pred, sample_weight=weights, normalize=normalize) == pytest.approx(expected)
    for drop in (False, True):
        options = {"pos_label": 1, "drop_intermediate": drop}
        curve = metrics.precision_recall_curve(true, place.put(SCORES), sample_weight=placed, **options)
        expected = peer.precision_recall_curve(TRUE, SCORES, sample_weight=weights, **options)
        for ours, theirs in zip(curve, expected, strict=True):
            np.testing.assert_allclose(place.get(ours), theirs, rtol=1e-6)


@pytest.mark.parametrize("normalize", [None, "true", "pred", "all"])
def test_confusion_matrices_equal_scikit_learns(normalize):
    for labels, weights in itertools.product(
        [None, [9, 77, 0, 4]], [None, WEIGHTS, (4 * WEIGHTS).astype(int).tolist()]
    ):
        options = {"labels": labels, "sample_weight": weights, "normalize": normalize}
        expected = peer.confusion_matrix(TRUE, PRED, **options)
        np.testing.assert_allclose(metrics.confusion_matrix(TRUE, PRED, **options), expected, strict=True)


@pytest.mark.parametrize("kind", [np.array, np.ndarray.tolist, csr_matrix])
def test_rows_with_several_labels(kind):
    true, pred = np.random.default_rng(0).integers(0, 2, (2, 200, 3))
    for average, labels in itertools.product([None, "micro", "weighted", "samples"], [None, [2, 0]]):
        options = {"average": average, "labels": labels, "sample_weight": WEIGHTS, "zero_division": 0}
        np.testing.assert_allclose(
            metrics.f1_score(kind(true), kind(pred), **options), peer.f1_score(true, pred, **options)
        )
    assert metrics.accuracy_score(kind(true), kind(pred)) == peer.accuracy_score(true, pred)


def test_large_labels_are_never_rounded():
    large = [2**63 - 1, 2**63 - 2]
    assert metrics.accuracy_score(np.array(large, np.uint64), large[::-1]) == 0
    assert metrics.accuracy_score([2**63 + 1, -1, 3], [2**63 + 2, -1, 4]) == 1 / 3


def test_undefined_scores_warn():
    with pytest.warns(UndefinedMetricWarning, match="Precision .* no predicted samples"):
        assert metrics.precision_score([0, 1], [0, 0]) == 0
    with pytest.warns(UserWarning, match="No positive class"):
        assert metrics.precision_recall_curve([0, 0], [1, 2])[1].tolist() == [1, 1, 0]
    with pytest.warns(UserWarning, match="A single label"):
        metrics.confusion_matrix([1], [1])
    with pytest.warns(UserWarning, match="pos_label=0 is ignored"):
        metrics.f1_score([0, 1], [0, 1], pos_label=0, average="macro")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.f1_score(TRUE, PRED), "multiclass but average='binary'"),
        (lambda: metrics.f1_score(["a", "b"], ["a", "b"]), "pos_label=1 is not a valid label"),
        (lambda: metrics.f1_score([0, 1], [0, 1], zero_division=2), "zero_division must be"),
        (lambda: metrics.accuracy_score(["0", "1"], [0, 1]), "string and number"),
        (lambda: metrics.accuracy_score([0, 1], [0.2, 0.9]), "not scores or probabilities"),
        (lambda: metrics.accuracy_score([0, 1], [[0.8, 0.2], [0.1, 0.9]]), "class of the highest"),
        (lambda: metrics.accuracy_score([[0, 2]], [[0, 1]]), "only 0 and 1"),
        (lambda: metrics.accuracy_score([], []), "empty input"),
        (lambda: metrics.accuracy_score([0, 1], [0, 1], sample_weight=[1]), r"\[2, 2, 1\]"),
        (lambda: metrics.accuracy_score([0, 1], [0, 1], sample_weight=[1, -1]), "negative at row 1"),
        (lambda: metrics.confusion_matrix([0, 1], [0, 1], labels=["0"]), "At least one label"),
        (lambda: metrics.confusion_matrix([0, 1], [0, 1], labels=[0, 0]), "twice"),
        (lambda: metrics.precision_recall_curve([1, 2], [0.1, 0.2]), "pos_label is not specified"),
        (lambda: metrics.precision_recall_curve([0, 1], [0.1, 0.2], pos_label="1"), "not a valid label"),
        (lambda: metrics.precision_recall_curve([0, 1], [0.1, np.nan]), "y_score contains NaN"),
        (lambda: metrics.precision_recall_curve([0, 1], ["a", "b"]), "y_score must hold numbers"),
        (lambda: metrics.precision_recall_curve([0.1, 0.2], [0, 1]), "scores come second"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_scores_need_neither_numba_nor_scikit_learn(run_python):
    script = """
import sys
sys.modules.update(dict.fromkeys(["numba", "llvmlite", "sklearn"]))
from anyclust.metrics.information import adjusted_mutual_info_score
from anyclust.metrics.precision import precision_score
print(precision_score([0, 1], [0, 0]), adjusted_mutual_info_score(["a", "a", "b", "b"], [0, 1, 0, 1]) < 0)
"""
    assert run_python("-c", script).split() == ["0.0", "True"]
