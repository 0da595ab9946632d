"""Minimum spanning trees, by Borůvka's method: in each round, every group takes its cheapest edge out.

A search lists several neighbours of a row. The row searches again only when all of them have joined
its group, and an unlisted one could still beat the group's best edge.
"""

from typing import NamedTuple

import numpy as np

from anyclust.algorithms.distances.neighbours import list_length, search
from anyclust.core.arrays import Array, HostArray
from anyclust.core.block import Block
from anyclust.core.pairs import Cloud, Metric
from anyclust.host.forest import join_groups, offer_exits


class Edges(NamedTuple):
    rows: HostArray
    others: HostArray
    costs: HostArray

    def take(self, indices: HostArray) -> "Edges":
        return Edges(*(part[indices] for part in self))

    @staticmethod
    def joined(parts: "list[Edges]") -> "Edges":
        none = Edges(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))
        return Edges(*map(np.concatenate, zip(none, *parts, strict=True)))


def spanning_tree(block: Block, metric: Metric, cores: Array | None = None, groups: HostArray | None = None) -> Edges:
    """Return the edges, cheapest first, that join all rows, or all `groups`, which are numbered from 0."""
    forest = _Forest(Cloud(block, cores=cores), metric, np.arange(block.n) if groups is None else groups)
    found = []
    while forest.count > 1:
        found.append(forest.grow())
    edges = Edges.joined(found)
    return edges.take(np.argsort(edges.costs, stable=True))


class _Forest:
    def __init__(self, cloud: Cloud, metric: Metric, groups: HostArray) -> None:
        self._cloud, self._metric, self._groups = cloud, metric, groups.astype(np.int32)
        self.count = int(groups.max()) + 1
        shape = cloud.block.n, list_length(cloud.block, metric)
        self._indices, self._costs = np.full(shape, -1, np.int32), np.empty(shape)
        self._floors = np.full(cloud.block.n, -1.0)  # no unlisted row of another group costs less
        self._listing = np.empty(0, np.int64)  # the rows that may still list an edge out

    def grow(self) -> Edges:
        groups = self._groups
        exits, least = np.full((2, self.count), -1, np.int32), np.full(self.count, np.inf)
        listing = self._listing[~offer_exits(groups, self._listing, self._indices, self._costs, exits, least)]
        is_unsure = self._floors < least.take(groups)
        is_unsure[listing] = False
        rows = np.flatnonzero(is_unsure)
        # The largest group can wait for others to come to it.
        largest = np.bincount(groups).argmax()
        is_waiting = groups.take(rows) == largest
        if is_waiting.any():
            rows, exits[1, largest] = rows[~is_waiting], -1
        if rows.size:
            self._search(rows, least.take(groups.take(rows)))
            offer_exits(groups, rows, self._indices, self._costs, exits, least)
        self._listing = np.sort(np.concatenate([listing, rows]), stable=True)
        is_used, self.count = join_groups(groups, self.count, exits[0], exits[1])
        return Edges(exits[0], exits[1], least).take(np.flatnonzero(is_used))

    def _search(self, rows: HostArray, radii: HostArray) -> None:
        cloud = self._cloud._replace(groups=self._cloud.block.space.put(self._groups))
        indices, costs = search(cloud, cloud, self._metric, self._indices.shape[1], rows=rows, radii=radii)
        self._indices[rows], self._costs[rows], self._floors[rows] = indices, costs, np.minimum(costs[:, -1], radii)
