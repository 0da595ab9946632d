"""Scores of a clustering against a reference that measure shared information, in nats."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from anyclust.core.arrays import HostArray, to_host
from anyclust.core.checks import check_choice, check_non_negative
from anyclust.core.counts import Counts
from anyclust.core.inputs import as_matrix, as_numbers
from anyclust.metrics.chance import expected_information, information_terms
from anyclust.metrics.crosstab import count_clusterings

_MEANS: dict[str, Callable[[float, float], float]] = {
    "min": min,
    "geometric": lambda first, second: math.sqrt(first * second),
    "arithmetic": lambda first, second: (first + second) / 2,
    "max": max,
}


class Information(NamedTuple):
    mutual: float
    true_entropy: float
    pred_entropy: float

    @staticmethod
    def of(counts: Counts) -> "Information":
        """Where one labelling follows from the other, rounding is kept from saying otherwise."""
        shared, n = counts.amounts.astype(np.float64), float(counts.amounts.sum())
        firsts, seconds = counts.row_totals().astype(np.float64), counts.column_totals().astype(np.float64)
        true_entropy, pred_entropy = _entropy(firsts, n), _entropy(seconds, n)
        if len(shared) == len(seconds):
            return Information(true_entropy, true_entropy, true_entropy if _is_same(counts) else pred_entropy)
        if len(shared) == len(firsts):
            return Information(pred_entropy, true_entropy, pred_entropy)
        mutual = float(information_terms(shared, firsts[counts.rows], seconds[counts.columns], n).sum())
        return Information(min(max(mutual, 0.0), true_entropy, pred_entropy), true_entropy, pred_entropy)


def _entropy(sizes: HostArray, n: float) -> float:
    return float(np.sum(sizes / n * np.log1p((n - sizes) / sizes)))


def _is_same(counts: Counts) -> bool:
    return len(counts.amounts) == len(counts.firsts) == len(counts.seconds)


def _read_contingency(contingency: Any) -> Counts:
    if hasattr(contingency, "tocsr"):
        from scipy.sparse import find

        rows, columns, amounts = find(contingency)
    else:
        table = to_host(as_matrix(as_numbers(contingency, "contingency"), "contingency"))
        rows, columns = np.nonzero(table)
        amounts = table[rows, columns]
    if not np.all((amounts > 0) & np.isfinite(amounts)):
        raise ValueError("contingency must hold finite counts of 0 or more.")
    (firsts, rows), (seconds, columns) = (np.unique(cells, return_inverse=True) for cells in (rows, columns))
    # Products of tiny or huge weights would leave the range of floats. A power of two changes no digit.
    amounts = amounts.astype(np.float64)
    return Counts(firsts, seconds, rows, columns, np.ldexp(amounts, -np.frexp(amounts.max(initial=0))[1]))


def mutual_info_score(labels_true: object, labels_pred: object, *, contingency: object = None) -> float:
    """Return the information that two labellings share, in nats.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n,)
        Ignored if `contingency` is given.
    contingency : array-like or sparse matrix, optional
        A table of counts, weights or shares.

    Examples
    --------
    >>> round(mutual_info_score([0, 0, 1, 1], ["a", "a", "b", "b"]), 4)
    0.6931
    """
    counts = count_clusterings(labels_true, labels_pred) if contingency is None else _read_contingency(contingency)
    return Information.of(counts).mutual


def normalized_mutual_info_score(
    labels_true: object, labels_pred: object, *, average_method: str = "arithmetic"
) -> float:
    """Return the mutual information over a mean of the two entropies, from 0 to 1.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n,)
    average_method : {"min", "geometric", "arithmetic", "max"}, default="arithmetic"

    Examples
    --------
    >>> normalized_mutual_info_score([0, 0, 1, 1], [1, 1, 0, 0])
    1.0
    """
    mean = _MEANS[check_choice("average_method", average_method, _MEANS)]
    counts = count_clusterings(labels_true, labels_pred)
    if _is_same(counts):
        return 1.0
    mutual, true_entropy, pred_entropy = Information.of(counts)
    return mutual / mean(true_entropy, pred_entropy) if mutual else 0.0


def adjusted_mutual_info_score(
    labels_true: object, labels_pred: object, *, average_method: str = "arithmetic"
) -> float:
    """Return the mutual information, rescaled so that chance scores 0 and the same partition 1.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n,)
    average_method : {"min", "geometric", "arithmetic", "max"}, default="arithmetic"

    Examples
    --------
    >>> adjusted_mutual_info_score([0, 0, 1, 1], [0, 1, 2, 3])
    0.0
    """
    mean = _MEANS[check_choice("average_method", average_method, _MEANS)]
    counts = count_clusterings(labels_true, labels_pred)
    if _is_same(counts):
        return 1.0
    if min(counts.shape) == 1 or max(counts.shape) == counts.amounts.sum():
        return 0.0  # Every shuffle scores the same.
    mutual, true_entropy, pred_entropy = Information.of(counts)
    chance = expected_information(counts.row_totals(), counts.column_totals())
    return (mutual - chance) / (mean(true_entropy, pred_entropy) - chance)


def homogeneity_completeness_v_measure(
    labels_true: object, labels_pred: object, *, beta: float = 1.0
) -> tuple[float, float, float]:
    """Return `homogeneity_score`, `completeness_score` and `v_measure_score` from one count.

    Examples
    --------
    >>> homogeneity_completeness_v_measure([0, 0, 1, 1], [0, 1, 2, 3], beta=0)
    (1.0, 0.5, 1.0)
    """
    beta = check_non_negative("beta", beta)
    mutual, true_entropy, pred_entropy = Information.of(count_clusterings(labels_true, labels_pred))
    homogeneity = mutual / true_entropy if true_entropy else 1.0
    completeness = mutual / pred_entropy if pred_entropy else 1.0
    divisor = beta * homogeneity + completeness
    return homogeneity, completeness, (1 + beta) * homogeneity * completeness / divisor if divisor else homogeneity


def homogeneity_score(labels_true: object, labels_pred: object) -> float:
    """Return how nearly each cluster holds one class alone, from 0 to 1.

    Examples
    --------
    >>> homogeneity_score([0, 0, 1, 1], [0, 0, 1, 2])
    1.0
    """
    return homogeneity_completeness_v_measure(labels_true, labels_pred)[0]


def completeness_score(labels_true: object, labels_pred: object) -> float:
    """Return how nearly each class lies in one cluster alone, from 0 to 1.

    Examples
    --------
    >>> completeness_score([0, 0, 1, 2], [0, 0, 1, 1])
    1.0
    """
    return homogeneity_completeness_v_measure(labels_true, labels_pred)[1]


def v_measure_score(labels_true: object, labels_pred: object, *, beta: float = 1.0) -> float:
    """Return the harmonic mean of homogeneity and completeness, in which the latter counts `beta` times as much.

    Examples
    --------
    >>> round(v_measure_score([0, 0, 1, 1], [0, 0, 1, 2]), 4)
    0.8
    """
    return homogeneity_completeness_v_measure(labels_true, labels_pred, beta=beta)[2]
