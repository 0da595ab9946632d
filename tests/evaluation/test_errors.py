from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.svm import SVC

from anyclust.evaluation import worst_errors

X, CODES = make_blobs(150, centers=[[0, 0], [2, 0], [0, 2]], random_state=0)
Y = np.array(["cat", "dog", "fox"])[CODES]


@pytest.mark.parametrize(
    ("model", "y", "confidence"),
    [
        (LogisticRegression(), Y, lambda model, X: model.predict_proba(X).max(axis=1)),
        (RidgeClassifier(), Y, lambda model, X: np.diff(np.sort(model.decision_function(X)))[:, -1]),
        (SVC(), CODES == 1, lambda model, X: np.abs(model.decision_function(X))),
    ],
)
def test_errors_come_most_confident_first(model, y, confidence):
    frame = pd.DataFrame(X, index=np.arange(150)[::-1], columns=["a", "b"])
    predicted, sureness = model.fit(frame, y).predict(frame), confidence(model, frame)
    wrong = sorted(np.flatnonzero(predicted != y), key=lambda row: -sureness[row])
    errors = worst_errors(model, frame, pd.Series(y, index=frame.index))
    assert errors.indices.tolist() == wrong
    np.testing.assert_allclose(errors.confidence, sureness[wrong])
    assert errors.pairs == Counter(zip(errors.true, errors.predicted, strict=True))
    assert errors.pairs == Counter(zip(y[wrong], predicted[wrong], strict=True))
    assert list(errors.pairs.values()) == sorted(errors.pairs.values(), reverse=True)
    first = worst_errors(model, frame, y, count=3)
    assert (first.indices.tolist(), first.n_errors, first.pairs) == (wrong[:3], len(wrong), errors.pairs)


def test_confidence_is_in_the_predicted_class_even_if_another_is_likelier():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.1).fit(X, CODES == 1)
    errors = worst_errors(model, X, CODES == 1)
    shares = model.predict_proba(X[errors.indices])
    np.testing.assert_allclose(errors.confidence, np.where(errors.predicted, shares[:, 1], shares[:, 0]))
    assert errors.confidence[-1] < 0.5


class Threshold:
    def predict(self, X):
        return X[:, 0] > 0

    def decision_function(self, X):
        return X[:, 0]


def test_the_record_prints_as_tables(place):
    rows = place.put(np.array([[1], [-2], [3], [4]], np.float32))
    assert repr(worst_errors(Threshold(), rows, place.put([False, True, False, True]))).splitlines() == [
        "3 of 4 rows misclassified",
        "",
        "row  true   predicted  confidence",
        "  2  False  True                3",
        "  1  True   False               2",
        "  0  False  True                1",
        "",
        "true   predicted  errors",
        "False  True            2",
        "True   False           1",
    ]
    assert repr(worst_errors(Threshold(), rows, [True, False, True, True])) == "0 of 4 rows misclassified"


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="string and number"):
        worst_errors(SVC().fit(X, Y), X, CODES)
    with pytest.raises(ValueError, match="X has 150, y has 149"):
        worst_errors(SVC().fit(X, Y), X, Y[1:])
    with pytest.raises(ValueError, match="decision_function_shape='ovr'"):
        worst_errors(SVC(decision_function_shape="ovo").fit(X, Y), X, Y)
