"""Rows against points under a kernel function. A value that is not finite spoils its row's results likewise."""

from typing import Protocol

from anyclust.core.arrays import Array, HostArray
from anyclust.core.block import Block
from anyclust.core.similarity import Framed, Similarity


class Gram(Protocol):
    def gram(self, block: Block, points: Framed, kernel: Similarity) -> Array:
        """Return the (m, n) kernel values of each point with each row, of the type `kernel.real`."""

    def expand(self, block: Block, points: Framed, kernel: Similarity, factors: Array, starts: HostArray) -> Array:
        """Return (groups, c, n) float64 sums of kernel values times `factors`, which is (c, m).

        Group g is the points from `starts[g]` up to `starts[g + 1]`.
        """

    def combine(self, block: Block, chosen: HostArray, factors: Array) -> Array:
        """Return the (d,) float64 sum of the chosen rows, each times its factor."""
