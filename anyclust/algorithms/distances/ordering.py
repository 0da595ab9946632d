"""An order that follows from the rows' values. What is computed in it cannot depend on the order they came in."""

import numpy as np

from anyclust.algorithms.distances.points import Points
from anyclust.core.arrays import HostArray, to_host
from anyclust.core.block import Block
from anyclust.host.ordering import number_by_first, settle_ties

_MOST_SORTED_COLUMNS = 12


def in_standard_order(points: Points) -> tuple[HostArray, Block]:
    """Return the order, and the rows in it, ready for searches. Precomputed distances keep the order they have."""
    block = points.dense()
    values = np.ascontiguousarray(to_host(block.values))
    if points.name == "gower":
        values = np.nan_to_num(values, nan=np.inf)
    order = _by_value(values)
    if block.d > _MOST_SORTED_COLUMNS:
        # Wide rows are searched by a scan, which is slowest when each row is nearer than the last.
        order = order[np.random.default_rng(0).permutation(block.n)]
    return order, block.take(order)


def _by_value(values: HostArray) -> HostArray:
    order = np.argsort(values[:, 0])
    settle_ties(values, order)
    return order


def first_equals(block: Block) -> HostArray:
    """Return, for each row, the first that equals it."""
    values = np.ascontiguousarray(to_host(block.values))
    order = _by_value(values)
    is_first = np.append(True, np.diff(values[order], axis=0).any(axis=1))
    return restored(order[is_first][np.cumsum(is_first) - 1], order)


def restored(results: HostArray, order: HostArray) -> HostArray:
    """Return one result per row in the caller's order."""
    placed = np.empty_like(results)
    placed[order] = results
    return placed


def renumbered(labels: HostArray) -> HostArray:
    """Number clusters from 0 in order of appearance, and leave noise at -1."""
    return number_by_first(labels.astype(np.int32, copy=False), int(labels.max(initial=0)) + 1).take(labels)


def members_of(labels: HostArray) -> list[HostArray]:
    """Return the rows of each cluster, leaving out noise."""
    return np.split(np.argsort(labels, stable=True), np.cumsum(np.bincount(labels + 1)))[1:-1]
