"""The top of a hierarchy."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from anyclust.algorithms.hierarchy.cuts import as_tree
from anyclust.core.arrays import HostArray
from anyclust.core.checks import check_integer, check_non_negative
from anyclust.core.inputs import host_numbers
from anyclust.frames.fetching import as_host
from anyclust.plot.canvas import COLOURS, GUIDE, axes, label_axes
from anyclust.plot.inputs import fitted, host_names
from anyclust.plot.lettering import name_ticks
from anyclust.selection.pipelines import last_step
from anyclust.trees import cut_tree


class _Top(NamedTuple):
    """The last merges of a tree. Its p leaves are nodes 0 to p - 1, from left to right, and its merges follow."""

    children: HostArray  # (p - 1, 2)
    nodes: HostArray  # (2p - 1,) their numbers in the whole tree
    places: HostArray  # (2p - 1,)
    heights: HostArray  # (2p - 1,) 0 for a leaf


def dendrogram(
    Z: Any,
    *,
    labels: Any = None,
    max_leaves: int | None = 50,
    n_clusters: int | None = None,
    height: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a hierarchy, with its leaves in SciPy's order.

    Parameters
    ----------
    Z : array-like of shape (n_samples - 1, 4), or a fitted AgglomerativeClustering or HDBSCAN
        A linkage matrix. An AgglomerativeClustering also gives its own cut.
    labels : array-like of shape (n_samples,), default=None
        The rows' names. By default they are numbered.
    max_leaves : int or None, default=50
        Of a larger tree, only the last merges are drawn, and a branch shows its number of rows in brackets.
    n_clusters : int, default=None
    height : float, default=None
        Give one of these to colour the clusters of that `anyclust.cut_tree`.
    ax : matplotlib Axes, default=None

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from anyclust import linkage, plot
    >>> tree = linkage([[0], [1], [3], [7]])
    >>> ax = plot.dendrogram(tree, labels=list("abcd"), max_leaves=3, ax=Figure().add_subplot())
    >>> [text.get_text() for text in ax.get_xticklabels()]
    ['d', 'c', '(2)']
    """
    height = None if height is None else check_non_negative("height", height)
    tree, ceiling = _finite_tree(fitted(Z, "linkage_matrix_") if hasattr(Z, "fit") else Z, height)
    count = len(tree) + 1
    shown = count if max_leaves is None else min(count, check_integer("max_leaves", max_leaves, least=2))
    top = _lay_out(tree, shown)
    names, cut = _leaf_names(tree, top.nodes[:shown], labels), _cut(tree, last_step(Z), n_clusters, height)
    ax = axes(ax, width=min(1.5 + 0.14 * shown, 16))
    _draw_branches(ax, top, [COLOURS[0]] * len(top.nodes) if cut is None else _colours(tree, top, cut))
    level = height if cut is None or height is not None else _level(tree, int(cut.max()) + 1)
    if level is not None:
        ax.axhline(level, color=GUIDE, linestyle="--", linewidth=1)
    ax.set(xlim=(-0.75, shown - 0.25), ylim=(0, 1.05 * max(top.heights.max(), level or 0) or 1))
    name_ticks(ax.xaxis, names)
    ax.tick_params("x", length=0)
    part = f"top {shown:,} branches of {count:,} rows (sizes in brackets)"
    label_axes(
        ax, "row" if shown == count else part, "distance" if ceiling is None else "distance (the top is infinite)"
    )
    return ax


def _finite_tree(Z: Any, cut_height: float | None) -> tuple[HostArray, float | None]:
    """Return the tree, and the height that stands for infinity in it, if the parts of a graph join there."""
    tree = host_numbers(Z, "Z")
    if tree.shape[1:] != (4,) or not (is_infinite := tree[:, 2] == np.inf).any():
        return as_tree(tree), None
    tree, ceiling = tree.copy(), 1.2 * float(tree[~is_infinite, 2].max(initial=cut_height or 0)) or 1.0
    tree[is_infinite, 2] = ceiling
    return as_tree(tree), ceiling


def _lay_out(tree: HostArray, shown: int) -> _Top:
    count = len(tree) + 1
    first = 2 * count - shown  # the number of the earliest merge that is drawn
    pairs = tree[first - count :, :2].astype(np.int64)
    leaves, waiting = [], [2 * count - 2]
    while waiting:
        if (node := waiting.pop()) < first:
            leaves.append(node)
        else:
            waiting += pairs[node - first, ::-1].tolist()
    nodes = np.array([*leaves, *range(first, 2 * count - 1)])
    order = np.argsort(nodes)
    children, places = order[np.searchsorted(nodes[order], pairs)], list(map(float, range(shown)))
    for left, right in children.tolist():
        places.append((places[left] + places[right]) / 2)
    return _Top(children, nodes, np.array(places), np.concatenate([np.zeros(shown), tree[first - count :, 2]]))


def _leaf_names(tree: HostArray, leaves: HostArray, labels: Any) -> list[object]:
    count = len(tree) + 1
    names = np.arange(count) if labels is None else host_names(labels, "labels", count, "rows")
    return [names[leaf] if leaf < count else f"({tree[leaf - count, 3]:,.0f})" for leaf in leaves.tolist()]


def _cut(tree: HostArray, source: Any, n_clusters: int | None, height: float | None) -> HostArray | None:
    if n_clusters is None and height is None:
        # HDBSCAN's clusters are no cut: each has its own height.
        return as_host(source.labels_) if hasattr(source, "distance_threshold") else None
    n_clusters = None if n_clusters is None else check_integer("n_clusters", n_clusters, least=1)
    cut: HostArray = cut_tree(tree, n_clusters, height)
    return cut[:, 0]


def _level(tree: HostArray, clusters: int) -> float | None:
    """Return a height that cuts the tree into so many clusters. With ties or inversions there may be none."""
    made, undone = np.split(tree[:, 2], [len(tree) + 1 - clusters])
    low, high = made.max(initial=0), undone.min(initial=np.inf)
    return float(low + high) / 2 if low < high < np.inf else None


def _colours(tree: HostArray, top: _Top, cut: HostArray) -> list[str]:
    """Return the colour of each node's cluster, as `clusters` has it if there are enough, or grey if it has several."""
    count, shown = len(tree) + 1, len(top.children) + 1
    found = []
    for node in top.nodes[:shown].tolist():
        ends = [_any_row(tree, int(child)) for child in tree[node - count, :2]] if node >= count else [node, node]
        found.append(int(cut[ends[0]]) if cut[ends[0]] == cut[ends[1]] else -1)
    for left, right in top.children.tolist():
        found.append(found[left] if found[left] == found[right] else -1)
    order = range(len(COLOURS)) if cut.max() < len(COLOURS) else dict.fromkeys(one for one in found if one >= 0)
    palette = {cluster: COLOURS[place % len(COLOURS)] for place, cluster in enumerate(order)}
    return [palette.get(cluster, GUIDE) for cluster in found]


def _any_row(tree: HostArray, node: int) -> int:
    count = len(tree) + 1
    while node >= count:
        node = int(min(tree.item(node - count, 0), tree.item(node - count, 1)))
    return node


def _draw_branches(ax: Axes, top: _Top, colours: list[str]) -> None:
    """Each node has a line up to its parent's height, and across to its parent."""
    children = top.children.ravel()
    parents = np.repeat(np.arange(len(top.children) + 1, len(top.nodes)), 2)
    x, y = top.places[np.c_[children, children, parents]], top.heights[np.c_[children, parents, parents]]
    width = float(np.clip(250 / (len(children) + 1), 0.4, 1.3))
    shades = [colours[child] for child in children]
    ax.add_collection(LineCollection(list(np.dstack([x, y])), colors=shades, linewidths=width))
