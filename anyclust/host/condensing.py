"""HDBSCAN's tree of clusters. The root is cluster 0, and a parent comes before its children."""

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.host.compiled import sequential


@sequential
def _events(tree: HostArray, least_size: int) -> tuple[HostArray, HostArray]:
    """Return the last merge of each merge's event, and for that one, how many of the event's parts are large.

    An event is all the merges that build one group at one height.
    """
    count = len(tree) + 1
    events, large_parts = np.arange(count - 1), np.zeros(count - 1, np.int64)
    for step in range(count - 2, -1, -1):
        for side in range(2):
            below = int(tree[step, side]) - count
            if below >= 0 and tree[below, 2] == tree[step, 2]:
                events[below] = events[step]
            elif below >= 0 and tree[below, 3] >= least_size:
                large_parts[events[step]] += 1
    return events, large_parts


@sequential
def condense(tree: HostArray, least_size: int) -> tuple[HostArray, HostArray, HostArray, HostArray, HostArray]:
    """Undo the merges of a linkage matrix. A cluster splits at an event that has two or more large parts.

    Return each row's last cluster and the height at which it leaves that, and each cluster's parent, height of
    birth and size. `least_size` is at least 2.
    """
    count, (events, large_parts) = len(tree) + 1, _events(tree, least_size)
    owners, exits = np.zeros(2 * count - 1, np.int32), np.full(2 * count - 1, -1.0)
    parents, births, sizes, found = np.zeros(count, np.int32), np.full(count, np.inf), np.full(count, count), 1
    for step in range(count - 2, -1, -1):
        for side in range(2):
            node, child = count + step, int(tree[step, side])
            owners[child], exits[child] = owners[node], exits[node]
            if exits[node] >= 0 or (child >= count and events[child - count] == events[step]):
                continue
            if child < count or tree[child - count, 3] < least_size:
                exits[child] = tree[step, 2]
            elif large_parts[events[step]] > 1:
                parents[found], births[found], sizes[found] = owners[node], tree[step, 2], tree[child - count, 3]
                owners[child], found = found, found + 1
    return owners[:count], exits[:count], parents[:found], births[:found], sizes[:found]


@sequential
def beats_descendants(parents: HostArray, stabilities: HostArray, is_allowed: HostArray) -> HostArray:
    """Return which allowed clusters are at least as stable as the best choice of clusters under them."""
    below, wins = np.zeros(len(parents)), np.zeros(len(parents), np.bool_)
    for cluster in range(len(parents) - 1, -1, -1):
        wins[cluster] = is_allowed[cluster] and stabilities[cluster] >= below[cluster]
        below[parents[cluster]] += stabilities[cluster] if wins[cluster] else below[cluster]
    return wins


@sequential
def highest_marked(parents: HostArray, is_marked: HostArray) -> HostArray:
    """Return the marked cluster nearest the root on the way to each cluster, or -1."""
    tops = np.full(len(parents), -1, np.int32)
    for cluster in range(len(parents)):
        above = tops[parents[cluster]]
        tops[cluster] = cluster if above < 0 and is_marked[cluster] else above
    return tops


@sequential
def least_within(parents: HostArray, amounts: HostArray) -> HostArray:
    """Return the least amount of each cluster and those under it."""
    least = amounts.copy()
    for cluster in range(len(parents) - 1, 0, -1):
        least[parents[cluster]] = min(least[parents[cluster]], least[cluster])
    return least
