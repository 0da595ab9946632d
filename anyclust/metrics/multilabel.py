"""Rows with several labels each, given as matrices of 0 and 1. They are scored on the host."""

from typing import Any, NamedTuple

import numpy as np

from anyclust.core.arrays import HOST, HostArray, to_host
from anyclust.core.inputs import as_matrix, as_numbers, as_weights
from anyclust.metrics.crosstab import check_lengths


class Outcomes(NamedTuple):
    """One amount for each class, or for each row."""

    hits: HostArray
    true: HostArray
    predicted: HostArray


def is_multilabel(y_true: object, y_pred: object) -> bool:
    true, pred = _is_matrix(y_true), _is_matrix(y_pred)
    if true != pred:
        raise ValueError(
            "Classification metrics can't handle a mix of one label per row and a matrix, as "
            f"{'y_true' if true else 'y_pred'} is. If it holds a score for each class, pass the class of the highest."
        )
    return true


def _is_matrix(labels: Any) -> bool:
    if isinstance(labels, list | tuple):
        return bool(labels) and np.size(labels[0]) > 1
    shape: tuple[int, ...] = getattr(labels, "shape", ())
    return len(shape) == 2 and shape[1] > 1


class Indicators(NamedTuple):
    true: Any  # (n, labels) boolean CSR
    predicted: Any
    weights: HostArray

    @staticmethod
    def read(y_true: object, y_pred: object, sample_weight: object, labels: object = None) -> "Indicators":
        true, predicted = _as_indicator(y_true, "y_true"), _as_indicator(y_pred, "y_pred")
        check_lengths(true.shape[0], predicted.shape[0], sample_weight)
        if true.shape != predicted.shape:
            raise ValueError(f"y_true has {true.shape[1]} columns and y_pred {predicted.shape[1]}. Pass one per label.")
        if labels is not None:
            columns = to_host(as_numbers(labels, "labels"))
            if columns.dtype.kind not in "iu" or columns.min() < 0 or columns.max() >= true.shape[1]:
                raise ValueError(f"labels must be column numbers from 0 to {true.shape[1] - 1}, not {columns}.")
            true, predicted = true[:, columns], predicted[:, columns]
        weights = as_weights(sample_weight, true.shape[0], HOST)
        return Indicators(true, predicted, np.ones(true.shape[0]) if weights is None else weights)

    def by_label(self) -> Outcomes:
        return Outcomes(*(self.weights @ matrix for matrix in self._matrices()))

    def by_row(self) -> Outcomes:
        return Outcomes(*(matrix.sum(axis=1) for matrix in self._matrices()))

    def _matrices(self) -> tuple[Any, ...]:
        return self.true.multiply(self.predicted), self.true, self.predicted


def _as_indicator(labels: object, name: str) -> Any:
    from scipy.sparse import csr_array

    matrix = csr_array(labels if hasattr(labels, "tocsr") else to_host(as_matrix(as_numbers(labels, name), name)))
    if not ((matrix.data == 0) | (matrix.data == 1)).all():
        raise ValueError(f"{name} is a matrix, so it must hold only 0 and 1, with a column for each label.")
    return matrix.astype(bool)
