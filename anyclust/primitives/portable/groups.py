"""Sums by a given label."""

from anyclust.core.arrays import Array, squared_lengths
from anyclust.core.block import Block
from anyclust.core.statistics import GroupSums
from anyclust.core.tiling import tiles
from anyclust.primitives.portable.sums import cells_per_row, sum_by_label


def group_sums(block: Block, points: Array) -> GroupSums:
    wide, k = block.space.wide, points.shape[0]
    xp, table = wide.xp, wide.full((k, block.d + 3), 0.0)
    for _, tile in tiles(block, 8 * cells_per_row(block.d + 3, k)):
        owners = wide.put(tile.targets, "int32")
        gaps = tile.exact() - xp.take(points, owners, axis=0)
        squares = squared_lengths(gaps)[:, None]
        terms = xp.concat([gaps, xp.ones_like(squares), squares, xp.sqrt(squares)], axis=1)
        if tile.weights is not None:
            terms *= tile.weights[:, None]
        table += sum_by_label(wide, terms, owners, k)
    return GroupSums.from_table(table, block.d)
