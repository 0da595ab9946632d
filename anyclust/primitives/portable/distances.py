"""Distances to all points, a tile of rows at a time."""

from collections.abc import Iterator

import array_api_extra as xpx

from anyclust.core.arrays import Array, space_of, squared_lengths
from anyclust.core.block import Block
from anyclust.core.pairs import CHEBYSHEV, HAMMING, MANHATTAN, SQUARES, Metric
from anyclust.core.rounding import FLOAT64_ROUNDOFF, screen_error
from anyclust.core.screening import central_point
from anyclust.core.tiling import spans, tile_rows, tiles

Measured = Iterator[tuple[slice, Block, Array]]  # each tile's rows, the tile, and its distances

_RELATIVE_ERROR = 1e-10
_MOST_DIFFERENCED_COLUMNS = 3


def distance_tiles(block: Block, points: Array, metric: Metric) -> Measured:
    """Yield each tile's (m, k) float64 distances. The caller may overwrite them."""
    xp = block.space.wide.xp
    is_product = metric.between is None and metric.kind == SQUARES and block.d > _MOST_DIFFERENCED_COLUMNS
    product = _Product(points) if is_product else None
    for rows, tile in tiles(block, 8 * max(points.shape[0], block.d)):
        if metric.between is not None:
            distances = metric.between(tile.exact(), points)
        else:
            distances = product.squares(tile) if product else _by_columns(tile.exact(), points, metric.kind)
        yield rows, tile, xp.sqrt(distances) if metric.is_rooted else distances


class _Product:
    """Squared distances by a matrix product, and by differences for the pairs where that cancels."""

    def __init__(self, points: Array) -> None:
        self._points, self._origin, width = points, central_point(points), points.shape[1]
        error = screen_error(product_terms=width, norm_terms=width, roundoff=FLOAT64_ROUNDOFF)
        centred = points - self._origin
        self._factors, self._squares = (-2 * centred).T, squared_lengths(centred)
        self._least_share = error.merged / _RELATIVE_ERROR

    def squares(self, tile: Block) -> Array:
        xp, exact = tile.space.wide.xp, tile.exact()
        values = exact - self._origin
        lengths = squared_lengths(values)[:, None] + self._squares
        distances = values @ self._factors
        distances += lengths
        lengths *= self._least_share
        is_unsure, count = ~(distances > lengths), self._points.shape[0]
        (cells,) = xp.nonzero(xp.reshape(is_unsure, (-1,)))
        parts = (cells[span] for span in spans(cells.shape[0], tile_rows(tile, 8 * tile.d)))
        reworked = [
            squared_lengths(xp.take(exact, part // count, axis=0) - xp.take(self._points, part % count, axis=0))
            for part in parts
        ]
        return xpx.at(distances, is_unsure).set(xp.concat(reworked), xp=xp) if reworked else distances


def _by_columns(rows: Array, points: Array, kind: int) -> Array:
    space = space_of(points)
    xp, total = space.xp, space.full((rows.shape[0], points.shape[0]), 0.0)
    counted: Array = 0.0
    for column in range(rows.shape[1]):
        gaps = rows[:, column : column + 1] - points[:, column]
        if kind == SQUARES:
            total += gaps * gaps
        elif kind == MANHATTAN:
            total += xp.abs(gaps)
        elif kind == CHEBYSHEV:
            total = xp.maximum(total, xp.abs(gaps))
        elif kind == HAMMING:
            total += space.put(gaps != 0, "float64")
        else:
            total += xp.where(xp.isnan(gaps), 0.0, xp.clip(xp.abs(gaps), None, 1.0))
            counted += space.put(~xp.isnan(gaps), "float64")
    if kind in (SQUARES, MANHATTAN, CHEBYSHEV):
        return total
    return total / rows.shape[1] if kind == HAMMING else xp.where(counted > 0, total / counted, 1.0)


def joined(block: Block, measured: Measured, count: int, dtype: str) -> Array:
    """Return the tiles' distances to `count` points as one matrix."""
    wide = block.space.wide
    result = wide.full((block.n, count), 0.0, dtype)
    for rows, _, distances in measured:
        result[rows, :] = wide.put(distances, dtype)
    return result


def summed_gains(block: Block, measured: Measured, count: int, reach: Array) -> Array:
    """Return, for each of `count` points, the weighted sum of what its distances fall short of `reach`."""
    wide = block.space.wide
    xp, totals = wide.xp, wide.full(count, 0.0)
    for rows, tile, distances in measured:
        savings = reach[rows][:, None] - distances
        savings = xp.where(savings > 0, savings, 0.0)
        totals += xp.sum(savings, axis=0) if tile.weights is None else tile.weights @ savings
    return totals
