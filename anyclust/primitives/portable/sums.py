"""The Lloyd pass. The standard has no scatter-add, so sums by label are matrix products."""

from anyclust.core.arrays import Array, Space, squared_lengths
from anyclust.core.block import Block, LastLabels
from anyclust.core.statistics import ClusterSums
from anyclust.core.tiling import tiles
from anyclust.primitives.portable.ranking import labels

_RUN = 32


def lloyd(block: Block, points: Array) -> ClusterSums:
    wide, k = block.space.wide, points.shape[0]
    xp, found = wide.xp, block.memo.keep(LastLabels(points, labels(block, points))).labels
    table = wide.full((k, block.d + 2), 0.0)
    for rows, tile in tiles(block, 8 * max(block.d + 2, 2 * _RUN, k // _RUN)):
        owners = xp.where(found[rows] < 0, 0, found[rows])
        gaps = tile.exact() - xp.take(points, owners, axis=0)
        terms = xp.concat([gaps, squared_lengths(gaps)[:, None], wide.full((tile.n, 1), 1.0)], axis=1)
        if tile.weights is not None:
            terms *= tile.weights[:, None]
        table += sum_by_label(wide, terms, owners, k)
    return ClusterSums.from_table(table)


def sum_by_label(space: Space, terms: Array, owners: Array, count: int) -> Array:
    """Add up the rows of `terms` by label, in a fixed order, never mixing two labels' terms."""
    xp, (n, width) = space.xp, terms.shape
    wanted = space.put(space.arange(count), "int32")
    if count <= 2 * _RUN:
        return space.put(wanted[:, None] == owners, "float64") @ terms
    # Sorted rows are summed within short runs first, which costs far less than a row for every label.
    order = xp.argsort(owners, stable=True)
    owners = xp.concat([xp.take(owners, order), space.full(-n % _RUN, count, "int32")])
    terms = xp.concat([xp.take(terms, order, axis=0), space.full((-n % _RUN, width), 0.0)])
    runs = xp.reshape(owners, (-1, _RUN))
    same = space.put(runs[:, :, None] == runs[:, None, :], "float64")
    partial = same @ xp.reshape(terms, (-1, _RUN, width))
    # A label's total is its part of the run where it starts, and of each later run that it opens.
    starts = xp.searchsorted(owners, wanted)
    starts = xp.where(starts < n, starts, 0)
    starts_inside = (xp.take(owners, starts) == wanted) & (starts % _RUN != 0)
    heads = xp.where(starts_inside[:, None], xp.take(xp.reshape(partial, (-1, width)), starts, axis=0), 0.0)
    return heads + space.put(wanted[:, None] == runs[:, 0], "float64") @ partial[:, 0, :]
