"""Rows of numbers and categories against prototypes.

These stand in for the primitives of `centres` when a block is a `MixedBlock`. Points are a float64
array of shape (k, p + q), and a distance is the one that the block's `Blend` describes.
"""

from typing import Protocol

from anyclust.core.arrays import Array
from anyclust.core.prototypes import MixedBlock, PrototypeSums


class Prototypes(Protocol):
    def labels(self, block: MixedBlock, points: Array) -> Array:
        """Return the index (int32) of each row's nearest point: the lowest of a tie, or -1 if all overflow."""

    def nearest(self, block: MixedBlock, points: Array) -> tuple[Array, Array]:
        """Return the index (int32) of each row's nearest point, and its distance, each (n, 1)."""

    def lloyd(self, block: MixedBlock, points: Array) -> PrototypeSums:
        """Sum and tally the rows, whose codes must all be below the blend's sizes, by nearest point."""

    def shorten(self, block: MixedBlock, points: Array, reach: Array) -> Array:
        """Return, per row, the least of `reach` and the distances. May overwrite `reach`."""

    def gains(self, block: MixedBlock, points: Array, reach: Array) -> Array:
        """Return, per point, the weighted sum over rows of max(0, reach - distance)."""

    def pairwise(self, block: MixedBlock, points: Array, dtype: str, root: bool) -> Array:
        """Return all (n, k) distances, or their square roots, rounded to `dtype`."""
