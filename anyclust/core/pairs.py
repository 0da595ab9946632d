"""How the primitives measure a pair of rows, and what it costs to join them."""

from collections.abc import Callable
from typing import NamedTuple

from anyclust.core.arrays import Array
from anyclust.core.block import Block

# What is made of two rows' differences: the sum of their squares, the sum or the greatest of their sizes,
# the share that are not 0, or the mean of their sizes capped at 1. The last leaves out NaN, and is 1 if all are.
SQUARES, MANHATTAN, CHEBYSHEV, HAMMING, GOWER = range(5)


class Metric(NamedTuple):
    kind: int = SQUARES
    is_rooted: bool = False
    # In place of `kind`: all distances between two arrays of rows. Only portable code can call it.
    between: Callable[[Array, Array], Array] | None = None


class Cloud(NamedTuple):
    """Rows in a search for neighbours. Both sides of a search give the same optional fields.

    A pair costs its distance, unrooted. With `shares`, that is divided by the sum of the two rows'
    shares, which is Ward's cost if a share is 1 / size. With `cores`, it is then at least both cores.
    """

    block: Block  # of finite float64; its memo may hold an index of them
    groups: Array | None = None  # (n,) int32 from 0; rows of one group are not neighbours
    shares: Array | None = None  # (n,) float64 above 0
    cores: Array | None = None  # (n,) float64
