"""Rows against rows that might become medoids."""

from anyclust.core.arrays import Array
from anyclust.core.block import Block
from anyclust.core.tiling import tiles
from anyclust.primitives.portable.sums import sum_by_label


def swap_changes(block: Block, first: Array, second: Array, count: int) -> Array:
    """Any row gains from a nearer candidate. Only the removed medoid's rows can lose, and up to their second."""
    space, xp = block.space, block.space.xp
    changes = space.full((count, block.d), 0.0)
    for rows, tile in tiles(block, 8 * max(block.d, 64)):
        steps = xp.minimum(tile.exact(), second[rows][:, None]) - first[rows][:, None]
        if tile.weights is not None:
            steps *= tile.weights[:, None]
        gains = xp.minimum(steps, 0.0)
        changes += sum_by_label(space, steps - gains, tile.targets, count) + xp.sum(gains, axis=0)
    return changes
