"""Choosing a kernel function's gamma, origin and precision."""

import math

import numpy as np

from anyclust.algorithms.faults import bad_cell, explain_non_finite
from anyclust.algorithms.svm.options import KernelOptions
from anyclust.core.arrays import Array, HostArray, result_dtype, space_of, squared_lengths, to_host
from anyclust.core.block import Block
from anyclust.core.devices import matmul_operand_error
from anyclust.core.inputs import underflow_error
from anyclust.core.rounding import FLOAT32_ROUNDOFF
from anyclust.core.screening import central_point
from anyclust.core.similarity import FORMS, LINEAR, RBF, Similarity, centred
from anyclust.core.tiling import tiles
from anyclust.rows import ResidentRows

WIDE = 48  # columns from which products cost more than the kernel function
_LARGEST_SQUARE = 1e6  # beyond which a float64 product leaves an RBF fewer than nine digits


def choose_kernel(block: Block, options: KernelOptions) -> tuple[float, Similarity | None, HostArray]:
    """Return gamma, the kernel, and the rows' squared lengths in its frame."""
    if options.is_given:
        if block.n != block.d:
            raise ValueError(f"A precomputed kernel must be a square matrix, but X is {block.n} x {block.d}.")
        xp = block.space.xp
        if not all(to_host(xp.all(xp.isfinite(tile.values))) for _, tile in tiles(block, block.d)):
            raise explain_non_finite(ResidentRows(block))
        return 0.0, None, np.empty(0)
    gamma = options.gamma
    if isinstance(gamma, str):
        variance = _variance(block) if gamma == "scale" else 1.0
        gamma = 1 / (block.d * variance) if variance else 1.0
    kernel, squares = frame_kernel(block, options.kernel, gamma, options.coef0, options.degree)
    if not np.isfinite(squares := to_host(squares)).all():
        raise bad_cell(ResidentRows(block), "X") or overflow_error()
    return gamma, kernel, squares


def _variance(block: Block) -> float:
    """Return the variance of all cells together."""
    wide = block.space.wide
    xp = wide.xp
    about, sums, squares = xp.mean(typical_row(block)), wide.full((), 0.0), wide.full((), 0.0)
    for _, tile in tiles(block, 32 * block.d):
        gaps = centred(tile.values, about)
        sums, squares = sums + xp.sum(gaps), squares + xp.sum(squared_lengths(gaps))
    mean, square = wide.read(sums / (block.n * block.d), squares / (block.n * block.d))
    if not math.isfinite(square):
        raise bad_cell(ResidentRows(block), "X") or overflow_error()
    if square < 1e-300 and wide.read(xp.max(xp.abs(gaps)))[0] > 0:
        raise underflow_error("X")
    return max(square - mean * mean, 0.0)


def overflow_error() -> ValueError:
    return ValueError(
        "The dual coefficients or intercepts are not finite, because the kernel overflows. "
        "Scale X, or lower C, gamma or degree."
    )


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
    return central_point(block.space.wide.put(some_rows(block, 9), "float64"))


def some_rows(block: Block, most: int) -> Array:
    """Return evenly spaced rows. Those without weight may hold anything, so they are passed over."""
    if block.weights is None or not len(kept := np.flatnonzero(to_host(block.weights))):
        return block.values[:: -(-block.n // most), :]
    return block.space.take(block.values, kept[:: -(-len(kept) // most)])


def may_use_float32(block: Block, kernel: Similarity) -> bool:
    is_narrow_type = result_dtype(block.values) == "float32" and not matmul_operand_error(block.space.wide)
    return is_narrow_type and kernel.form == RBF and block.d >= WIDE and not kernel.by_differences


def float32_error(coefs: Array, squares: Array, width: int) -> float:
    """Estimate what float32 products cost a decision value. Each line of `coefs` goes with `squares`."""
    space = space_of(squares)
    (size,) = space.read(space.xp.max(squared_lengths(coefs * squares)))
    return FLOAT32_ROUNDOFF * math.sqrt(width * size) / 2
