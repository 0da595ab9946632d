"""Flat clusters from a linkage matrix."""

from typing import Any

import numpy as np

from anyclust.core.arrays import HOST, HostArray
from anyclust.core.inputs import as_numbers, check_finite
from anyclust.host.forest import flat_labels, highest_within


def as_tree(Z: Any) -> HostArray:
    """Return a valid linkage matrix on the host."""
    tree: HostArray = HOST.put(as_numbers(Z, "Z"), "float64")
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
    def __init__(self, tree: HostArray) -> None:
        self._children, self._steps = tree[:, :2].astype(np.int64), np.arange(len(tree))
        self._highest = highest_within(self._children, tree[:, 2].copy())

    def into(self, count: int) -> HostArray:
        """Undo the last merges, whatever their heights."""
        return flat_labels(self._children, self._steps <= len(self._steps) - count)

    def below(self, height: float) -> HostArray:
        """Make the merges that, with all under them, are lower than `height`."""
        return flat_labels(self._children, self._highest < height)
