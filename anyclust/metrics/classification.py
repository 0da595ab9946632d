"""The confusion matrix and accuracy, and the counts that all scores of a classifier share."""

from typing import Any

import numpy as np

from anyclust.core.arrays import Array, HostArray, to_host
from anyclust.core.checks import check_choice, check_flag, warn
from anyclust.core.counts import Counts
from anyclust.core.devices import deliver
from anyclust.core.inputs import as_numbers
from anyclust.frames.labels import as_label_array, encode_labels
from anyclust.metrics.crosstab import cross_tabulate, home_of_pair, is_continuous
from anyclust.metrics.multilabel import Indicators, is_multilabel

__all__ = ["accuracy_score", "confusion_matrix"]


def class_counts(y_true: object, y_pred: object, sample_weight: object = None) -> Counts:
    """Return square counts, over the classes that either side has."""
    counts = cross_tabulate(y_true, y_pred, sample_weight, ("y_true", "y_pred"))
    check_not_empty(counts)
    true, pred = (unboxed(labels) for labels in (counts.firsts, counts.seconds))
    if is_continuous(true) or is_continuous(pred):
        kinds = " and ".join(dict.fromkeys(map(_kind_of, (true, pred))))
        raise ValueError(
            f"Classification metrics can't handle {'a mix of ' if ' ' in kinds else ''}{kinds} targets. "
            "Pass classes, not scores or probabilities."
        )
    if _is_number(true[0]) != _is_number(pred[0]):
        raise ValueError(
            f"Mix of label input types (string and number): y_true has {true[:3].tolist()}, and y_pred "
            f"{pred[:3].tolist()}. Convert one of them, or use match_labels if y_pred holds clusters."
        )
    classes, positions = np.unique(_joined(true, pred), return_inverse=True)
    return Counts(classes, classes, positions[counts.rows], positions[len(true) + counts.columns], counts.amounts)


def check_not_empty(counts: Counts) -> None:
    if not len(counts.amounts):
        raise ValueError("Found empty input array (e.g., `y_true` or `y_pred`) while a minimum of 1 is required.")


def _is_number(label: object) -> bool:
    return isinstance(label, int | float | np.number | np.bool_)


def unboxed(labels: HostArray) -> HostArray:
    """Numbers that are held as objects count as numbers."""
    is_boxed = labels.dtype == object and labels.ndim == 1 and len(labels) and _is_number(labels[0])
    plain: HostArray = as_label_array(labels.tolist(), "labels") if is_boxed else labels
    return plain


def _joined(true: HostArray, pred: HostArray) -> HostArray:
    """NumPy would join int64 and uint64 as float64, which cannot tell large labels apart."""
    joined = np.concatenate([true, pred])
    is_rounded = joined.dtype.kind == "f" and true.dtype.kind in "iu" and pred.dtype.kind in "iu"
    return np.concatenate([true, pred], dtype=object) if is_rounded else joined


def _kind_of(labels: HostArray) -> str:
    return "continuous" if is_continuous(labels) else "binary" if len(labels) <= 2 else "multiclass"


def positions_among(classes: HostArray, labels: object) -> HostArray:
    """Return where each of the caller's `labels` is in `classes`, or -1."""
    wanted, codes = encode_labels(labels, "labels")
    if not len(wanted):
        raise ValueError("'labels' should contain at least one label.")
    known = {label: position for position, label in enumerate(classes.tolist())}
    return np.array([known.get(label, -1) for label in wanted.tolist()])[to_host(codes)]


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
        check_choice("normalize", normalize, ("true", "pred", "all"))
    counts = class_counts(y_true, y_pred, sample_weight)
    table = (counts if labels is None else select_classes(counts, labels)).dense()
    if normalize is not None:
        totals = table.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
        table = table / np.where(totals == 0, 1, totals)
    elif sample_weight is not None and _holds_integers(sample_weight) and table.max() < 2**53:
        table = table.astype(np.int64)
    if labels is None and len(table) == 1:
        warn("A single label was found in y_true and y_pred. Pass all the classes as `labels` for a full table.")
    return deliver(table, home_of_pair(y_true, y_pred))


def _holds_integers(weights: Any) -> bool:
    dtype = weights.dtype if hasattr(weights, "dtype") else as_numbers(weights, "sample_weight").dtype
    return any(kind in str(dtype).lower() for kind in ("int", "bool"))


def select_classes(counts: Counts, labels: object) -> Counts:
    """Keep the cells of the listed classes, in that order, for `dense`. Labels become their old positions, or -1."""
    positions = positions_among(counts.firsts, labels)
    present = positions[positions >= 0]
    if len(np.unique(present)) < len(present):
        raise ValueError("'labels' names a class twice. List each one once.")
    places = np.full(len(counts.firsts), -1)
    places[present] = np.flatnonzero(positions >= 0)
    rows, columns = places[counts.rows], places[counts.columns]
    if rows.max() < 0:
        raise ValueError(f"At least one label specified must be in y_true, whose classes are among {counts.firsts}.")
    kept = (rows >= 0) & (columns >= 0)
    return Counts(positions, positions, rows[kept], columns[kept], counts.amounts[kept])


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
