"""Precision, recall and F1."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.checks import check_choice, warn
from anyclust.core.counts import add_by_code
from anyclust.core.devices import deliver
from anyclust.metrics.classification import class_counts, positions_among, positive_class
from anyclust.metrics.crosstab import home_of_pair
from anyclust.metrics.multilabel import Indicators, Outcomes, is_multilabel


@dataclass(frozen=True)
class _Ratio:
    """A score that divides the hits by something."""

    title: str
    lacking: str  # what a class has none of, if the divisor is 0
    divisor: Callable[[Outcomes], HostArray]

    def score(
        self,
        y_true: object,
        y_pred: object,
        labels: object,
        pos_label: object,
        average: str | None,
        sample_weight: object,
        zero_division: Any,
    ) -> Any:
        _check_options(pos_label, average, zero_division)
        outcomes, weights = _find_outcomes(y_true, y_pred, labels, pos_label, average, sample_weight)
        if average == "micro":
            outcomes = Outcomes(*(amounts.sum(keepdims=True) for amounts in outcomes))
        divisor = self.divisor(outcomes)
        scores = np.full(len(divisor), 0.0 if zero_division == "warn" else float(zero_division))
        np.divide(outcomes.hits, divisor, out=scores, where=divisor != 0)
        if zero_division == "warn" and not divisor.all():
            self._warn(average, len(scores))
        if average is None:
            return deliver(scores, home_of_pair(y_true, y_pred))
        return _mean_of_known(scores, outcomes.true if average == "weighted" else weights)

    def _warn(self, average: str | None, count: int) -> None:
        scored, counted = ("samples", "labels") if average == "samples" else ("labels", "samples")
        # Whoever filters scikit-learn's warning has imported it. It is a UserWarning, which serves everyone else.
        category = getattr(sys.modules.get("sklearn.exceptions"), "UndefinedMetricWarning", UserWarning)
        warn(
            f"{self.title} is ill-defined and being set to 0.0 {'due to' if count == 1 else f'in {scored} with'} no "
            f"{self.lacking} {counted}. Use `zero_division` parameter to control this behavior.",
            category,
        )


_PRECISION = _Ratio("Precision", "predicted", lambda outcomes: outcomes.predicted)
_RECALL = _Ratio("Recall", "true", lambda outcomes: outcomes.true)
_F1 = _Ratio("F-score", "true nor predicted", lambda outcomes: (outcomes.true + outcomes.predicted) / 2)


def _check_options(pos_label: object, average: str | None, zero_division: object) -> None:
    if average is not None:
        check_choice("average", average, ("binary", "micro", "macro", "weighted", "samples"))
    is_allowed = isinstance(zero_division, Real) and (zero_division in (0, 1) or zero_division != zero_division)
    if not is_allowed and zero_division != "warn":
        raise ValueError(f"zero_division must be 'warn', 0, 1 or NaN, not {zero_division!r}.")
    if average != "binary" and pos_label not in (None, 1):
        warn(f"pos_label={pos_label!r} is ignored when average={average!r}. Pass labels=[pos_label] for one class.")


def _find_outcomes(
    y_true: object, y_pred: object, labels: object, pos_label: object, average: str | None, sample_weight: object
) -> tuple[Outcomes, HostArray | None]:
    """Return the outcomes to score, with their weights if they are those of rows."""
    if is_multilabel(y_true, y_pred):
        indicators = Indicators.read(y_true, y_pred, sample_weight, labels)
        if average == "binary":
            raise _average_error("multilabel-indicator", average, "samples")
        return (indicators.by_row(), indicators.weights) if average == "samples" else (indicators.by_label(), None)
    counts = class_counts(y_true, y_pred, sample_weight)
    classes = counts.firsts
    if average == "samples" or (average == "binary" and len(classes) > 2):
        raise _average_error("multiclass" if len(classes) > 2 else "binary", average)
    hits = add_by_code(counts.rows, counts.amounts * (counts.rows == counts.columns), len(classes))
    outcomes = Outcomes(hits, counts.row_totals(), counts.column_totals())
    if average != "binary" and labels is None:
        return outcomes, None
    positions = (
        np.array([positive_class(classes, pos_label)]) if average == "binary" else positions_among(classes, labels)
    )
    return Outcomes(*(np.where(positions < 0, 0, amounts[positions]) for amounts in outcomes)), None


def _average_error(kind: str, average: str | None, *more: str) -> ValueError:
    choices = [None, "micro", "macro", "weighted", *more]
    return ValueError(
        f"Target is {kind} but average={average!r}. Please choose another average setting, one of {choices}."
    )


def _mean_of_known(scores: HostArray, weights: HostArray | None) -> float:
    is_known = ~np.isnan(scores)
    if not is_known.any():
        return float("nan")
    if weights is None or not weights[is_known].any():
        return float(scores[is_known].mean())
    return float(np.average(scores[is_known], weights=weights[is_known]))


def precision_score(
    y_true: object,
    y_pred: object,
    *,
    labels: object = None,
    pos_label: object = 1,
    average: str | None = "binary",
    sample_weight: object = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return the share of the rows predicted to be of a class that are. The parameters are those of `f1_score`.

    Examples
    --------
    >>> precision_score([0, 1, 0, 0], [0, 1, 1, 0])
    0.5
    """
    return _PRECISION.score(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)


def recall_score(
    y_true: object,
    y_pred: object,
    *,
    labels: object = None,
    pos_label: object = 1,
    average: str | None = "binary",
    sample_weight: object = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return the share of the rows of a class that are found. The parameters are those of `f1_score`.

    Examples
    --------
    >>> recall_score(["a", "a", "b"], ["a", "b", "b"], average=None).tolist()
    [0.5, 1.0]
    """
    return _RECALL.score(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)


def f1_score(
    y_true: object,
    y_pred: object,
    *,
    labels: object = None,
    pos_label: object = 1,
    average: str | None = "binary",
    sample_weight: object = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return the harmonic mean of precision and recall.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,), or 0/1 matrices of shape (n, labels)
    labels : array-like, optional
        The classes to score, in order. The default is all that occur, sorted. ``average="binary"`` ignores it.
    pos_label : default=1
        The class that ``average="binary"`` scores.
    average : {"binary", "micro", "macro", "weighted", "samples"} or None, default="binary"
        "micro" pools the counts of all classes. "macro" is the mean over classes, and "weighted" weighs each by its
        true rows. "samples" is the mean over the rows of 0/1 matrices. None gives an array with each class's score.
    sample_weight : array-like of shape (n,), optional
    zero_division : {"warn", 0, 1, nan}, default="warn"
        The score of 0 / 0. "warn" is 0 with a warning, and NaN is left out of means.

    Examples
    --------
    >>> f1_score(["spam", "spam", "spam", "ham"], ["spam", "ham", "ham", "ham"], pos_label="spam")
    0.5
    """
    return _F1.score(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
