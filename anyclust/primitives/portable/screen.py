"""Lower bounds on distances, from one float32 matrix product per tile."""

import math

from anyclust.core.arrays import Array, result_dtype, space_of
from anyclust.core.block import Block
from anyclust.core.devices import matmul_operand_error
from anyclust.core.rounding import LARGEST_SQUARE, UNDERFLOW, screen_error


def central_point(points: Array) -> Array:
    """Return a median of a few points. A mean would follow one far point, and blur all the others."""
    sample = points[:: -(-points.shape[0] // 9), :]
    return space_of(points).xp.sort(sample, axis=0)[sample.shape[0] // 2, :]


class Screen:
    def __init__(self, block: Block, points: Array) -> None:
        self._space, wide = block.space, block.space.wide
        xp = wide.xp
        # Narrow rows are centred in float32, about an origin that float32 holds exactly.
        self._is_narrow = block.scales is None and result_dtype(block.values) == "float32"
        origin = central_point(points)
        if self._is_narrow:
            origin = wide.put(wide.put(origin, "float32"), "float64")
        centred = points - origin
        exponent = xp.floor(xp.log2(xp.max(xp.abs(centred)) + 1e-300)) - 20
        limit = 120.0 if self._is_narrow else 1000.0
        scale = 2.0 ** -xp.where(xp.abs(exponent) < limit, exponent, xp.sign(exponent) * limit)
        self._origin, self._scale = (self._narrowed(a) if self._is_narrow else a for a in (origin, scale))
        self._error = screen_error(product_terms=block.d, norm_terms=block.d, operand=matmul_operand_error(block.space))
        centred = centred * scale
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
        return scores, self._space.xp.vecdot(centred, centred)

    def count_rivals(self, scores: Array, squares: Array, leaders: Array) -> Array:
        """Count, per row, the points that may be as near as one of its (m, count) `leaders`."""
        xp = self._space.xp
        slack = xp.reshape(xp.take(self._slack, xp.reshape(leaders, (-1,))), leaders.shape)
        limits = xp.max(xp.take_along_axis(scores, leaders, axis=1) + slack, axis=1)
        limits += 2 * self._error.merged * squares + 4 * UNDERFLOW
        limits = xp.where(squares < LARGEST_SQUARE, limits, math.inf)
        return scores.shape[1] - xp.count_nonzero(scores > limits[:, None], axis=1)
