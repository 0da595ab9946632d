"""Rows against rows. Every pair is measured."""

import math

import array_api_extra as xpx
import numpy as np

from anyclust.core.arrays import Array, HostArray, Space, to_host
from anyclust.core.block import Block
from anyclust.core.pairs import Cloud, Metric
from anyclust.core.tiling import tiles
from anyclust.primitives.portable.distances import distance_tiles, joined
from anyclust.primitives.portable.sums import sum_by_label


def pairwise(block: Block, points: Array, metric: Metric, dtype: str) -> Array:
    return joined(block, distance_tiles(block, points, metric), points.shape[0], dtype)


def condensed(block: Block, metric: Metric) -> HostArray:
    result, points, at = np.empty(block.n * (block.n - 1) // 2), block.exact(), 0
    for rows, strip in tiles(block, 8 * block.n):
        for skipped, line in enumerate(to_host(pairwise(strip, points[rows.start :, :], metric, "float64")), 1):
            result[at : (at := at + len(line) - skipped)] = line[skipped:]
    return result


def cluster_distances(block: Block, sizes: HostArray, metric: Metric) -> tuple[Array, Array]:
    space, counts = block.space, block.space.put(sizes[:, None], "float64")
    xp, clusters = space.xp, space.put(space.arange(len(sizes)), "int32")[:, None]
    own, other = space.full(block.n, 0.0), space.full(block.n, 0.0)
    for rows, tile, distances in distance_tiles(block, block.exact(), metric):
        sums, is_own = sum_by_label(space, distances.T, block.targets, len(sizes)), clusters == tile.targets
        own[rows] = xp.sum(xp.where(is_own, sums, 0.0), axis=0)
        other[rows] = xp.min(xp.where(is_own, math.inf, sums / counts), axis=0)
    return own, other


def neighbours(
    queries: Cloud, rows: HostArray, others: Cloud, metric: Metric, count: int, radii: Array
) -> tuple[Array, Array]:
    space, kept = others.block.space, min(count, others.block.n)
    xp, chosen = space.xp, space.put(rows)
    groups, shares, cores = (None if field is None else space.take(field, chosen)[:, None] for field in queries[1:])
    indices, least = space.full((len(rows), count), -1, "int32"), space.full((len(rows), count), math.inf)
    unrooted = metric._replace(is_rooted=False)
    for part, _, costs in distance_tiles(queries.block.take(chosen), others.block.values, unrooted):
        if shares is not None:
            costs /= shares[part, :] + others.shares
        if cores is not None:
            costs = xp.maximum(xp.maximum(costs, cores[part, :]), others.cores)
        if groups is not None:
            costs = xp.where(groups[part, :] == others.groups, math.inf, costs)
        found = _cheapest(space, costs, kept)
        costs = xp.take_along_axis(costs, found, axis=1)
        is_within = costs <= radii[part][:, None]
        indices[part, :kept] = space.put(xp.where(is_within, found, -1), "int32")
        least[part, :kept] = xp.where(is_within, costs, math.inf)
    return indices, least


def _cheapest(space: Space, costs: Array, count: int) -> Array:
    """Return the columns of each row's least costs, in order of cost and then of column."""
    xp = space.xp
    if count == 1:
        return xp.argmin(costs, axis=1, keepdims=True)
    last = xpx.partition(costs, count - 1, axis=1, xp=xp)[:, count - 1 : count]
    is_kept = costs <= last
    if int(to_host(xp.count_nonzero(is_kept))) > count * costs.shape[0]:  # Only ties need the slow running count.
        is_below, is_tied = costs < last, costs == last
        places_left = count - xp.count_nonzero(is_below, axis=1, keepdims=True)
        ranks = xp.cumulative_sum(space.put(is_tied, "int32"), axis=1, dtype=xp.int32)
        is_kept = is_below | (is_tied & (ranks <= space.put(places_left, "int32")))
    found = xp.reshape(xp.nonzero(xp.reshape(is_kept, (-1,)))[0] % costs.shape[1], (-1, count))
    order = xp.argsort(xp.take_along_axis(costs, found, axis=1), axis=1, stable=True)
    return xp.take_along_axis(found, order, axis=1)


def has_weight_within(queries: Block, others: Block, metric: Metric, radius: float, enough: float) -> Array:
    space = others.space
    weights, result = others.weighted(space.full(others.n, 1.0)), space.full(queries.n, False, "bool")
    for rows, _, distances in distance_tiles(queries, others.values, metric._replace(is_rooted=False)):
        result[rows] = space.put(distances <= radius, "float64") @ weights >= enough
    return result
