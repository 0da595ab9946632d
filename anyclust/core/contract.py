"""The primitives: pure functions of one block and some points, which a backend may speed up.

Points are a finite float64 array of shape (k, d) in `block.space.wide`, and are never changed
afterwards, so a memo may hold on to them. Results are in the same space. A distance is a sum of
squared float64 differences. A row with no finite distance (it holds NaN, or the squares
overflow) raises nothing, because that would make a GPU wait; each primitive says how it shows.
"""

from typing import Protocol

from anyclust.core.arrays import Array
from anyclust.core.block import Block
from anyclust.core.gaussians import Gaussians, GaussianSums, RowDensities
from anyclust.core.statistics import ClusterSums


class Backend(Protocol):
    """A module with these functions. It may leave out any that the portable form serves as well."""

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

    def gaussian(self, block: Block, model: Gaussians, products: int, is_hard: bool) -> GaussianSums:
        """Sum the rows by responsibility. With NO_PRODUCTS only the log likelihood is summed.

        If `is_hard`, a row belongs to its likeliest component alone, and is scored by that alone.
        A row with no finite density spoils the log likelihood likewise.
        """

    def log_densities(self, block: Block, model: Gaussians, dtype: str | None) -> RowDensities:
        """Return probabilities too if they have a `dtype`. A row with no finite density scores NaN."""
