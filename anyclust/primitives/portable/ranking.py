"""Nearest points: screen every row, then measure exactly wherever the screen leaves rivals."""

import math

import array_api_extra as xpx
import numpy as np

from anyclust.core.arrays import Array, HostArray, Space, squared_lengths, to_host
from anyclust.core.block import Block, LastLabels
from anyclust.core.rounding import LARGEST_SQUARE
from anyclust.core.tiling import tiles
from anyclust.primitives.portable.rework import chosen_tiles, replace_rows
from anyclust.primitives.portable.screen import Screen


def labels(block: Block, points: Array) -> Array:
    known = LastLabels.recall(block, points)
    return _leaders(block, points, 1)[:, 0] if known is None else known


def nearest(block: Block, points: Array) -> tuple[Array, Array]:
    return rank(block, points, 1)


def rank(block: Block, points: Array, count: int) -> tuple[Array, Array]:
    wide, found = block.space.wide, _leaders(block, points, count)
    distances = wide.full((block.n, count), 0.0)
    for rows, tile in tiles(block, 8 * block.d * count):
        found[rows, :], distances[rows, :] = _ranked(tile, points, found[rows, :])
    return found, distances


def shorten(block: Block, points: Array, reach: Array) -> Array:
    wide = block.space.wide
    found = _leaders(block, points, 1) if points.shape[0] > 1 else wide.full((block.n, 1), 0, "int32")
    for rows, tile in tiles(block, 8 * block.d):
        reach[rows] = wide.xp.minimum(reach[rows], _measure(tile, points, found[rows, :])[:, 0])
    return reach


def _leaders(block: Block, points: Array, count: int) -> Array:
    """Return the indices of each row's `count` nearest points, in any order; -1 for no finite distance."""
    space, wide, k = block.space, block.space.wide, points.shape[0]
    xp, screen = space.xp, Screen(block, points)
    found, doubts = wide.full((block.n, count), 0, "int32"), space.full(block.n, 0, "int8")
    for rows, tile in tiles(block, 4 * max(k * min(count, 2), 2 * block.d)):
        scores, squares = screen.scores(tile)
        leaders = _lowest(space, scores, count)
        found[rows, :] = wide.put(leaders, "int32")
        rivals = screen.count_rivals(scores, squares, leaders)
        # Rows are measured in batches by the power of two that covers their rivals. A 0 means no doubt.
        power = xp.astype(xp.ceil(xp.log2(xp.astype(rivals, xp.float32) + 0.5)), xp.int8)
        doubts[rows] = xp.where((rivals > count) | ~(squares < LARGEST_SQUARE), power, xp.zeros_like(power))
    powers = to_host(doubts)
    unsure = np.flatnonzero(powers)
    for power in np.unique(powers[unsure]):
        batch = unsure[powers[unsure] == power]
        found = replace_rows(wide, found, batch, _settle(block, screen, points, batch, min(2 ** int(power), k), count))
    return found


def _settle(block: Block, screen: Screen, points: Array, batch: HostArray, width: int, count: int) -> Array:
    wide, settled = block.space.wide, []
    for _, tile in chosen_tiles(block, batch, max(8 * width * block.d, 12 * points.shape[0])):
        rivals = wide.put(_lowest(block.space, screen.scores(tile)[0], width), "int32")
        settled.append(_ranked(tile, points, rivals)[0][:, :count])
    return wide.xp.concat(settled)


def _lowest(space: Space, scores: Array, count: int) -> Array:
    if count == 1:
        return space.xp.argmin(scores, axis=1, keepdims=True)
    return xpx.argpartition(scores, count - 1, axis=1, xp=space.xp)[:, :count]


def _measure(tile: Block, points: Array, indices: Array) -> Array:
    xp = tile.space.wide.xp
    listed = xp.reshape(xp.where(indices < 0, 0, indices), (-1,))
    gaps = xp.reshape(xp.take(points, listed, axis=0), (*indices.shape, -1))
    gaps -= tile.exact()[:, None, :]
    distances = squared_lengths(gaps)
    return xp.where((distances < math.inf) & (indices >= 0), distances, math.inf)


def _ranked(tile: Block, points: Array, indices: Array) -> tuple[Array, Array]:
    """Order each row's `indices` by exact distance, then by index."""
    xp = tile.space.wide.xp
    if indices.shape[1] == 1:
        distances = _measure(tile, points, indices)
    else:
        indices = xp.sort(indices, axis=1)
        distances = _measure(tile, points, indices)
        order = xp.argsort(distances, axis=1, stable=True)
        indices, distances = (xp.take_along_axis(a, order, axis=1) for a in (indices, distances))
    return xp.where(distances < math.inf, indices, -1), distances
