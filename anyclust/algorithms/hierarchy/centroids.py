"""Ward, centroid and median linkage in O(n) memory: a cluster is its centre and its size."""

import numpy as np

from anyclust.algorithms.distances.neighbours import search
from anyclust.algorithms.distances.spanning import Edges
from anyclust.core.arrays import HostArray, squared_lengths, to_host
from anyclust.core.block import Block
from anyclust.core.pairs import Cloud, Metric
from anyclust.host.forest import match

_SEARCHED_TOGETHER = 8  # they cost no more than one
_MOST_GONE = 0.1
_SEARCHES_PER_MERGE = 8  # ordinary data needs about half as many


class _Clusters:
    """Merges are recorded with their squared heights."""

    def __init__(self, block: Block, method: str) -> None:
        self._space, self._method, count = block.space, method, block.n
        self._centres, self._sizes = to_host(block.values).copy(), np.ones(count)
        self._members, self._numbers = np.arange(count, dtype=np.int32), np.arange(count, dtype=np.int32)
        # What rounding has taken from each centre, by member. Heights need it far from the origin.
        self._tails = np.zeros(self._centres.shape)
        self._cores = np.zeros(count)  # infinite for a cluster that has gone
        self.nearest, self.costs = np.full(count, -1), np.full(count, -1.0)  # -1 where a search is due
        self.count, self.merges = count, list[Edges]()

    def search(self, rows: HostArray) -> None:
        put, held = self._space.put, len(self._sizes)
        shares = put(1 / self._sizes) if self._method == "ward" else None
        cores = put(self._cores) if held > self.count else None
        cloud = Cloud(Block(put(self._centres)), put(self._numbers[:held]), shares, cores)
        indices, costs = search(cloud, cloud, Metric(), rows=rows)
        self.nearest[rows], self.costs[rows] = indices[:, 0], costs[:, 0]

    def merge_duplicates(self) -> None:
        """Each row's nearest is then the first of its equals. In pairs, m of them would take many searches."""
        self.search(self._numbers)
        gone = np.flatnonzero((self.costs == 0) & (self.nearest < self._numbers))
        kept = self.nearest[gone]
        # Rows can be 0 apart by underflow without being equal, and then the first may be going too.
        gone, kept = gone[is_safe := ~np.isin(kept, gone)], kept[is_safe]
        np.add.at(self._sizes, kept, 1)
        self._retire(kept, gone, np.zeros(len(gone)))

    def merge(self, kept: HostArray, gone: HostArray) -> None:
        sizes, added, heads = self._sizes[kept], self._sizes[gone], self._centres[kept]
        tails = self._tails[self._members[kept]]
        gaps = (self._centres[gone] - heads) + (self._tails[self._members[gone]] - tails)
        shares = added / (sizes + added)
        steps = tails + gaps * (0.5 if self._method == "median" else shares[:, None])
        self._centres[kept] = moved = heads + steps
        self._tails[self._members[kept]], self._sizes[kept] = steps - (moved - heads), sizes + added
        self._retire(kept, gone, squared_lengths(gaps) * (2 * sizes * shares if self._method == "ward" else 1))

    def _retire(self, kept: HostArray, gone: HostArray, heights: HostArray) -> None:
        self.merges.append(Edges(self._members[kept], self._members[gone], heights))
        is_changed = np.zeros(len(self._sizes) + 1, bool)
        is_changed[kept] = is_changed[gone] = True
        np.putmask(self.nearest, is_changed.take(self.nearest), -1)
        self.nearest[kept] = self.costs[kept] = -1
        self._cores[gone] = self.costs[gone] = np.inf
        self.count -= len(gone)

    def drop_gone(self, least_share: float = 0) -> None:
        if len(self._sizes) - self.count > least_share * self.count:
            left, places = np.flatnonzero(self._cores == 0), np.full(len(self._sizes) + 1, -1)
            places[left] = self._numbers[: self.count]
            self.nearest, self._cores = places.take(self.nearest[left]), self._cores[left]
            self._centres, self._sizes = self._centres.take(left, axis=0), self._sizes[left]
            self._members, self.costs = self._members[left], self.costs[left]


def merge_reciprocal(block: Block) -> Edges:
    """Ward: merge all reciprocal nearest neighbours at once.

    A union is never nearer than both its parts, so a cost whose search is due is still a lower bound. Where
    many clusters share one nearest, every merge would send them all searching, so searches are rationed.
    """
    clusters = _Clusters(block, "ward")
    clusters.merge_duplicates()
    ration = 2 * clusters.count
    while clusters.count > 1:
        clusters.drop_gone()
        due = np.flatnonzero(clusters.nearest < 0)
        if len(due) > max(ration, _SEARCHED_TOGETHER):
            due = _ends_of_chains(clusters, due)
        clusters.search(due)
        # A cluster whose search is still due points at the extra place, which matches nothing.
        chosen = np.flatnonzero(match(np.append(clusters.nearest, -1), np.append(clusters.costs, np.nan)))
        clusters.merge(chosen, clusters.nearest[chosen])
        ration += _SEARCHES_PER_MERGE * len(chosen) - len(due)
    return Edges.joined(clusters.merges)


def _ends_of_chains(clusters: _Clusters, due: HostArray) -> HostArray:
    """Return the few that are most cheaply another's nearest. Each search of one finds a merge, or a cheaper pair."""
    offers = np.full(len(clusters.costs) + 1, np.inf)
    np.minimum.at(offers, clusters.nearest, clusters.costs)
    return due[np.lexsort((clusters.costs[due], offers[due]))[:_SEARCHED_TOGETHER]]


def merge_closest(block: Block, method: str) -> Edges:
    """Centroid and median: merge the closest pair, one at a time.

    A cluster's cost bounds its distances to all that are older than its last search, which covers every pair.
    """
    clusters = _Clusters(block, method)
    clusters.merge_duplicates()
    while clusters.count > 1:
        closest = clusters.costs.argmin(axis=0, keepdims=True)
        if clusters.nearest[closest] >= 0:
            clusters.merge(closest, clusters.nearest[closest])
            clusters.drop_gone(_MOST_GONE)
        else:
            due = np.flatnonzero((clusters.nearest < 0) & (clusters.costs < np.inf))
            clusters.search(due[np.argsort(clusters.costs[due], stable=True)[:_SEARCHED_TOGETHER]])
    return Edges.joined(clusters.merges)
