"""Rows against centres.

Points are a float64 array of shape (k, d). A distance is a sum of squared float64 differences.

A backend has these in a module for each format of rows, which `Block.family` names: `centres` for dense
rows, `sparse` and `prototypes`. For a `MixedBlock`, a distance is the one that its `Blend` describes, and
there is no `rank`. Its `lloyd` needs every code to be below the blend's sizes, and returns `PrototypeSums`.
"""

from typing import Protocol

from anyclust.core.arrays import Array
from anyclust.core.block import Block
from anyclust.core.statistics import ClusterSums


class Centres(Protocol):
    def labels(self, block: Block, points: Array) -> Array:
        """Return the index (int32) of each row's nearest point.

        The lowest index wins a tie. A row with no finite distance gets -1.
        """

    def nearest(self, block: Block, points: Array) -> tuple[Array, Array]:
        """Return ``rank(block, points, 1)``."""

    def rank(self, block: Block, points: Array, count: int) -> tuple[Array, Array]:
        """Return indices (int32) and distances, each (n, count), ordered by distance, then index.

        A distance that is not finite comes last, as infinity.
        """

    def lloyd(self, block: Block, points: Array) -> ClusterSums:
        """Sum the rows by nearest point. A row with no finite distance spoils `scatter` likewise."""

    def shorten(self, block: Block, points: Array, reach: Array) -> Array:
        """Return, per row, the least of `reach` and the finite distances. May overwrite `reach`."""

    def gains(self, block: Block, points: Array, reach: Array) -> Array:
        """Return, per point, the weighted sum over rows of max(0, reach - distance)."""

    def pairwise(self, block: Block, points: Array, dtype: str, root: bool) -> Array:
        """Return all (n, k) distances, or their square roots, rounded to `dtype`."""
