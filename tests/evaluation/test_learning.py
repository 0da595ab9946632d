import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs, make_circles, make_classification, make_regression
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge
from sklearn.metrics import make_scorer, roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from anyclust.core.arrays import to_host
from anyclust.evaluation import learning_curve

CIRCLES = make_circles(200, noise=0.05, factor=0.5, random_state=0)
NOISY = make_classification(200, flip_y=0.3, random_state=0)
LINE = make_regression(200, 8, noise=5, random_state=0)
QUICK = {"cv": 3, "train_sizes": [0.5, 1.0]}


@pytest.mark.parametrize(
    ("estimator", "data", "scoring", "reading"),
    [
        (LogisticRegression(), CIRCLES, None, "high bias"),
        (LogisticRegression(), CIRCLES, "neg_log_loss", "high bias"),
        (DecisionTreeClassifier(random_state=0), NOISY, None, "high variance"),
        (DecisionTreeClassifier(random_state=0), NOISY, "f1_macro", "high variance"),
        (
            make_pipeline(StandardScaler(), SVC()),
            CIRCLES,
            make_scorer(roc_auc_score, response_method="decision_function"),
            "neither",
        ),
        (DummyClassifier(), (np.zeros((200, 1)), np.arange(200) < 6), None, "high bias"),
        (Ridge(1e5), LINE, None, "high bias"),
        (DecisionTreeRegressor(random_state=0), LINE, "neg_mean_squared_error", "high variance"),
        (Ridge(), LINE, "neg_mean_squared_error", "neither"),
        (GridSearchCV(Ridge(), {"alpha": [1]}, scoring="neg_mean_squared_error", cv=2), LINE, None, "neither"),
        (GaussianMixture(), CIRCLES, None, None),
        (Ridge(), LINE, lambda model, X, y: model.coef_[0], None),
    ],
)
def test_the_reading_names_the_fault(estimator, data, scoring, reading):
    curve = learning_curve(estimator, *data, scoring=scoring, **QUICK)
    assert curve.reading == reading
    assert repr(curve).splitlines()[-1].lower().startswith(reading or "no reading")
    assert not hasattr(estimator, "n_features_in_")


@pytest.mark.parametrize(("scoring", "refit"), [("f1", True), (["accuracy", "f1"], "f1"), ({"mine": "f1"}, "mine")])
def test_the_baseline_shares_the_scoring_of_a_search_in_a_pipeline(scoring, refit):
    search = GridSearchCV(DummyClassifier(), {}, scoring=scoring, refit=refit, cv=2)
    curve = learning_curve(make_pipeline(StandardScaler(), search), NOISY[0], np.arange(200) < 20, **QUICK)
    assert curve.baseline == curve.validation_scores.max() == 0


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_placeholder_is_not_taken_for_a_scoring():
    assert learning_curve(LogisticRegressionCV(Cs=1, cv=2), *CIRCLES, **QUICK).reading == "high bias"


def test_numbers_held_as_objects_have_a_baseline():
    assert learning_curve(
        Recorder(), np.arange(99)[:, None], (np.arange(99) // 50).astype(object), scoring="f1"
    ).reading


def test_a_target_allows_for_noise():
    X, y = make_blobs(300, centers=[[0, 0], [2, 0]], random_state=0)
    assert learning_curve(LogisticRegression(), X, y, **QUICK).reading == "high bias"
    assert learning_curve(LogisticRegression(), X, y, target=0.84, **QUICK).reading == "neither"


def test_the_largest_size_is_plain_cross_validation():
    X, y = NOISY
    folds = StratifiedKFold(4)
    sizes, train, validation = learning_curve(SVC(), pd.DataFrame(X), pd.Series(y).map("c{}".format), cv=folds)
    assert sizes.tolist() == [15, 49, 82, 116, 150]
    assert train.shape == (5, 4)
    np.testing.assert_allclose(validation[-1], cross_val_score(SVC(), X, y, cv=folds))
    precomputed, linear = (
        learning_curve(SVC(kernel=kernel), data, y, **QUICK)
        for kernel, data in (("precomputed", (X @ X.T).tolist()), ("linear", X))
    )
    np.testing.assert_allclose(precomputed.validation_scores, linear.validation_scores)


class Recorder:
    """No more than `fit` and `predict`. Its X holds each row's number."""

    def fit(self, X, y):
        self.rows, self.y = to_host(X)[:, 0], to_host(y)

    def predict(self, X):
        return X[:, 0] >= 50


def record(X, y, **options):
    seen = []

    def note(model, X, y):
        seen.append((model.rows, model.y, to_host(X)[:, 0]))
        return 0.0

    learning_curve(Recorder(), X, y, scoring=note, **options)
    return seen[1::2]


def test_every_subset_of_sorted_labels_has_both_classes(place):
    X, y = place.put(np.arange(100)[:, None]), place.put(np.arange(100) >= 50)
    fits = record(X, y, train_sizes=[10, 40, 80])
    assert [np.bincount(labels).tolist() for _, labels, _ in fits] == [[5, 5]] * 5 + [[20, 20]] * 5 + [[40, 40]] * 5
    assert set(fits[0][0]) < set(fits[5][0])
    assert not any(set(rows) & set(held) for rows, _, held in fits)
    assert learning_curve(Recorder(), X, y, scoring="f1", **QUICK).reading == "neither"


def test_a_rare_class_is_in_the_smallest_subset_and_groups_stay_apart():
    rows = np.arange(100)
    for train, labels, held in record(rows[:, None], rows % 25 == 0, groups=rows // 5, train_sizes=[2, 70]):
        assert labels.any()
        assert not set(train // 5) & set(held // 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train_sizes": [1]}, "one for each class"),
        ({"train_sizes": [161]}, "to 160"),
        ({"train_sizes": [0.5, 2.0]}, "train_sizes must be"),
        ({"cv": 1}, "cv must be at least 2"),
        ({"cv": 201}, "there are 200"),
        ({"target": "high"}, "target must be"),
        ({"scoring": "good"}, "scoring"),
        ({"scoring": roc_auc_score}, "make_scorer"),
        ({"cv": iter([])}, "no folds"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        learning_curve(SVC(), *CIRCLES, **options)
