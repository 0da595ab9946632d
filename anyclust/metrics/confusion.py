"""The confusion matrix, and accuracy."""

from typing import Any

import numpy as np

from anyclust.core.arrays import Array, HostArray
from anyclust.core.checks import check_choice, check_flag, warn
from anyclust.core.devices import deliver
from anyclust.core.inputs import as_numbers
from anyclust.metrics.classification import class_counts, select_classes
from anyclust.metrics.crosstab import home_of_pair
from anyclust.metrics.multilabel import Indicators, is_multilabel

NORMALIZE_AXES = {"true": 1, "pred": 0, "all": None}


def confusion_matrix(
    y_true: object, y_pred: object, *, labels: object = None, sample_weight: object = None, normalize: str | None = None
) -> Array:
    """Count the rows of each true class (down) that got each prediction (across).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
    labels : array-like, optional
        The classes to show, in order. The default is all that occur, sorted.
    sample_weight : array-like of shape (n,), optional
    normalize : {"true", "pred", "all"}, optional
        Divide by the totals of the rows, of the columns, or of the table.

    Examples
    --------
    >>> confusion_matrix(["cat", "cat", "dog"], ["cat", "dog", "dog"]).tolist()
    [[1, 1], [0, 1]]
    """
    if normalize is not None:
        check_choice("normalize", normalize, NORMALIZE_AXES)
    counts = class_counts(y_true, y_pred, sample_weight)
    table = (counts if labels is None else select_classes(counts, labels)).dense()
    if normalize is not None:
        table = as_shares(table, normalize)
    elif sample_weight is not None and _holds_integers(sample_weight) and table.max() < 2**53:
        table = table.astype(np.int64)
    if labels is None and len(table) == 1:
        warn("A single label was found in y_true and y_pred. Pass all the classes as `labels` for a full table.")
    return deliver(table, home_of_pair(y_true, y_pred))


def as_shares(table: HostArray, normalize: str) -> HostArray:
    totals = table.sum(axis=NORMALIZE_AXES[normalize], keepdims=True)
    return np.asarray(table / np.where(totals == 0, 1, totals))


def _holds_integers(weights: Any) -> bool:
    dtype = weights.dtype if hasattr(weights, "dtype") else as_numbers(weights, "sample_weight").dtype
    return any(kind in str(dtype).lower() for kind in ("int", "bool"))


def accuracy_score(y_true: object, y_pred: object, *, normalize: bool = True, sample_weight: object = None) -> float:
    """Return the share of rows that are predicted correctly.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,), or 0/1 matrices of shape (n, labels)
        A row of a matrix is correct only if all its labels are.
    normalize : bool, default=True
        If False, return their number, or their weight.
    sample_weight : array-like of shape (n,), optional

    Examples
    --------
    >>> accuracy_score([0, 1, 2, 3], [0, 2, 1, 3])
    0.5
    """
    check_flag("normalize", normalize)
    if is_multilabel(y_true, y_pred):
        indicators = Indicators.read(y_true, y_pred, sample_weight)
        hits, true, pred = indicators.by_row()
        amounts, is_correct = indicators.weights, (hits == true) & (hits == pred)
    else:
        counts = class_counts(y_true, y_pred, sample_weight)
        amounts, is_correct = counts.amounts, counts.rows == counts.columns
    return float(amounts[is_correct].sum() / (amounts.sum() if normalize else 1))
