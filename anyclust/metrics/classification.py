"""What all scores of a classifier share: counts over one list of classes, and finding classes in that list."""

import numpy as np

from anyclust.core.arrays import HostArray, to_host
from anyclust.core.counts import Counts
from anyclust.frames.cells import is_number
from anyclust.frames.labels import encode_labels, is_continuous, unboxed
from anyclust.metrics.crosstab import check_not_empty, cross_tabulate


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
    if is_number(true[0]) != is_number(pred[0]):
        raise ValueError(
            f"Mix of label input types (string and number): y_true has {true[:3].tolist()}, and y_pred "
            f"{pred[:3].tolist()}. Convert one of them, or use match_labels if y_pred holds clusters."
        )
    classes, positions = np.unique(_joined(true, pred), return_inverse=True)
    return Counts(classes, classes, positions[counts.rows], positions[len(true) + counts.columns], counts.amounts)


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


def positive_class(classes: HostArray, pos_label: object) -> int:
    """Return the position of `pos_label`, or -1 if the only class is another one."""
    known = classes.tolist()
    if pos_label not in known and len(known) > 1:
        raise ValueError(f"pos_label={pos_label!r} is not a valid label. It should be one of {classes}.")
    return int(known.index(pos_label)) if pos_label in known else -1
