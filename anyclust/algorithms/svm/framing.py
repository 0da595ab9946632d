"""Choosing where, and in what precision, a kernel function is computed."""

import math

from anyclust.core.arrays import Array, result_dtype, space_of, squared_lengths
from anyclust.core.block import Block
from anyclust.core.devices import matmul_operand_error
from anyclust.core.frame import central_point
from anyclust.core.rounding import FLOAT32_ROUNDOFF
from anyclust.core.similarity import FORMS, LINEAR, RBF, Similarity
from anyclust.core.tiling import tiles

WIDE = 48  # columns from which products cost more than the kernel function
_LARGEST_SQUARE = 1e6  # beyond which a float64 product leaves an RBF fewer than nine digits


def frame_kernel(block: Block, name: str, gamma: float, coef0: float, degree: int) -> tuple[Similarity, Array]:
    """Return a float64 kernel that suits these rows, and their squared lengths in its frame."""
    wide, form = block.space.wide, FORMS[name]
    # Shifting the rows leaves an RBF as it is, and changes only the intercept of a linear machine.
    origin = typical_row(block) if form in (LINEAR, RBF) else wide.full(block.d, 0.0)
    kernel = Similarity(form, 1.0 if form == LINEAR else gamma, coef0, degree, origin)
    squares = wide.xp.concat([kernel.framed(tile.values).squares for _, tile in tiles(block, 32 * block.d)])
    is_spread = form == RBF and not wide.read(wide.xp.max(squares))[0] < _LARGEST_SQUARE
    return kernel._replace(by_differences=is_spread), squares


def typical_row(block: Block) -> Array:
    sample = block.values[:: -(-block.n // 9), :]
    return central_point(block.space.wide.put(sample, "float64"))


def may_use_float32(block: Block, kernel: Similarity) -> bool:
    is_narrow_type = result_dtype(block.values) == "float32" and not matmul_operand_error(block.space.wide)
    return is_narrow_type and kernel.form == RBF and block.d >= WIDE and not kernel.by_differences


def float32_error(coefs: Array, squares: Array, width: int) -> float:
    """Estimate what float32 products cost a decision value. Each line of `coefs` goes with `squares`."""
    space = space_of(squares)
    (size,) = space.read(space.xp.max(squared_lengths(coefs * squares)))
    return FLOAT32_ROUNDOFF * math.sqrt(width * size) / 2
