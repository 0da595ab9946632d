"""Rows of numbers and categories against prototypes."""

import math
from collections.abc import Iterator

import numpy as np

from anyclust.core.arrays import Array, squared_lengths, to_host
from anyclust.core.prototypes import MixedBlock, PrototypeSums, Tally
from anyclust.core.tiling import spans, tile_rows, tiles
from anyclust.primitives.portable.distances import joined, summed_gains
from anyclust.primitives.portable.sums import ends_of_runs, running_sums, sum_by_label


def _measured(block: MixedBlock, points: Array) -> Iterator[tuple[slice, MixedBlock, Array]]:
    """Yield each tile with its distances from the points."""
    space, xp, (k, d), p = block.space, block.space.xp, points.shape, block.numbers.shape[1]
    codes, factors = space.put(points[:, p:], block.blend.code_dtype), space.put(block.blend.factors)
    for rows, tile in tiles(block, k * (8 + 8 * p + d) + 16 * d):
        differs = space.put(tile.values[:, None, :] != codes, "uint8")
        distances = space.put(xp.sum(differs, axis=2, dtype=xp.int32), "float64") * block.blend.gamma
        if p:
            gaps = (tile.numbers[:, None, :] - points[:, :p]) * factors
            distances += squared_lengths(xp.where(xp.isnan(gaps), 0.0, gaps))
        yield rows, tile, distances


def pairwise(block: MixedBlock, points: Array, dtype: str, root: bool) -> Array:
    xp = block.space.xp
    measured = ((rows, tile, xp.sqrt(squares) if root else squares) for rows, tile, squares in _measured(block, points))
    return joined(block, measured, points.shape[0], dtype)


def nearest(block: MixedBlock, points: Array) -> tuple[Array, Array]:
    space, xp = block.space, block.space.xp
    found, least = space.full(block.n, 0, "int32"), space.full(block.n, 0.0)
    for rows, _, distances in _measured(block, points):
        found[rows], least[rows] = space.put(xp.argmin(distances, axis=1), "int32"), xp.min(distances, axis=1)
    return found[:, None], least[:, None]


def labels(block: MixedBlock, points: Array) -> Array:
    found, least = nearest(block, points)
    return block.space.xp.where(least < math.inf, found, -1)[:, 0]


def shorten(block: MixedBlock, points: Array, reach: Array) -> Array:
    return block.space.xp.minimum(reach, nearest(block, points)[1][:, 0])


def gains(block: MixedBlock, points: Array, reach: Array) -> Array:
    return summed_gains(block, _measured(block, points), points.shape[0], reach)


def lloyd(block: MixedBlock, points: Array) -> PrototypeSums:
    space, xp, k, p = block.space, block.space.xp, points.shape[0], block.numbers.shape[1]
    table, found = space.full((k, 3 + 2 * p), 0.0), space.full(block.n, 0, "int32")
    for rows, tile, distances in _measured(block, points):
        owners, least = xp.argmin(distances, axis=1), xp.min(distances, axis=1)
        second = xp.min(xp.where(owners[:, None] == space.arange(k), math.inf, distances), axis=1)
        gaps = tile.numbers - xp.take(points[:, :p], owners, axis=0)
        is_present = ~xp.isnan(gaps)
        heads = xp.stack([space.full(tile.n, 1.0), least, second - least], axis=1)
        terms = xp.concat([heads, xp.where(is_present, gaps, 0.0), space.put(is_present, "float64")], axis=1)
        if tile.weights is not None:
            terms *= tile.weights[:, None]
        found[rows] = space.put(owners, "int32")
        table += sum_by_label(space, terms, found[rows], k)
    return PrototypeSums.unpack(table, _tally(block, found))


def _tally(block: MixedBlock, found: Array) -> Tally:
    """The standard has no scatter-add, so equal keys are brought together by sorting."""
    space, xp, starts, q = block.space, block.space.xp, block.blend.starts, block.values.shape[1]
    tallies = [Tally(np.empty(0, np.int64), np.empty(0))]
    # Tiles of whole columns share no key, so the host is sent no more than the result.
    step = max(tile_rows(block, 8) // block.n, 1)
    firsts = space.put(found, "int64")[:, None] * int(starts[-1])
    for columns in spans(q, step):
        keys = xp.reshape(firsts + space.put(starts[columns]) + space.put(block.values[:, columns], "int64"), (-1,))
        if block.weights is None:
            distinct, totals = xp.unique_counts(keys)
        else:
            order = xp.argsort(keys, stable=True)
            weights = xp.take(block.weights, order // (columns.stop - columns.start))
            keys = xp.take(keys, order)
            ends = ends_of_runs(space, keys)
            distinct, totals = xp.take(keys, ends), xp.take(running_sums(space, keys, weights, block.n), ends)
        tallies.append(Tally(to_host(distinct), to_host(totals).astype(np.float64)))
    return Tally.joined(tallies)
