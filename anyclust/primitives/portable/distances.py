"""Distances to all points: a float64 matrix product, and differences for rows where it cancels."""

from collections.abc import Iterator

import numpy as np

from anyclust.core.arrays import Array, squared_lengths, to_host
from anyclust.core.block import Block
from anyclust.core.frame import central_point
from anyclust.core.rounding import FLOAT64_ROUNDOFF, screen_error
from anyclust.core.tiling import tiles
from anyclust.primitives.portable.rework import chosen_tiles, replace_rows

_RELATIVE_ERROR = 1e-10


def _by_product(block: Block, points: Array) -> Iterator[tuple[slice, Block, Array, Array]]:
    """Yield each tile's distances, and which of its rows have all of them accurate."""
    xp, origin = block.space.wide.xp, central_point(points)
    error = screen_error(product_terms=block.d, norm_terms=block.d, roundoff=FLOAT64_ROUNDOFF).merged
    centred = points - origin
    factors, point_squares = (-2 * centred).T, squared_lengths(centred)
    for rows, tile in tiles(block, 8 * max(points.shape[0], block.d)):
        values = tile.exact() - origin
        squares = squared_lengths(values)[:, None] + point_squares
        distances = values @ factors
        distances += squares
        squares *= error / _RELATIVE_ERROR
        yield rows, tile, distances, xp.all(distances > squares, axis=1)


def _by_differences(tile: Block, points: Array) -> Array:
    gaps = tile.exact()[:, None, :] - points
    return squared_lengths(gaps)


def pairwise(block: Block, points: Array, dtype: str, root: bool) -> Array:
    wide = block.space.wide

    def finished(distances: Array) -> Array:
        return wide.put(wide.xp.sqrt(distances) if root else distances, dtype)

    result, accurate = wide.full((block.n, points.shape[0]), 0.0, dtype), wide.full(block.n, False, "bool")
    for rows, _, distances, is_accurate in _by_product(block, points):
        result[rows, :], accurate[rows] = finished(distances), is_accurate
    unsure = np.flatnonzero(~to_host(accurate))
    if not unsure.size:
        return result
    reworked = chosen_tiles(block, unsure, 8 * points.shape[0] * block.d)
    return replace_rows(
        wide,
        result,
        unsure,
        wide.xp.concat([finished(_by_differences(tile, points)) for _, tile in reworked]),
    )


def gains(block: Block, points: Array, reach: Array) -> Array:
    wide = block.space.wide
    xp = wide.xp

    def summed(tile: Block, savings: Array, counted: Array) -> Array:
        savings = xp.where(counted, savings, 0.0)
        return xp.sum(savings, axis=0) if tile.weights is None else tile.weights @ savings

    totals, accurate = wide.full(points.shape[0], 0.0), wide.full(block.n, False, "bool")
    for rows, tile, distances, is_accurate in _by_product(block, points):
        savings, accurate[rows] = reach[rows][:, None] - distances, is_accurate
        totals += summed(tile, savings, (savings > 0) & is_accurate[:, None])
    for indices, tile in chosen_tiles(block, np.flatnonzero(~to_host(accurate)), 8 * points.shape[0] * block.d):
        savings = wide.take(reach, indices)[:, None] - _by_differences(tile, points)
        totals += summed(tile, savings, savings > 0)
    return totals
