"""Sums of a block's rows about a point, and affine maps of them.

Differences are taken before any product, so rows far from the origin lose nothing. `real` names the
type of those differences and products. Totals are float64.
"""

from typing import Protocol

from anyclust.core.arrays import Array
from anyclust.core.block import Block


class Moments(Protocol):
    def column_sums(self, block: Block, about: Array) -> Array:
        """Return (d, 3) sums over each column's cells that are not NaN: w, w (x - about) and w (x - about)^2."""

    def product_sums(self, block: Block, about: Array, real: str) -> Array:
        """Return (1 + d, d) sums: w (x - about), and below it w (x - about)' (x - about).

        `about` is exact in `real`. A value that is not finite spoils its column's sums likewise.
        """

    def scatter_times(self, block: Block, about: Array, basis: Array, real: str) -> Array:
        """Return the products of `product_sums` times the (d, k) `basis`, without forming them."""

    def triangle(self, block: Block, about: Array) -> Array:
        """Return R, of at most d + 1 rows, in the QR decomposition of the rows sqrt(w) [1, x - about]."""

    def rescale(self, block: Block, origin: Array, factors: Array, shifts: Array, dtype: str) -> tuple[Array, Array]:
        """Return (x - origin) * factors + shifts, rounded to `dtype`, and whether no cell of it is infinite."""

    def project(self, block: Block, origin: Array, matrix: Array, shifts: Array, dtype: str) -> tuple[Array, Array]:
        """Return (x - origin) @ matrix + shifts, computed in `dtype` or better, and whether all of it is finite."""
