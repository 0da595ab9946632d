"""Joining rows into trees: union-find, Borůvka's choice of edges, and linkage matrices."""

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.host.compiled import sequential


@sequential
def _root(parents: HostArray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@sequential
def join_groups(groups: HostArray, count: int, rows: HostArray, others: HostArray) -> tuple[HostArray, int]:
    """Join the groups at the ends of each edge, and renumber `groups` in order of their lowest old number.

    Return which edges closed no cycle, and how many groups are left. An end of -1 is no edge.
    """
    parents, is_used = np.arange(count, dtype=np.int32), np.zeros(len(rows), np.bool_)
    for edge in range(len(rows)):
        if others[edge] >= 0:
            one, other = _root(parents, groups[rows[edge]]), _root(parents, groups[others[edge]])
            parents[max(one, other)], is_used[edge] = min(one, other), one != other
    left = 0
    for group in range(count):  # A parent comes before its children, so it has its number already.
        is_root = parents[group] == group
        parents[group] = left if is_root else parents[parents[group]]
        left += is_root
    for row in range(len(groups)):
        groups[row] = parents[groups[row]]
    return is_used, left


@sequential
def offer_exits(
    groups: HostArray, rows: HostArray, indices: HostArray, costs: HostArray, exits: HostArray, least: HostArray
) -> HostArray:
    """Keep each group's cheapest listed edge out of it in `exits` and `least`. Return which rows list none."""
    is_spent = np.ones(len(rows), np.bool_)
    for entry, row in enumerate(rows):
        group = groups[row]
        for place in range(indices.shape[1]):
            other = indices[row, place]
            if other >= 0 and groups[other] != group:
                if costs[row, place] < least[group]:
                    least[group], exits[0, group], exits[1, group] = costs[row, place], row, other
                is_spent[entry] = False
                break
    return is_spent


@sequential
def match(nearest: HostArray, costs: HostArray) -> HostArray:
    """Return rows that are as near to their nearest as it is to any, no two of which share a pair."""
    is_free, is_chosen = np.ones(len(nearest), np.bool_), np.zeros(len(nearest), np.bool_)
    for row, other in enumerate(nearest):
        if is_free[row] and is_free[other] and costs[row] <= costs[other]:
            is_free[row], is_free[other], is_chosen[row] = False, False, True
    return is_chosen


@sequential
def number_merges(rows: HostArray, others: HostArray, heights: HostArray, never_falls: bool) -> HostArray:
    """Return SciPy's linkage matrix for merges, in order, that each name any row of either cluster.

    If the method `never_falls`, a height that rounding has put below an earlier part's is raised to it.
    """
    count = len(heights) + 1
    parents, nodes, tree = np.arange(count, dtype=np.int32), np.arange(count, dtype=np.int32), np.empty((count - 1, 4))
    for step in range(count - 1):
        one, other = _root(parents, rows[step]), _root(parents, others[step])
        height, size = heights[step], 0.0
        for node in (nodes[one], nodes[other]):
            size += tree[node - count, 3] if node >= count else 1.0
            if never_falls and node >= count:
                height = max(height, tree[node - count, 2])
        tree[step, 0], tree[step, 1] = min(nodes[one], nodes[other]), max(nodes[one], nodes[other])
        tree[step, 2], tree[step, 3] = height, size
        parents[max(one, other)], nodes[min(one, other)] = min(one, other), count + step
    return tree


@sequential
def highest_within(children: HostArray, heights: HostArray) -> HostArray:
    """Return, for each merge, the greatest height of it and the merges under it."""
    count, highest = len(heights) + 1, heights.copy()
    for step in range(count - 1):
        for child in children[step]:
            if child >= count:
                highest[step] = max(highest[step], highest[child - count])
    return highest


@sequential
def flat_labels(children: HostArray, is_made: HostArray, numbers: HostArray) -> HostArray:
    """Label the rows when only some merges are made. Clusters whose node has the number -1 count up by first row."""
    count, found = len(children) + 1, 0
    tops, labels = np.arange(2 * count - 1), np.empty(count, np.int32)
    for step in range(count - 2, -1, -1):
        if is_made[step]:
            tops[children[step, 0]] = tops[children[step, 1]] = tops[count + step]
    for row in range(count):
        if numbers[tops[row]] < 0:
            numbers[tops[row]], found = found, found + 1
        labels[row] = numbers[tops[row]]
    return labels
