"""Kernel values, from a matrix product for each tile of rows."""

from collections.abc import Iterator
from itertools import pairwise

from anyclust.core.arrays import Array, HostArray
from anyclust.core.block import Block
from anyclust.core.pairs import Metric
from anyclust.core.similarity import POLYNOMIAL, RBF, SIGMOID, Framed, Similarity
from anyclust.core.tiling import spans, tile_rows, tiles
from anyclust.primitives.portable import pairs


def _values(block: Block, points: Framed, kernel: Similarity) -> Iterator[tuple[slice, Array]]:
    """Yield each tile's (m, rows) kernel values, in float64."""
    wide = block.space.wide
    xp = wide.xp
    for rows, tile in tiles(block, 8 * max(points.values.shape[0], block.d)):
        framed = kernel.framed(tile.values)
        if kernel.by_differences:
            values = xp.exp(-pairs.pairwise(Block(framed.values), points.values, Metric(), "float64").T)
        else:
            values = wide.put(points.values @ framed.values.T, "float64")
            if kernel.form == RBF:
                values = xp.exp(2 * values - points.squares[:, None] - framed.squares)
            elif kernel.form == POLYNOMIAL:
                values = (values + kernel.coef0) ** kernel.degree
            elif kernel.form == SIGMOID:
                values = xp.tanh(values + kernel.coef0)
        yield rows, values + 0 * framed.squares


def gram(block: Block, points: Framed, kernel: Similarity) -> Array:
    wide = block.space.wide
    result = wide.full((points.values.shape[0], block.n), 0.0, kernel.real)
    for rows, values in _values(block, points, kernel):
        result[:, rows] = wide.put(values, kernel.real)
    return result


def expand(block: Block, points: Framed, kernel: Similarity, factors: Array, starts: HostArray) -> Array:
    result = block.space.wide.full((len(starts) - 1, factors.shape[0], block.n), 0.0)
    for rows, values in _values(block, points, kernel):
        for group, (start, stop) in enumerate(pairwise(starts.tolist())):
            if start < stop:
                result[group, :, rows] = factors[:, start:stop] @ values[start:stop, :]
    return result


def combine(block: Block, chosen: HostArray, factors: Array) -> Array:
    total = block.space.wide.full(block.d, 0.0)
    for part in spans(len(chosen), tile_rows(block, 8 * block.d)):
        total += factors[part] @ block.take(chosen[part]).exact()
    return total
