"""Rows against centres."""

from anyclust.core.arrays import Array, squared_lengths
from anyclust.core.block import Block, LastLabels
from anyclust.core.pairs import SQUARES, Metric
from anyclust.core.statistics import ClusterSums
from anyclust.core.tiling import tiles
from anyclust.primitives.portable import pairs
from anyclust.primitives.portable.distances import distance_tiles, summed_gains
from anyclust.primitives.portable.ranking import labels, nearest, rank, shorten
from anyclust.primitives.portable.sums import cells_per_row, sum_by_label

__all__ = ["gains", "labels", "lloyd", "nearest", "pairwise", "rank", "shorten"]


def pairwise(block: Block, points: Array, dtype: str, root: bool) -> Array:
    return pairs.pairwise(block, points, Metric(SQUARES, root), dtype)


def gains(block: Block, points: Array, reach: Array) -> Array:
    return summed_gains(block, distance_tiles(block, points, Metric()), points.shape[0], reach)


def lloyd(block: Block, points: Array) -> ClusterSums:
    wide, k = block.space.wide, points.shape[0]
    xp, found = wide.xp, block.memo.keep(LastLabels(points, labels(block, points))).labels
    table = wide.full((k, block.d + 2), 0.0)
    for rows, tile in tiles(block, 8 * cells_per_row(block.d + 2, k)):
        owners = xp.where(found[rows] < 0, 0, found[rows])
        gaps = tile.exact() - xp.take(points, owners, axis=0)
        terms = xp.concat([gaps, squared_lengths(gaps)[:, None], wide.full((tile.n, 1), 1.0)], axis=1)
        if tile.weights is not None:
            terms *= tile.weights[:, None]
        table += sum_by_label(wide, terms, owners, k)
    return ClusterSums.from_table(table)
