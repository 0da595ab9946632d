"""The bound on the error of a squared distance that was screened in low precision."""

import math
from typing import NamedTuple

FLOAT32_ROUNDOFF = 2.0**-24
FLOAT64_ROUNDOFF = 2.0**-53
# Covers what underflow loses in float32, with room for the smallest lengths to stay normal.
UNDERFLOW = 1e-24
# A vector with a greater squared length could overflow float32. It is measured exactly instead.
LARGEST_SQUARE = 1e30


class ScreenError(NamedTuple):
    """For a row x and a point c, both measured from the screen's origin,

    |screened - true| <= cross |x| |c| + own (|x|^2 + |c|^2) + 2 UNDERFLOW.

    The bound is per point, so one far point does not blur the rest.
    """

    cross: float
    own: float

    @property
    def merged(self) -> float:
        """A looser `own` that needs no `cross`, since 2 |x| |c| <= |x|^2 + |c|^2."""
        return self.own + self.cross / 2


def screen_error(
    *, product_terms: int, norm_terms: int, operand: float = 0.0, roundoff: float = FLOAT32_ROUNDOFF
) -> ScreenError:
    """Bound the error of |x|^2 + |c|^2 - 2 x.c.

    `roundoff` is that of the working type, in which x and c are centred and sums are taken.
    `product_terms` and `norm_terms` count the rounded additions in the longest chain of each sum.
    `operand` is the error, as a share of its length, of a vector cut down further for the product.
    """

    def chain(terms: int) -> float:
        return math.expm1(terms * roundoff)

    product = operand * (2 + operand) + (1 + operand) ** 2 * chain(product_terms + 4)
    # The 16 pay for centring, for the last additions and for evaluating the bound itself.
    return ScreenError(cross=2 * product, own=chain(norm_terms + 16))
