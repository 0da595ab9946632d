"""Sparse rows against centres: SciPy's product, and differences for the pairs where it cancels."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from anyclust.core.arrays import HostArray, squared_lengths
from anyclust.core.block import LastLabels
from anyclust.core.sparse import LEAST_SHARE, SUM_ROUNDING, SparseBlock
from anyclust.core.statistics import ClusterSums
from anyclust.core.tiling import spans, tile_rows, tiles


def _distances(block: SparseBlock, points: HostArray) -> Iterator[tuple[slice, HostArray]]:
    """Yield each tile's distances, with infinity for any that is not finite."""
    factors, point_squares = np.ascontiguousarray(-2 * points.T), squared_lengths(points)
    for rows, tile in tiles(block, 8 * len(points) + block.nbytes // block.n):
        values = tile.scaled()
        squares = values.multiply(values).sum(axis=1)[:, None] + point_squares
        distances = values @ factors + squares
        pairs = np.argwhere(distances < LEAST_SHARE * squares)
        for span in spans(len(pairs), tile_rows(block, 8 * block.d)):
            own, others = pairs[span].T
            distances[own, others] = squared_lengths(values[own].toarray() - points[others])
        yield rows, np.where(np.isfinite(distances), distances, np.inf)


def rank(block: SparseBlock, points: HostArray, count: int) -> tuple[HostArray, HostArray]:
    found, least = np.empty((block.n, count), np.int32), np.empty((block.n, count))
    for rows, distances in _distances(block, points):
        order = distances.argmin(axis=1, keepdims=True) if count == 1 else distances.argsort(axis=1, stable=True)
        found[rows], least[rows] = order[:, :count], np.take_along_axis(distances, order[:, :count], axis=1)
    found[least == np.inf] = -1
    return found, least


def nearest(block: SparseBlock, points: HostArray) -> tuple[HostArray, HostArray]:
    return rank(block, points, 1)


def labels(block: SparseBlock, points: HostArray) -> HostArray:
    known = LastLabels.recall(block, points)
    return rank(block, points, 1)[0][:, 0] if known is None else known


def shorten(block: SparseBlock, points: HostArray, reach: HostArray) -> HostArray:
    return np.minimum(reach, rank(block, points, 1)[1][:, 0], out=reach)


def gains(block: SparseBlock, points: HostArray, reach: HostArray) -> HostArray:
    totals = np.zeros(len(points))
    for rows, distances in _distances(block, points):
        savings = np.fmax(reach[rows, None] - distances, 0)
        totals += savings.sum(axis=0) if block.weights is None else block.weights[rows] @ savings
    return totals


def pairwise(block: SparseBlock, points: HostArray, dtype: str, root: bool) -> HostArray:
    result = np.empty((block.n, len(points)), dtype)
    for rows, distances in _distances(block, points):
        result[rows] = np.sqrt(distances) if root else distances
    return result


def lloyd(block: SparseBlock, points: HostArray) -> ClusterSums:
    found, least = (part[:, 0] for part in rank(block, points, 1))
    block.memo.keep(LastLabels(points, found))
    owners, amounts = np.maximum(found, 0), block.weighted(np.ones(block.n))
    weights, scatter = (np.bincount(owners, terms, len(points)) for terms in (amounts, amounts * least))
    factors = amounts if block.scales is None else amounts * block.scales
    members = csr_array((factors, (owners, np.arange(block.n))), (len(points), block.n))
    totals = (members @ block.values).toarray()
    offsets = totals - weights[:, None] * points
    offsets[(np.abs(offsets) <= SUM_ROUNDING * np.abs(totals)) | (scatter == 0)[:, None]] = 0
    return ClusterSums(weights, offsets, scatter)
