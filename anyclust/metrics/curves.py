"""Precision and recall at every threshold."""

import numpy as np

from anyclust.core.arrays import Array, HostArray
from anyclust.core.checks import check_flag, warn
from anyclust.core.counts import add_by_code
from anyclust.core.devices import deliver
from anyclust.frames.labels import is_continuous
from anyclust.metrics.classification import positive_class
from anyclust.metrics.crosstab import check_not_empty, cross_tabulate, home_of_pair


def precision_recall_curve(
    y_true: object,
    y_score: object,
    *,
    pos_label: object = None,
    sample_weight: object = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """Return the precision and recall of calling a row positive if its score reaches each threshold.

    Parameters
    ----------
    y_true : array-like of shape (n,)
    y_score : array-like of shape (n,)
        Probabilities or decision values, higher for the positive class.
    pos_label : optional
        The positive class, against all others. It may be left out if the classes are 0 and 1, or -1 and 1.
    sample_weight : array-like of shape (n,), optional
    drop_intermediate : bool, default=False
        Leave out the points that lie between two others of the same recall.

    Returns
    -------
    precision, recall : arrays of shape (m + 1,)
        They end with 1 and 0, which have no threshold.
    thresholds : array of shape (m,)
        The distinct scores, rising.

    Examples
    --------
    >>> precision, recall, thresholds = precision_recall_curve([0, 1, 1], [0.1, 0.4, 0.8])
    >>> recall.tolist(), thresholds.tolist()
    ([1.0, 1.0, 0.5, 0.0], [0.1, 0.4, 0.8])
    """
    check_flag("drop_intermediate", drop_intermediate)
    thresholds, hits, predicted = _outcomes_by_threshold(y_true, y_score, pos_label, sample_weight)
    if drop_intermediate and len(hits) > 2:
        is_corner = np.concatenate([[True], hits[2:] != hits[:-2], [True]])
        thresholds, hits, predicted = thresholds[is_corner], hits[is_corner], predicted[is_corner]
    if hits[0] == 0:
        warn("No positive class found in y_true, so the recall is 1 at every threshold.")
    precision, recall = np.ones(len(hits) + 1), np.ones(len(hits) + 1)
    np.divide(hits, predicted, out=precision[:-1])
    np.divide(hits, hits[0], out=recall[:-1], where=hits[0] != 0)
    recall[-1] = 0
    home = home_of_pair(y_true, y_score)
    return deliver(precision, home), deliver(recall, home), deliver(thresholds, home)


def _outcomes_by_threshold(
    y_true: object, y_score: object, pos_label: object, sample_weight: object
) -> tuple[HostArray, HostArray, HostArray]:
    counts = cross_tabulate(y_true, y_score, sample_weight, ("y_true", "y_score"))
    check_not_empty(counts)
    scores = counts.seconds
    if scores.dtype.kind not in "biuf" and not isinstance(scores[0], int | float | np.number):
        raise ValueError(f"y_score must hold numbers, but has {scores[:3].tolist()}. Pass scores, not classes.")
    # Cells come row by row, so those of one class are a run.
    start, stop = np.searchsorted(counts.rows, _find_positive(counts.firsts, pos_label) + np.arange(2))
    hits = add_by_code(counts.columns[start:stop], counts.amounts[start:stop], len(scores))
    totals = counts.column_totals()
    if not totals.all():
        scores, hits, totals = (column[totals > 0] for column in (scores, hits, totals))
    return scores, np.cumsum(hits[::-1])[::-1], np.cumsum(totals[::-1])[::-1]


def _find_positive(classes: HostArray, pos_label: object) -> int:
    if is_continuous(classes):
        raise ValueError("continuous format is not supported: y_true must hold classes, and the scores come second.")
    if pos_label is not None:
        return positive_class(classes, pos_label)
    if len(classes) > 2:
        raise ValueError("multiclass format is not supported, unless pos_label sets one class against the rest.")
    known = classes.tolist()
    if not any(set(known) <= {negative, 1} for negative in (0, -1)):
        raise ValueError(
            f"y_true takes value in {{{', '.join(map(repr, known))}}} and pos_label is not specified: either make "
            "y_true take value in {0, 1} or {-1, 1} or pass pos_label explicitly."
        )
    return positive_class(classes, 1)
