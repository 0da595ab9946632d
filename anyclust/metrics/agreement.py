"""Scores of a clustering against a reference that count rows, or pairs of rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from anyclust.core.arrays import Array, HostArray
from anyclust.core.checks import check_flag, check_non_negative
from anyclust.core.counts import Counts
from anyclust.core.devices import deliver
from anyclust.metrics.crosstab import count_clusterings, cross_tabulate, home_of_pair


def contingency_matrix(
    labels_true: object, labels_pred: object, *, eps: float | None = None, sparse: bool = False, dtype: Any = np.int64
) -> Array:
    """Count the rows that each class shares with each cluster.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n,)
        Numbers, strings or categories.
    eps : float, optional
        Added to every cell.
    sparse : bool, default=False
        Return a SciPy CSR array, whose size follows the cells that are not 0.
    dtype : NumPy dtype, default=numpy.int64

    Returns
    -------
    array of shape (classes, clusters)
        Both are in sorted order.

    Examples
    --------
    >>> contingency_matrix(["a", "a", "b"], [5, -1, 5]).tolist()
    [[1, 1], [0, 1]]
    """
    if check_flag("sparse", sparse) and eps is not None:
        raise ValueError("Cannot set 'eps' when sparse=True, since it would fill every cell.")
    counts = cross_tabulate(labels_true, labels_pred)
    if np.dtype(dtype).kind in "iu" and counts.amounts.max(initial=0) > np.iinfo(dtype).max:
        raise ValueError(f"A count of {counts.amounts.max()} overflows dtype={np.dtype(dtype)}. Pass a wider type.")
    if sparse:
        from scipy.sparse import csr_array

        return csr_array((counts.amounts, (counts.rows, counts.columns)), counts.shape, dtype)
    table = counts.dense(dtype) if eps is None else counts.dense(dtype) + check_non_negative("eps", eps)
    return deliver(table, home_of_pair(labels_true, labels_pred))


def purity_score(labels_true: object, labels_pred: object, *, per_cluster: bool = False) -> Any:
    """Return the share of rows that belong to the commonest class of their cluster.

    More clusters raise it, up to 1 for a cluster per row, so compare it only at equal k.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n,)
        The classes, then the clusters.
    per_cluster : bool, default=False
        Return an array of each cluster's own share, in the order of the sorted cluster labels.

    Examples
    --------
    >>> purity_score(["a", "a", "b", "b"], [0, 0, 0, 1])
    0.75
    >>> purity_score(["a", "b", "b", "b"], [0, 0, 1, 1], per_cluster=True).tolist()
    [0.5, 1.0]
    """
    counts = count_clusterings(labels_true, labels_pred)
    commonest = np.zeros(len(counts.seconds), np.int64)
    np.maximum.at(commonest, counts.columns, counts.amounts)
    if check_flag("per_cluster", per_cluster):
        return deliver(commonest / counts.column_totals(), home_of_pair(labels_true, labels_pred))
    return int(commonest.sum()) / int(counts.amounts.sum()) if len(commonest) else 1.0


class RowPairs(NamedTuple):
    """Ordered pairs of different rows, by which labellings put the two together. Python's integers never overflow."""

    neither: int
    pred_only: int
    true_only: int
    both: int

    @staticmethod
    def of(counts: Counts) -> "RowPairs":
        n = int(counts.amounts.sum())
        both, true, pred = (
            _sum_of_squares(sizes, n) - n for sizes in (counts.amounts, counts.row_totals(), counts.column_totals())
        )
        return RowPairs(n * (n - 1) - true - pred + both, pred - both, true - both, both)


def _sum_of_squares(sizes: HostArray, total: int) -> int:
    exact = sizes if total**2 < 2**63 else sizes.astype(object)
    return int(np.dot(exact, exact))


def pair_confusion_matrix(labels_true: object, labels_pred: object) -> Array:
    """Count the ordered pairs of rows that two labellings keep apart (0) or together (1).

    The row is the verdict of `labels_true`, and the column that of `labels_pred`.

    Examples
    --------
    >>> pair_confusion_matrix([0, 0, 1, 2], [0, 0, 1, 1]).tolist()
    [[8, 2], [0, 2]]
    """
    pairs = RowPairs.of(count_clusterings(labels_true, labels_pred))
    if max(pairs) >= 2**63:
        return np.array(pairs, object).reshape(2, 2)
    return deliver(np.array(pairs, np.int64).reshape(2, 2), home_of_pair(labels_true, labels_pred))


def rand_score(labels_true: object, labels_pred: object) -> float:
    """Return the share of pairs of rows that both labellings keep together, or both apart.

    Examples
    --------
    >>> rand_score([0, 0, 1, 1], [0, 0, 0, 1])
    0.5
    """
    pairs = RowPairs.of(count_clusterings(labels_true, labels_pred))
    return (pairs.neither + pairs.both) / sum(pairs) if any(pairs) else 1.0


def adjusted_rand_score(labels_true: object, labels_pred: object) -> float:
    """Return the Rand index, rescaled so that chance scores 0 and the same partition 1.

    Examples
    --------
    >>> adjusted_rand_score(["a", "a", "b", "b"], [7, 7, -1, -1])
    1.0
    >>> adjusted_rand_score([0, 0, 1, 1], [0, 1, 0, 1])
    -0.5
    """
    neither, pred_only, true_only, both = RowPairs.of(count_clusterings(labels_true, labels_pred))
    if pred_only == true_only == 0:
        return 1.0
    excess = 2 * (both * neither - true_only * pred_only)
    return excess / (excess + (true_only + pred_only) * (neither + pred_only + true_only + both))


def fowlkes_mallows_score(labels_true: object, labels_pred: object) -> float:
    """Return the geometric mean of precision and recall, taken over pairs of rows that share a cluster.

    Examples
    --------
    >>> fowlkes_mallows_score([0, 0, 1, 1], [1, 1, 0, 0])
    1.0
    """
    _, pred_only, true_only, both = RowPairs.of(count_clusterings(labels_true, labels_pred))
    return math.sqrt(both**2 / ((both + pred_only) * (both + true_only))) if both else 0.0
