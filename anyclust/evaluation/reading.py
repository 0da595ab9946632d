"""What a learning curve says, on a scale from guessing to the best score that can be had."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from anyclust.core.arrays import HostArray

Scorer = Callable[[Any, Any, Any], float]
CLOSE_ENOUGH = 0.1  # of the way from guessing to the target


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


def score_scale(scorer: Scorer | None, y: HostArray, kind: str | None) -> tuple[float, float] | tuple[None, None]:
    """Return the score of always guessing the commonest class, or the mean, and that of knowing the answers."""
    if kind is None:
        return None, None
    models = (DummyRegressor(), _PerfectRegressor()) if kind == "regressor" else (_Guesser(), _PerfectClassifier())
    # Guessing leaves some scores undefined, which is no concern of the caller's.
    with warnings.catch_warnings(action="ignore"):
        try:
            guessing, perfect = (
                float(scorer(model.fit(y, y), y, y) if scorer else model.fit(y, y).score(y, y)) for model in models
            )
        except (AttributeError, IndexError, TypeError, ValueError):
            return None, None  # The caller's scorer looks at more than predictions.
    return (guessing, perfect) if np.isfinite([guessing, perfect]).all() else (None, None)


def read_curve(train: float, validation: float, baseline: float | None, target: float | None) -> tuple[str | None, str]:
    """Return the reading and its reason, from the mean scores at the largest size."""
    if baseline is None or target is None or not np.isfinite(train + validation):
        return (
            None,
            "these scores cannot be set against guessing. Pass y, and a scoring that compares predictions with it.",
        )
    tolerance = CLOSE_ENOUGH * max(target - baseline, 0)
    gap, shortfall = train - validation, target - train
    if target - validation <= tolerance:
        return "neither", f"the validation score, {validation:.3g}, is close to the target, {target:.3g}, or above it."
    if gap >= shortfall:
        also = " The training score falls short of the target too." if shortfall > tolerance else ""
        return "high variance", (
            f"the model scores {train:.3g} on its training rows and {validation:.3g} on new ones. "
            f"More data should help, and so should fewer features or stronger regularisation.{also}"
        )
    also = " The gap to the validation score is wide too." if gap > tolerance else ""
    return "high bias", (
        f"the model scores {train:.3g} even on its training rows, against a target of {target:.3g}. "
        f"More data should not help much. Try more features, a bigger model or weaker regularisation.{also}"
    )
