"""The rows that a classifier gets wrong, for looking at by hand."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.checks import check_integer
from anyclust.core.printing import format_table
from anyclust.frames.fetching import as_host, encode_on_host
from anyclust.frames.indexing import count_rows, take_rows
from anyclust.metrics.classification import class_counts, positions_among

_PRINTED = 10


@dataclass(frozen=True, repr=False, eq=False)
class WorstErrors:
    """What `worst_errors` found, on the host. It prints the first few rows and pairs as tables.

    Attributes
    ----------
    indices : ndarray of shape (m,)
        The positions in X of the misclassified rows, most confident first.
    true, predicted : ndarray of shape (m,)
    confidence : ndarray of shape (m,)
        The predicted class's probability; failing that, its decision value's lead over the next; else NaN.
    pairs : dict
        The number of all errors for each (true, predicted) pair of classes, commonest first.
    n_errors, n_rows : int
    """

    indices: HostArray
    true: HostArray
    predicted: HostArray
    confidence: HostArray
    pairs: dict[tuple[Any, Any], int]
    n_errors: int
    n_rows: int

    def __repr__(self) -> str:
        summary = f"{self.n_errors:,} of {self.n_rows:,} rows misclassified"
        if not self.n_errors:
            return summary
        columns = (column[:_PRINTED] for column in (self.indices, self.true, self.predicted, self.confidence))
        rows = format_table(["row", "true", "predicted", "confidence"], zip(*columns, strict=True))
        pairs = [(*pair, count) for pair, count in list(self.pairs.items())[:_PRINTED]]
        return "\n\n".join([summary, rows, format_table(["true", "predicted", "errors"], pairs)])


def worst_errors(estimator: Any, X: Any, y: Any, *, count: int | None = None) -> WorstErrors:
    """List the rows that a fitted classifier gets wrong, most confident first.

    Use the validation set: a test set whose errors have guided a change no longer gives an honest score.

    Parameters
    ----------
    estimator : fitted classifier or pipeline
    X : array, frame or list
    y : array-like of shape (n,)
    count : int, optional
        The most rows to list. By default, all.

    Returns
    -------
    WorstErrors

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> model = LogisticRegression().fit([[0], [1], [4], [5]], ["low", "low", "high", "high"])
    >>> errors = worst_errors(model, [[0], [3], [9]], ["low", "low", "low"])
    >>> errors.indices.tolist(), errors.pairs
    ([2, 1], {('low', 'high'): 2})
    """
    count = None if count is None else check_integer("count", count, least=1)
    n = count_rows({"X": X, "y": y})
    true, predicted = (
        classes[codes]
        for classes, codes in (encode_on_host(y, "y"), encode_on_host(estimator.predict(X), "predict(X)"))
    )
    pairs = _count_confusions(true, predicted)
    wrong = np.flatnonzero(true != predicted)
    confidence = _confidence(estimator, take_rows(X, wrong), predicted[wrong]) if len(wrong) else np.empty(0)
    order = np.argsort(-confidence, stable=True)[:count]
    return WorstErrors(
        wrong[order], true[wrong[order]], predicted[wrong[order]], confidence[order], pairs, len(wrong), n
    )


def _count_confusions(true: HostArray, predicted: HostArray) -> dict[tuple[Any, Any], int]:
    counts = class_counts(true, predicted)
    cells = np.flatnonzero(counts.rows != counts.columns)
    cells = cells[np.argsort(-counts.amounts[cells], stable=True)]
    pairs = zip(counts.firsts[counts.rows[cells]].tolist(), counts.firsts[counts.columns[cells]].tolist(), strict=True)
    return dict(zip(pairs, counts.amounts[cells].tolist(), strict=True))


def _confidence(estimator: Any, X: Any, predicted: HostArray) -> HostArray:
    n = len(predicted)
    if hasattr(estimator, "predict_proba"):
        shares = as_host(estimator.predict_proba(X)).astype(np.float64)
        if not hasattr(estimator, "classes_"):
            return np.asarray(shares.max(axis=1))
        # With a tuned threshold, or an SVC's votes, the predicted class need not be the likeliest.
        return np.asarray(shares[np.arange(n), positions_among(as_host(estimator.classes_), predicted)])
    if not hasattr(estimator, "decision_function"):
        return np.full(n, np.nan)
    values = as_host(estimator.decision_function(X)).astype(np.float64).reshape(n, -1)
    if values.shape[1] == 1:
        return np.abs(values[:, 0])
    settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
    if any(name.endswith("decision_function_shape") and value == "ovo" for name, value in settings.items()):
        raise ValueError("Confidence needs one decision value per class. Set decision_function_shape='ovr'.")
    leaders = np.partition(values, -2, axis=1)
    return np.asarray(leaders[:, -1] - leaders[:, -2])
