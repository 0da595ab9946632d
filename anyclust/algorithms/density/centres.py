"""One point to stand for each of HDBSCAN's clusters. Rows count by their probabilities."""

import numpy as np

from anyclust.algorithms.distances.points import Points
from anyclust.core.arrays import HostArray, to_host
from anyclust.core.tiling import tiles
from anyclust.primitives.pairs import pairwise


def centroids(values: HostArray, clusters: list[HostArray], weights: HostArray) -> HostArray:
    means = [np.average(values[rows], axis=0, weights=weights[rows]) for rows in clusters]
    return np.reshape(means, (len(clusters), values.shape[1]))


def centroids_on_sphere(points: Points, clusters: list[HostArray], weights: HostArray) -> HostArray:
    """Return latitudes and longitudes. A mean of those would be far off across the date line, or round a pole."""
    x, y, z = centroids(to_host(points.block.values), clusters, weights).T
    return np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])


def medoids(points: Points, clusters: list[HostArray], weights: HostArray) -> HostArray:
    """Return the row of each cluster whose weighted sum of distances to the others is least."""
    chosen, space = np.empty(len(clusters), np.intp), points.block.space
    for cluster, rows in enumerate(clusters):
        block, shares = points.block.take(rows), space.put(weights[rows])
        members = block.exact()
        sums = [pairwise(tile, members, points.metric) @ shares for _, tile in tiles(block, 8 * block.n)]
        chosen[cluster] = rows[to_host(space.xp.concat(sums)).argmin()]
    return chosen
