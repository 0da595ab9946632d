"""Sums about a point, and affine maps, a tile at a time."""

from collections.abc import Iterator

import numpy as np

from anyclust.core.arrays import HOST, Array, Space
from anyclust.core.block import Block
from anyclust.core.devices import matmul_operand_error
from anyclust.core.moments import split_origin
from anyclust.core.screening import is_centred_in_float32
from anyclust.core.tiling import tiles


def _working(block: Block, real: str) -> tuple[Space, str]:
    """Return where, and in which type, products are at least as precise as `real`."""
    wide = block.space.wide
    if (
        real == "float64"
        or not is_centred_in_float32(block)
        or (matmul_operand_error(block.space) and wide is block.space)
    ):
        return wide, "float64"
    return block.space, real


def _gaps(block: Block, about: Array, real: str, row_bytes: int) -> Iterator[tuple[slice, Block, Array]]:
    space, real = _working(block, real)
    about = space.put(about, real)
    for rows, tile in tiles(block, row_bytes):
        yield rows, tile, (tile.exact() if real == "float64" else space.put(tile.values, real)) - about


def _weighted(tile: Block, terms: Array, real: str) -> Array:
    space, real = _working(tile, real)
    return terms if tile.weights is None else terms * space.put(tile.weights, real)[:, None]


def column_sums(block: Block, about: Array) -> Array:
    wide = block.space.wide
    xp, sums = wide.xp, wide.full((block.d, 3), 0.0)
    for _, tile, gaps in _gaps(block, about, "float64", 8 * block.d):
        is_present, weights = ~xp.isnan(gaps), tile.weighted(wide.full(tile.n, 1.0))
        gaps = xp.where(is_present, gaps, 0.0)
        sums += xp.stack([weights @ terms for terms in (wide.put(is_present, "float64"), gaps, gaps * gaps)], axis=1)
    return sums


def product_sums(block: Block, about: Array, real: str) -> Array:
    wide = block.space.wide
    sums = wide.full((1 + block.d, block.d), 0.0)
    # The products dwarf a tile of up to d rows, so wide rows need not come in thin slices.
    for _, tile, gaps in _gaps(block, about, real, 8 * min(block.d, 512)):
        weighted = _weighted(tile, gaps, real)
        sums[0, :] += wide.xp.sum(wide.put(weighted), axis=0, dtype=wide.xp.float64)
        sums[1:, :] += wide.put(gaps.T @ weighted, "float64")
    return sums


def scatter_times(block: Block, about: Array, basis: Array, real: str) -> Array:
    wide, (space, working) = block.space.wide, _working(block, real)
    sums, basis = wide.full(basis.shape[::-1], 0.0), space.put(basis, working)
    for _, tile, gaps in _gaps(block, about, real, 4 * min(block.d, 4096)):
        sums += wide.put(_weighted(tile, gaps @ basis, real).T @ gaps, "float64")
    return sums.T


def triangle(block: Block, about: Array) -> Array:
    wide = block.space.wide
    xp, upper = wide.xp, wide.full((0, 1 + block.d), 0.0)
    # Each step factors the triangle again, so a tile should have several times its rows.
    for _, tile, gaps in _gaps(block, about, "float64", min(64 * block.d, (1 << 20) // block.d + 1)):
        rows = xp.concat([wide.full((tile.n, 1), 1.0), gaps], axis=1)
        rows = xp.concat([upper, rows if tile.weights is None else rows * xp.sqrt(tile.weights)[:, None]])
        # The standard has no way to do without Q.
        upper = np.linalg.qr(rows, mode="r") if wide is HOST else xp.linalg.qr(rows)[1]
    return upper


def rescale(block: Block, origin: Array, factors: Array, shifts: Array, dtype: str) -> tuple[Array, Array]:
    wide = block.space.wide
    result, is_sound = wide.full((block.n, block.d), 0.0, dtype), wide.full((), True, "bool")
    for rows, _, gaps in _gaps(block, origin, "float64", 8 * block.d):
        gaps *= factors
        gaps += shifts
        result[rows, :] = cells = wide.put(gaps, dtype)
        is_sound = is_sound & ~wide.xp.any(wide.xp.isinf(cells))
    return result, is_sound


def project(block: Block, origin: Array, matrix: Array, shifts: Array, dtype: str) -> tuple[Array, Array]:
    space, real = _working(block, dtype)
    head, shifts = split_origin(origin, matrix, shifts, real)
    matrix, shifts = space.put(matrix, real), space.put(shifts, real)
    result, is_sound = space.full((block.n, matrix.shape[1]), 0.0, dtype), space.full((), True, "bool")
    for rows, _, gaps in _gaps(block, head, real, 8 * max(matrix.shape)):
        result[rows, :] = cells = space.put(gaps @ matrix + shifts, dtype)
        is_sound = is_sound & space.xp.all(space.xp.isfinite(cells))
    return result, is_sound
