"""Lower bounds on distances, from one float32 matrix product per tile."""

import math

from anyclust.core.arrays import Array, squared_lengths
from anyclust.core.block import Block
from anyclust.core.devices import matmul_operand_error
from anyclust.core.rounding import LARGEST_SQUARE, UNDERFLOW, screen_error
from anyclust.core.screening import choose_frame, is_centred_in_float32


class Screen:
    def __init__(self, block: Block, points: Array) -> None:
        self._space, wide = block.space, block.space.wide
        xp = wide.xp
        self._is_narrow = is_centred_in_float32(block)
        origin, scale = choose_frame(block, points, 20)
        self._origin, self._scale = (self._narrowed(a) if self._is_narrow else a for a in (origin, scale))
        self._error = screen_error(product_terms=block.d, norm_terms=block.d, operand=matmul_operand_error(block.space))
        centred = (points - origin) * scale
        squares = xp.sum(centred * centred, axis=1)
        # A point too far to screen scores below all others and has no upper bound, so it is always a rival.
        usable = squares < LARGEST_SQUARE
        self._factors = self._narrowed(xp.where(usable[:, None], -2 * centred, 0.0)).T
        self._floors = self._narrowed(xp.where(usable, squares * (1 - self._error.merged), -1e37))
        self._slack = self._narrowed(xp.where(usable, 2 * self._error.merged * squares, math.inf))

    def _narrowed(self, array: Array) -> Array:
        return self._space.put(array, "float32")

    def scores(self, tile: Block) -> tuple[Array, Array]:
        """Return (m, k) scores, which leave out each row's own squared length, and those lengths."""
        rows = self._narrowed(tile.values) if self._is_narrow else tile.exact()
        centred = rows - self._origin
        centred *= self._scale
        centred = self._narrowed(centred)
        scores = centred @ self._factors
        scores += self._floors
        return scores, squared_lengths(centred)

    def count_rivals(self, scores: Array, squares: Array, leaders: Array) -> Array:
        """Count, per row, the points that may be as near as one of its (m, count) `leaders`."""
        xp = self._space.xp
        slack = xp.reshape(xp.take(self._slack, xp.reshape(leaders, (-1,))), leaders.shape)
        limits = xp.max(xp.take_along_axis(scores, leaders, axis=1) + slack, axis=1)
        limits += 2 * self._error.merged * squares + 4 * UNDERFLOW
        limits = xp.where(squares < LARGEST_SQUARE, limits, math.inf)
        return scores.shape[1] - xp.count_nonzero(scores > limits[:, None], axis=1)
