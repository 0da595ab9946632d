"""The connected components of a graph of affinities. No cut is better than one between them."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from anyclust.algorithms.distances.graphs import Sparse
from anyclust.algorithms.distances.ordering import renumbered
from anyclust.algorithms.distances.spanning import spanning_tree
from anyclust.core.arrays import HostArray
from anyclust.core.block import Block
from anyclust.core.pairs import Metric
from anyclust.host.forest import join_groups

_READ_ROWS = 64


def components_of(matrix: HostArray | Sparse) -> HostArray:
    if sparse.issparse(matrix):
        labels: HostArray = connected_components(matrix, directed=False)[1]
        return labels
    # SciPy would first make a sparse copy, and would drop the faint affinities.
    labels, left = np.full(len(matrix), -1, np.int32), len(matrix)
    while left:
        first = int(labels.argmin())
        waiting, labels[first], left = np.array([first]), first, left - 1
        while waiting.size and left:
            reached = np.flatnonzero((matrix[waiting[:_READ_ROWS]] > 0).any(axis=0) & (labels < 0))
            waiting, labels[reached], left = np.concatenate([waiting[_READ_ROWS:], reached]), first, left - len(reached)
    return renumbered(labels)


def gathered(components: HostArray, count: int, block: Block | None) -> HostArray:
    """Gather components into `count` clusters. Every way cuts nothing, so distances decide if there are any.

    Small components join their nearest large one, and then the nearest large ones join. Without
    distances, the largest stay apart, and all the others make the last cluster.
    """
    sizes = np.bincount(components)
    by_size = np.argsort(-sizes, stable=True)
    if block is None:
        return np.minimum(np.argsort(by_size), count - 1).take(components)
    edges, is_large = spanning_tree(block, Metric(), groups=components), 2 * sizes >= sizes[by_size[count - 1]]
    ends = components[edges.rows], components[edges.others]
    # With all large components taken as one, an edge closes a cycle just when it would join two of them.
    is_used, _ = join_groups(np.where(is_large, by_size[0], np.arange(len(sizes))).astype(np.int32), len(sizes), *ends)
    is_used[np.flatnonzero(~is_used)[: np.count_nonzero(is_large) - count]] = True
    clusters = np.arange(len(sizes), dtype=np.int32)
    join_groups(clusters, len(sizes), ends[0][is_used], ends[1][is_used])
    return clusters.take(components)
