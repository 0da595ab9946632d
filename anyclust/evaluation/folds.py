"""Folds whose training rows can be cut short anywhere and still stand for every class."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from anyclust.core.arrays import HostArray
from anyclust.core.checks import check_integer
from anyclust.evaluation.splits import shuffled_by_class

Fold = tuple[HostArray, HostArray]  # the rows to train on, and those held out


def folds_of(
    cv: Any, X: Any, y: HostArray | None, strata: HostArray, groups: HostArray | None, rng: np.random.Generator
) -> list[Fold]:
    """`strata` and `groups` are codes. Training rows come in the order in which a growing subset takes them."""
    if isinstance(cv, Integral | None):
        folds = _deal(5 if cv is None else int(cv), strata, groups, rng)
    else:
        rows = np.arange(len(strata))
        folds = [(rows[train], rows[held]) for train, held in check_cv(cv).split(X, y, groups)]
    if not folds:
        raise ValueError("cv gave no folds. If it is a generator, it may have been used up: pass a list.")
    return [(_in_growing_order(train, strata, rng), held) for train, held in folds]


def _deal(count: int, strata: HostArray, groups: HostArray | None, rng: np.random.Generator) -> list[Fold]:
    """Deal out rows like cards, class by class. A group is one card, and counts as the rarest class that it holds."""
    groups = np.arange(len(strata)) if groups is None else groups
    sizes = np.bincount(groups)
    if check_integer("cv", count, least=2) > len(sizes):
        raise ValueError(f"cv={count} needs at least as many rows, or groups, but there are {len(sizes)}.")
    rarest = np.full(len(sizes), len(strata))
    np.minimum.at(rarest, groups, np.argsort(np.argsort(np.bincount(strata)))[strata])
    cards, hands = rng.permutation(len(sizes)), np.empty(len(sizes), np.int64)
    hands[cards[np.lexsort((sizes[cards], rarest[cards]))]] = np.arange(len(sizes)) % count
    folds = hands[groups]
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(count)]


def _in_growing_order(rows: HostArray, strata: HostArray, rng: np.random.Generator) -> HostArray:
    """Order rows so that any first few have one of each class, and beyond that each class's share."""
    order, sizes = shuffled_by_class(strata[rows], rng)
    ranks = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.asarray(rows[order[np.argsort(np.where(ranks, ranks + 0.5, 0) / np.repeat(sizes, sizes), stable=True)]])
