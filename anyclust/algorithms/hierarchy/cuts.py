"""Flat clusters from a linkage matrix."""

import heapq
from typing import Any

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.inputs import check_finite, host_numbers
from anyclust.host.forest import flat_labels, highest_within


def as_tree(Z: Any) -> HostArray:
    """Return a valid linkage matrix on the host."""
    tree = host_numbers(Z, "Z")
    if tree.ndim != 2 or tree.shape[1] != 4:
        raise ValueError(f"Z must be a linkage matrix, with 4 columns, but has shape {tree.shape}.")
    check_finite(tree, "Z")
    children, count = tree[:, :2], len(tree) + 1
    is_made = (children >= 0) & (children < np.arange(count, 2 * count - 1)[:, None]) & (children % 1 == 0)
    if not is_made.all() or np.bincount(children.astype(np.int64).ravel()).max(initial=0) > 1:
        raise ValueError(
            "Z is not a linkage matrix: each row must join two clusters that exist and are not yet joined."
        )
    return tree


class Cutter:
    """Clusters are numbered by first row, as in SciPy, or with `by_heap` as in scikit-learn."""

    def __init__(self, tree: HostArray, *, by_heap: bool = False) -> None:
        self._children, self._count, self._by_heap = tree[:, :2].astype(np.int64), len(tree) + 1, by_heap
        self._highest = highest_within(self._children, tree[:, 2].copy())

    def into(self, count: int) -> HostArray:
        """Undo the last merges, whatever their heights."""
        return self._labels(np.arange(self._count - 1) < self._count - count)

    def below(self, height: float) -> HostArray:
        """Make the merges that, with all under them, are lower than `height`."""
        return self._labels(self._highest < height)

    def _labels(self, is_made: HostArray) -> HostArray:
        numbers = np.full(2 * self._count - 1, -1, np.int32)
        if self._by_heap:
            tops = self._heap_of_clusters([True] * self._count + is_made.tolist())
            numbers[tops] = range(len(tops))
        return flat_labels(self._children, is_made, numbers)

    def _heap_of_clusters(self, is_whole: list[bool]) -> list[int]:
        """Split the latest node that is not whole, until all are."""
        heap = [(is_whole[-1], 1 - len(is_whole))]
        while not heap[0][0]:
            left, right = self._children[-heap[0][1] - self._count].tolist()
            heapq.heappush(heap, (is_whole[left], -left))
            heapq.heapreplace(heap, (is_whole[right], -right))
        return [-node for _, node in heap]
