"""How a learning curve scores an estimator, and what guessing and perfection would score."""

import re
import warnings
from collections.abc import Callable
from functools import partial
from inspect import isfunction
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils import get_tags

from anyclust import metrics
from anyclust.core.arrays import HostArray
from anyclust.selection.pipelines import last_step

Scorer = Callable[[Any, Any, Any], float]


def scorer_of(estimator: Any, scoring: Any) -> Scorer | None:
    """Return None for the estimator's own `score`."""
    scoring = _search_scoring(last_step(estimator)) if scoring is None else scoring
    if isfunction(scoring) and scoring.__module__.startswith(("anyclust.metrics", "sklearn.metrics")):
        raise TypeError("scoring takes (estimator, X, y), not labels. Pass a name, such as 'f1', or use make_scorer.")
    if scoring is None and not hasattr(estimator, "score"):
        raise TypeError(f"{type(estimator).__name__} has no score method. Pass a scoring, such as 'accuracy'.")
    # Unlike scikit-learn's, these scores take arrays on any device.
    ours = re.fullmatch(r"accuracy|(precision|recall|f1)(?:_(micro|macro|weighted|samples))?", str(scoring))
    if ours:
        options = {"average": ours[2]} if ours[2] else {}
        return partial(_score_predictions, partial(getattr(metrics, f"{ours[1] or ours[0]}_score"), **options))
    scorer: Scorer | None = get_scorer(scoring)
    return scorer


def _search_scoring(estimator: Any) -> Any:
    """A search scores by its `scoring`, which the baseline must share."""
    scoring = getattr(estimator, "scoring", None) if hasattr(estimator, "refit") else None
    if isinstance(scoring, dict | list | tuple | set):
        scoring = scoring.get(estimator.refit) if isinstance(scoring, dict) else estimator.refit
        return scoring if isinstance(estimator.refit, str) else None
    return scoring if callable(scoring) or scoring in get_scorer_names() else None


def _score_predictions(metric: Any, estimator: Any, X: Any, y: Any) -> float:
    return float(metric(y, estimator.predict(X)))


def task_of(estimator: Any, y: HostArray | None, scorer: Scorer | None) -> str | None:
    """Return "classifier" or "regressor"; else "other" if a scorer compares its labels with y; else None."""
    if y is None:
        return None
    kind = get_tags(estimator).estimator_type if hasattr(estimator, "__sklearn_tags__") else None
    if kind is None and hasattr(estimator, "predict"):
        return "regressor" if y.dtype.kind == "f" else "classifier"
    return kind if kind in ("classifier", "regressor") else "other" if scorer else None


class _Guesser(DummyClassifier):  # type: ignore[misc]
    def decision_function(self, X: HostArray) -> HostArray:
        shares: HostArray = self.predict_proba(X)
        return shares[:, 1] - shares[:, 0] if shares.shape[1] == 2 else shares


class _PerfectClassifier(_Guesser):
    """It is given the answers in place of X."""

    def predict(self, X: HostArray) -> HostArray:
        return X

    def predict_proba(self, X: HostArray) -> HostArray:
        return np.asarray(X.reshape(-1, 1) == self.classes_, np.float64)


class _PerfectRegressor(DummyRegressor):  # type: ignore[misc]
    def predict(self, X: HostArray) -> HostArray:
        return X


def score_scale(scorer: Scorer | None, y: HostArray, task: str | None) -> tuple[float, float] | tuple[None, None]:
    """Return the score of always guessing the commonest class, or the mean, and that of knowing the answers."""
    if task is None:
        return None, None
    models = (DummyRegressor(), _PerfectRegressor()) if task == "regressor" else (_Guesser(), _PerfectClassifier())
    # Guessing leaves some scores undefined, which is no concern of the caller's.
    with warnings.catch_warnings(action="ignore"):
        try:
            guessing, perfect = (
                float(scorer(model.fit(y, y), y, y) if scorer else model.fit(y, y).score(y, y)) for model in models
            )
        except (AttributeError, IndexError, TypeError, ValueError):
            return None, None  # The caller's scorer looks at more than predictions.
    return (guessing, perfect) if np.isfinite([guessing, perfect]).all() else (None, None)
