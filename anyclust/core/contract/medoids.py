"""Rows against rows that might become medoids."""

from typing import Protocol

from anyclust.core.arrays import Array
from anyclust.core.block import Block


class Medoids(Protocol):
    def swap_changes(self, block: Block, first: Array, second: Array, count: int) -> Array:
        """Return the (count, m) change in the weighted sum of distances if a candidate replaces a medoid.

        `block.values` are the rows' finite distances from m candidates, and `block.targets` (int32) their
        nearest of `count` medoids. `first` is the distance from that, and `second` from the next, or infinity.
        """
