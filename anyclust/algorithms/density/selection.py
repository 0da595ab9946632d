"""From HDBSCAN's hierarchy to flat clusters, probabilities and outlier scores. A density is 1 / height."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from anyclust.algorithms.distances.ordering import renumbered
from anyclust.algorithms.hierarchy.cuts import Cutter
from anyclust.core.arrays import HostArray
from anyclust.core.checks import check_choice, check_flag, check_integer, check_non_negative
from anyclust.host.condensing import beats_descendants, condense, highest_marked, least_within


@dataclass
class SelectionOptions:
    min_cluster_size: int
    max_cluster_size: int | None
    cluster_selection_method: str
    cluster_selection_epsilon: float
    allow_single_cluster: bool

    def __post_init__(self) -> None:
        self.min_cluster_size = check_integer("min_cluster_size", self.min_cluster_size, least=2)
        if self.max_cluster_size is not None:
            check_integer("max_cluster_size", self.max_cluster_size, least=1)
        check_choice("cluster_selection_method", self.cluster_selection_method, ("eom", "leaf"))
        check_non_negative("cluster_selection_epsilon", self.cluster_selection_epsilon)
        check_flag("allow_single_cluster", self.allow_single_cluster)


class Selection(NamedTuple):
    """Each has one entry per row."""

    labels: HostArray
    probabilities: HostArray
    outlier_scores: HostArray
    limits: HostArray  # a new row that joins this one below this height is in its cluster


class _Condensed(NamedTuple):
    owners: HostArray  # per row
    exits: HostArray
    parents: HostArray  # per cluster
    births: HostArray
    sizes: HostArray


def select(linkage: HostArray, options: SelectionOptions) -> Selection:
    tree, epsilon = _Condensed(*condense(linkage, options.min_cluster_size)), options.cluster_selection_epsilon
    with np.errstate(all="ignore"):
        tops = highest_marked(tree.parents, _marked(tree, options))
        if epsilon:
            tops = highest_marked(tree.parents, _coarsened(tree, tops, options))
        # Equal rows are infinitely dense. To measure other rows against that would give them all the same score.
        ends = _ends(tree, np.where(tree.exits > 0, tree.exits, np.inf))
        clusters, limits = tops[tree.owners], tree.births.copy()
        if tops[0] == 0:  # The root has no birth to set it apart from noise.
            limits[0] = np.nextafter(epsilon or _ends(tree, tree.exits)[0], np.inf)
            clusters[tree.exits >= limits[0]] = -1
        probabilities = np.where(clusters < 0, 0.0, _share(ends[clusters], tree.exits))
        scores = 1 - _share(least_within(tree.parents, ends)[tree.owners], tree.exits)
    return Selection(renumbered(clusters), probabilities, scores, limits[clusters])


def cut(linkage: HostArray, order: HostArray, height: float, least_size: int) -> HostArray:
    """Label the groups that merges below `height` make, if they are large enough. Numbers follow `order`."""
    groups = Cutter(linkage).below(height)[order]
    return renumbered(np.where(np.bincount(groups)[groups] >= least_size, groups, -1))


def _share(heights: HostArray, exits: HostArray) -> HostArray:
    """Return the density at `exits` over that at `heights`, up to 1."""
    return np.where(exits < np.inf, np.minimum(heights / exits, 1.0), 0.0)


def _ends(tree: _Condensed, exits: HostArray) -> HostArray:
    """Return the height at which each cluster splits, or loses its last row."""
    ends = np.full(len(tree.parents), np.inf)
    np.minimum.at(ends, tree.owners, exits)
    ends[tree.parents[1:]] = tree.births[1:]
    return ends


def _marked(tree: _Condensed, options: SelectionOptions) -> HostArray:
    """Mark clusters, of which those nearest the root are the choice."""
    count, parents = len(tree.parents), tree.parents[1:]
    is_allowed: HostArray = np.arange(count) >= (0 if options.allow_single_cluster else 1)
    if options.cluster_selection_method == "leaf":
        return np.asarray(is_allowed & (np.bincount(parents, minlength=count) == 0))
    densities = 1 / tree.births
    of_rows = np.bincount(tree.owners, 1 / tree.exits - densities[tree.owners], count)
    of_children = np.bincount(parents, (densities[1:] - densities[parents]) * tree.sizes[1:], count)
    is_allowed &= tree.sizes <= (options.max_cluster_size or np.inf)
    return beats_descendants(tree.parents, of_rows + of_children, is_allowed)


def _coarsened(tree: _Condensed, tops: HostArray, options: SelectionOptions) -> HostArray:
    """Mark, in place of each chosen cluster that was born below epsilon, its last ancestor that was not."""
    is_chosen: HostArray = tops == np.arange(len(tops))
    is_low = tree.births < options.cluster_selection_epsilon
    if not options.allow_single_cluster:
        is_low &= tree.parents != 0
    first_low = highest_marked(tree.parents, is_low)
    is_chosen[tree.parents[first_low[is_chosen & is_low]]] = True
    return is_chosen
