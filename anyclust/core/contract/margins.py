"""Rows against planes, in float64. Models are on the host. A value that is not finite spoils `losses` or its score."""

from typing import Protocol

from anyclust.core.arrays import Array, HostArray
from anyclust.core.block import Block
from anyclust.core.planes import Hinges, HingeSums


class Margins(Protocol):
    """The portable form also takes sparse blocks."""

    def scores(self, block: Block, planes: HostArray) -> Array:
        """Return the (n, k) products of (x, 1) with the (k, d + 1) planes."""

    def hinge_sums(self, block: Block, model: Hinges, is_full: bool) -> HingeSums:
        """Sum the losses and their derivatives. Unless `is_full`, only the curvature's diagonal is taken."""

    def hinge_products(self, block: Block, model: Hinges, directions: HostArray) -> Array:
        """Return each plane's curvature times its direction, as (k, d + 1)."""

    def hinge_slopes(self, block: Block, model: Hinges, directions: HostArray, lengths: HostArray) -> Array:
        """Return the (t, k) slopes of the losses at `planes + lengths[t] * directions`. Lengths rise from 0."""
