"""Curves for choosing a parameter: the number of clusters, the number of components, DBSCAN's radius."""

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import (
    LogLocator,
    MaxNLocator,
    NullFormatter,
    PercentFormatter,
    StrMethodFormatter,
    SymmetricalLogLocator,
)

from anyclust.algorithms.density.dbscan import radius_of
from anyclust.algorithms.distances.graphs import Graph
from anyclust.algorithms.distances.neighbours import search
from anyclust.algorithms.distances.points import Points
from anyclust.algorithms.distances.sources import count_of, open_source
from anyclust.algorithms.sampling import draw_indices
from anyclust.core.arrays import HostArray
from anyclust.core.checks import Seed, check_enough_rows, check_integer, check_non_negative, check_seed, is_auto
from anyclust.core.inputs import host_numbers
from anyclust.core.pairs import Cloud
from anyclust.estimators.pca import PCA
from anyclust.plot.canvas import COLOURS, Entry, add_legend, axes, label_axes, sample_note, set_verdict
from anyclust.plot.inputs import fitted, require_record
from anyclust.primitives.dispatch import backend_name
from anyclust.selection.choice import Choice

_MOST_MARKED = 50
# Where no index helps, `k_distance` samples as many rows as this many subtractions allow.
_MOST_DIFFERENCES, _FEWEST_ROWS = 3 * 10**10, 2000
_CALLED_WIDTH = 100  # A distance that no kernel measures costs about as much as this many columns.


def elbow(choice: Choice, *, ax: Axes | None = None) -> Axes:
    """Draw the scores of `anyclust.choose_k`, by any method, with their standard errors, and mark the best k.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from anyclust import KMeans, choose_k, plot
    >>> X = [[start + step] for start in (0, 100, 200) for step in range(10)]
    >>> choice = choose_k(KMeans(random_state=0), X, range(1, 8), method="elbow")
    >>> plot.elbow(choice, ax=Figure().add_subplot()).get_title()
    'best k = 3'
    """
    require_record(choice, Choice, "anyclust.choose_k")
    ax, ks, scores = axes(ax), choice.ks, choice.scores
    if choice.errors is not None:
        ax.fill_between(ks, scores - choice.errors, scores + choice.errors, color=COLOURS[0], alpha=0.2, linewidth=0)
    ax.plot(ks, scores, color=COLOURS[0], marker=_marker(len(ks)), markersize=4)
    if choice.best_k is not None:
        ax.axvline(choice.best_k, color=COLOURS[1], linestyle="--", linewidth=1, zorder=1)
        ring: dict[str, Any] = {"markersize": 11, "markerfacecolor": "none", "markeredgewidth": 2}
        ax.plot(choice.best_k, scores[ks == choice.best_k], "o", color=COLOURS[1], **ring)
    if choice.method == "elbow":
        _spread_out(ax, scores)
    _whole_ticks(ax)
    across = "number of clusters, k" + (sample_note(*choice.sample) if choice.sample else "")
    label_axes(ax, across, choice.score_name + ("" if choice.errors is None else " ± standard error"))
    set_verdict(ax, f"no best k: {choice.reason}" if choice.best_k is None else f"best k = {choice.best_k}")
    return ax


def scree(pca: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each principal component's share of the variance, and the running total.

    Parameters
    ----------
    pca : fitted PCA, or array-like or data frame of shape (n_samples, n_features)
        Data gets a PCA of all its components, without scaling.
    ax : matplotlib Axes, default=None

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from anyclust import PCA, plot
    >>> pca = PCA().fit([[-3, 0], [3, 0], [0, -1], [0, 1]])
    >>> plot.scree(pca, ax=Figure().add_subplot()).lines[0].get_ydata().round(2).tolist()
    [0.9, 1.0]
    """
    model = pca if hasattr(pca, "fit") else PCA().fit(pca)
    shares = host_numbers(fitted(model, "explained_variance_ratio_"), "explained_variance_ratio_")
    ax, numbers = axes(ax), np.arange(1, len(shares) + 1)
    if len(shares) <= _MOST_MARKED:
        bars: Any = ax.bar(numbers, shares, color=COLOURS[0])[0]
    else:
        bars = ax.stairs(shares, np.arange(len(shares) + 1) + 0.5, fill=True, color=COLOURS[0], linewidth=1)
    (total,) = ax.plot(numbers, np.cumsum(shares), color=COLOURS[1], marker=_marker(len(shares)), markersize=4)
    ax.set(xlim=(0.4 - len(shares) / 100, 1.01 * len(shares) + 0.6), ylim=(0, 1.04))
    ax.yaxis.set_major_formatter(PercentFormatter(1.0, decimals=0))
    ax.grid(axis="y", alpha=0.3)
    ax.set_axisbelow(True)
    _whole_ticks(ax)
    label_axes(ax, "component", "share of variance")
    corner = "upper left" if shares.sum() < 0.7 else "center right"
    add_legend(ax, [(total, "running total"), (bars, "each")], loc=corner)
    return ax


def k_distance(
    X: Any,
    min_samples: int = 5,
    *,
    eps: float | None = None,
    metric: Any = "euclidean",
    metric_params: dict[str, Any] | None = None,
    sample_size: int | Literal["auto"] | None = "auto",
    random_state: Seed = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw the least `eps` at which each row is a core point of DBSCAN, in rising order. Choose one near the bend.

    Parameters
    ----------
    X : array-like or data frame of shape (n_samples, n_features)
        As DBSCAN takes it. The curve stops short of rows that have too few precomputed distances.
    min_samples : int, default=5
        As in DBSCAN, so a row counts as its own first neighbour.
    eps : float, default=None
        A radius to mark, with the share of rows that it makes core points.
    metric : str or callable, default="euclidean"
    metric_params : dict, default=None
    sample_size : int, "auto" or None, default="auto"
        How many rows to draw. Their neighbours are sought among all rows, so each distance is exact, and the picture
        says if it is a sample. None is all. So is "auto", for up to 3 columns on the CPU kernels, which index them;
        otherwise it is as many as a few seconds allow, and at least 2,000.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=0
    ax : matplotlib Axes, default=None

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from anyclust import plot
    >>> plot.k_distance([[0], [1], [3], [7]], 2, ax=Figure().add_subplot()).lines[0].get_ydata().tolist()
    [1.0, 1.0, 2.0, 4.0]
    """
    count, rng = check_integer("min_samples", min_samples, least=1), check_seed(random_state)
    radius = None if eps is None else check_non_negative("eps", eps)
    with open_source(X, metric, "k_distance", metric_params) as source:
        check_enough_rows(total := count_of(source), "min_samples", count)
        costs = np.sort(_core_costs(source, count, sample_size, rng))
    ax, distances, drawn = axes(ax), source.distances(costs), len(costs)
    ax.plot(np.arange(1, drawn + 1) / drawn, distances, color=COLOURS[0], marker=_marker(drawn), markersize=4)
    ax.set_xlim(-0.03, 1.03)
    if radius is not None:
        add_legend(ax, [_mark_radius(ax, radius, float(np.mean(costs <= radius_of(source, radius))))], loc="upper left")
    _spread_out(ax, distances)
    ax.grid(alpha=0.3)
    ax.xaxis.set_major_formatter(PercentFormatter(1.0, decimals=0))
    label_axes(ax, f"core points{sample_note(drawn, total)}", f"eps, at min_samples = {count}")
    return ax


def _core_costs(source: Points | Graph, count: int, sample_size: object, rng: np.random.Generator) -> HostArray:
    if isinstance(source, Graph):
        return source.completed().nearest(count)[1][:, -1]
    cloud = Cloud(source.dense())
    return search(cloud, cloud, source.cost_metric, count, rows=_sample(source, sample_size, rng))[1][:, -1]


def _sample(points: Points, sample_size: object, rng: np.random.Generator) -> HostArray:
    block, total = points.block, points.block.n
    if is_auto(sample_size):
        has_kernel = backend_name(block, "pairs", "neighbours") == "cpu" and points.cost_metric.between is None
        is_indexed = has_kernel and block.d <= 3 and points.name not in ("gower", "hamming")
        width = block.d if points.cost_metric.between is None else max(block.d, _CALLED_WIDTH)
        sample_size = total if is_indexed else max(_MOST_DIFFERENCES // (total * width), _FEWEST_ROWS)
    size = total if sample_size is None else check_integer("sample_size", sample_size, least=1)
    return draw_indices(total, size, rng)


def _mark_radius(ax: Axes, radius: float, share: float) -> Entry:
    line = ax.axhline(radius, color=COLOURS[1], linestyle="--", linewidth=1.2)
    return line, f"eps = {radius:g}:\n{share:.1%} core points"


def _spread_out(ax: Axes, values: HostArray) -> None:
    """Use a logarithmic scale where a few large values would flatten the bend."""
    positive = values[(values > 0) & np.isfinite(values)]
    if not len(positive) or positive.max() < 15 * np.median(positive):
        return
    floor = 10 ** np.floor(np.log10(np.quantile(positive, 0.02)))
    steps = (1.0, 2.0, 5.0) if positive.max() < 1e4 * floor else (1.0,)
    if values.min() >= floor:
        ax.set_yscale("log")
        ax.yaxis.set_major_locator(LogLocator(subs=steps))
    else:  # A straight stretch at the foot has room for 0.
        ax.set_yscale("symlog", linthresh=floor, linscale=0.4)
        ax.autoscale_view()
        ax.set_ylim(bottom=min(values.min(), 0) - floor / 10)
        ax.yaxis.set_major_locator(SymmetricalLogLocator(subs=steps, linthresh=floor, base=10))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    ax.yaxis.set_minor_formatter(NullFormatter())


def _marker(count: int) -> str:
    return "o" if count <= _MOST_MARKED else ""


def _whole_ticks(ax: Axes) -> None:
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
