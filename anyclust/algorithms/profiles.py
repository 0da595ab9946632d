"""What given groups of rows are like, column by column. NaN is a missing number, and is left out."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from anyclust.algorithms.faults import explain_non_finite
from anyclust.core.arrays import Array, HostArray, squared_lengths, to_host
from anyclust.core.block import Block
from anyclust.core.statistics import Total
from anyclust.core.tiling import tiles
from anyclust.primitives.groups import group_sums
from anyclust.rows import Rows


class Profile(NamedTuple):
    """Each is (k, d), on the host. Where a count is 0, so are the others."""

    counts: HostArray
    means: HostArray
    variances: HostArray

    def of_the_rest(self) -> "Profile":
        """Return the profile of all rows outside each group."""
        origin = np.take_along_axis(self.means, self.counts.argmax(axis=0, keepdims=True), axis=0)
        gaps = self.means - origin
        sums = self.counts * np.stack([np.ones_like(gaps), gaps, self.variances + gaps**2])
        # Taking a group from the total would lose the others beside one huge value.
        others = np.zeros_like(sums)
        others[:, 1:] += sums[:, :-1].cumsum(axis=1)
        others[:, :-1] += sums[:, :0:-1].cumsum(axis=1)[:, ::-1]
        return _from_sums(others[0], others[1], others[2], origin)

    def overall_variances(self) -> HostArray:
        shares = self.counts / np.maximum(self.counts.sum(axis=0), 1)
        gaps = self.means - np.take_along_axis(self.means, self.counts.argmax(axis=0, keepdims=True), axis=0)
        gaps -= (shares * gaps).sum(axis=0)
        variances: HostArray = (shares * (self.variances + gaps**2)).sum(axis=0)
        return variances


def _from_sums(counts: HostArray, offsets: HostArray, squares: HostArray, about: HostArray) -> Profile:
    steps, squares = offsets / np.maximum(counts, 1), squares / np.maximum(counts, 1)
    return Profile(counts, np.where(counts > 0, about + steps, 0), np.maximum(squares - steps**2, 0))


def profile_of(rows: Rows, count: int) -> Profile:
    """The second pass is about the means of the first, so that an offset costs no digits."""
    profile = Profile(*np.zeros((3, count, rows.d)))
    for _ in range(2):
        table = to_host(rows.reduce(partial(_column_sums, points=rows.space.put(profile.means))).amount)
        if not math.isfinite(table.sum()):
            raise explain_non_finite(rows.view(_without_gaps))
        counts, offsets, squares = np.split(table, 3, axis=1)
        profile = _from_sums(counts, offsets, squares, profile.means)
    return profile


def _without_gaps(block: Block) -> Block:
    if not block.is_dense:
        return block
    xp = block.space.xp
    return replace(block, values=xp.where(xp.isnan(block.values), xp.zeros_like(block.values), block.values))


def _column_sums(block: Block, points: Array) -> Total:
    wide = block.space.wide
    xp, origins = wide.xp, wide.full(points.shape, 0.0)
    table = wide.full((points.shape[0], 3 * block.d), 0.0)
    for _, tile in tiles(block, 24 * block.d):
        gaps = tile.exact() - wide.take(points, tile.targets)
        is_known = ~xp.isnan(gaps)
        gaps = xp.where(is_known, gaps, 0.0)
        terms = wide.put(is_known, "float64"), gaps, gaps * gaps
        table += xp.concat([group_sums(Block(part, targets=tile.targets), origins).offsets for part in terms], axis=1)
    return Total(table)


class Central(NamedTuple):
    """At most `limit` rows of each group, in order of group, then cost, then index."""

    limit: int
    groups: HostArray
    costs: HostArray
    indices: HostArray

    def merge(self, later: "Central") -> "Central":
        groups, costs, indices = (np.concatenate(pair) for pair in zip(self[1:], later[1:], strict=True))
        order = np.lexsort((indices, costs, groups))
        kept = order[np.arange(len(order)) - np.searchsorted(groups[order], groups[order]) < self.limit]
        return Central(self.limit, groups[kept], costs[kept], indices[kept])


def central_rows(rows: Rows, profile: Profile, limit: int, surcharges: HostArray | None) -> list[HostArray]:
    """Return each group's rows that are nearest its mean, with columns in their standard deviations.

    A missing number counts as one of those. `surcharges` are added to the rows' squared distances.
    """
    variances = profile.overall_variances()
    points, scales = map(rows.space.put, (profile.means, np.where(variances > 0, variances, np.inf) ** -0.5))
    found = rows.reduce(partial(_central_in, points=points, scales=scales, limit=limit, surcharges=surcharges))
    return np.split(found.indices, np.searchsorted(found.groups, np.arange(1, len(profile.means))))


def _central_in(block: Block, points: Array, scales: Array, limit: int, surcharges: HostArray | None) -> Central:
    wide, bounds = block.space.wide, np.full(points.shape[0], np.inf)
    found = Central(limit, np.empty(0, np.intp), np.empty(0), np.empty(0, np.intp))
    for _, tile in tiles(block, 24 * block.d):
        gaps = (tile.exact() - wide.take(points, tile.targets)) * scales
        costs, groups = to_host(squared_lengths(wide.xp.where(wide.xp.isnan(gaps), 1.0, gaps))), to_host(tile.targets)
        if surcharges is not None:
            costs = costs + surcharges[tile.first : tile.first + tile.n]
        better = np.flatnonzero(costs < bounds[groups])
        found = found.merge(Central(limit, groups[better], costs[better], tile.first + better))
        sizes = np.bincount(found.groups, minlength=len(bounds))
        bounds[sizes == limit] = found.costs[sizes.cumsum()[sizes == limit] - 1]
    return found
