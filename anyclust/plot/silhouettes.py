"""Each row's silhouette, in a band for each cluster."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from anyclust.core.arrays import HostArray, to_host
from anyclust.core.checks import Seed, check_integer, check_seed
from anyclust.metrics.silhouette import labelled_points, silhouettes_of
from anyclust.plot.canvas import COLOURS, GUIDE, axes, counted, ink, label_axes, sample_note, set_verdict
from anyclust.plot.inputs import Groups, groups_of
from anyclust.plot.lettering import name_ticks, widest
from anyclust.selection.measures import Measure

_STEPS = 2000  # in the outline of one band
_ENOUGH = 50  # rows to stand for a cluster
_MOST_COLOURED = 40  # clusters; more are in one colour, best first


def silhouette(
    X: Any,
    labels: Any,
    *,
    metric: Any = None,
    metric_params: dict[str, Any] | None = None,
    noise: object = -1,
    sample_size: int | None = 20_000,
    random_state: Seed = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw the silhouettes of each cluster's rows, best first, and their mean.

    Parameters
    ----------
    X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
    labels : array-like of shape (n_samples,), or a fitted model
    metric : str or callable, default=None
        Any of `anyclust.metrics.silhouette_samples`. None is the model's own, or else Euclidean.
    metric_params : dict, default=None
    noise : label or None, default=-1
        Rows with this label are in no cluster. They are left out, and the picture counts them.
    sample_size : int or None, default=20_000
        The work grows as the square of the rows. Of more than this, a sample that holds every cluster is
        measured, and the picture says so. Bands and the mean follow the clusters' full sizes. None measures all.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=0
    ax : matplotlib Axes, default=None

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from anyclust import plot
    >>> plot.silhouette([[0], [1], [10], [11]], ["a", "a", "b", "b"], ax=Figure().add_subplot()).get_title()
    'mean silhouette 0.900'
    """
    groups = groups_of(labels, X, noise)
    if len(groups.classes) < 2:
        raise ValueError(f"A silhouette needs at least 2 clusters besides noise, not {len(groups.classes)}.")
    quotas = _quotas(groups.sizes, sample_size)
    chosen = _choose_rows(groups, quotas, check_seed(random_state))
    rows, metric, params = _as_measured_by(labels, X) if metric is None else (X, metric, {})
    with labelled_points(rows, groups.codes, metric, None, params | (metric_params or {})) as points:
        values = to_host(silhouettes_of(replace(points, block=points.block.take(chosen))))
    bands = np.split(values, np.cumsum(quotas)[:-1])
    mean = float(np.average([band.mean() for band in bands], weights=groups.sizes))
    ax = axes(ax, width=5.5 + 0.14 * widest(groups.classes))
    _draw_bands(ax, bands, groups)
    ax.axvline(0, color=GUIDE, linewidth=0.8)
    ax.axvline(mean, color=ink(), gapcolor=ax.get_facecolor(), linestyle="--", linewidth=1)
    ax.set_xlim(min(float(values.min()), 0) - 0.05, 1)
    total = int(groups.sizes.sum())
    sample = sample_note(len(chosen), total)
    left_out = f" ({counted(groups.n_noise, 'noise row')} left out)" if groups.n_noise else ""
    name = "cluster" if len(bands) <= _MOST_COLOURED else f"{len(bands):,} clusters, best first"
    label_axes(ax, f"silhouette{sample}", name + left_out)
    set_verdict(ax, f"mean silhouette {'about ' if sample else ''}{mean:.3f}")
    return ax


def _as_measured_by(labels: Any, X: Any) -> tuple[Any, Any, dict[str, Any]]:
    """Return the rows, the metric and its parameters: a model's own, if `labels` is one."""
    if not hasattr(labels, "get_params") or hasattr(labels, "affinity"):
        return X, "euclidean", {}
    measure = Measure.of(labels)
    return measure.measurable(X, labels), measure.metric, measure.params


def _quotas(sizes: HostArray, sample_size: int | None) -> HostArray:
    """Give every cluster enough rows to be measured, and share the rest by size."""
    if sample_size is None or check_integer("sample_size", sample_size, least=1) >= sizes.sum():
        return sizes
    least: HostArray = np.minimum(sizes, np.clip(sample_size // (2 * len(sizes)), 2, _ENOUGH))
    if least.sum() > sample_size:
        raise ValueError(f"sample_size must be at least {least.sum()} for {len(sizes):,} clusters, not {sample_size}.")
    shares: HostArray = np.cumsum(sizes - least) * (sample_size - least.sum()) // (sizes - least).sum()
    quotas: HostArray = least + np.diff(shares, prepend=0)
    return quotas


def _choose_rows(groups: Groups, quotas: HostArray, rng: np.random.Generator) -> HostArray:
    """Return the rows to measure, cluster by cluster."""
    members = np.split(np.argsort(groups.codes, kind="stable")[groups.n_noise :], np.cumsum(groups.sizes)[:-1])
    pairs = zip(members, quotas, strict=True)
    return np.concatenate([rows if quota == len(rows) else rng.choice(rows, quota, False) for rows, quota in pairs])


def _draw_bands(ax: Axes, bands: list[HostArray], groups: Groups) -> None:
    """A band is as thick as its cluster is large, but never too thin to see, and has room for its name."""
    count, is_crowd = len(bands), len(bands) > _MOST_COLOURED
    order = np.argsort([-band.mean() for band in bands]) if is_crowd else np.arange(count)
    heights = np.maximum(groups.sizes[order] / groups.sizes.sum(), min(0.02, 0.5 / count))
    slots = heights if is_crowd else np.maximum(heights + min(0.03, 0.2 / count), min(0.07, 1.2 / count))
    middles = np.cumsum(slots) - slots / 2
    outlines = [
        (_outline(bands[code]) - (0, 0.5)) * (1, height) + (0, middle)
        for code, height, middle in zip(order, heights, middles, strict=True)
    ]
    colours = COLOURS[:1] if is_crowd else COLOURS
    ax.add_collection(PolyCollection(outlines, facecolors=colours, edgecolors="face", linewidths=0.3))
    ax.set_ylim(slots.sum() + 0.01, -0.01)
    name_ticks(ax.yaxis, groups.classes[order], middles)


def _outline(band: HostArray) -> HostArray:
    """Return steps from the best value, at height 0, to the worst, at 1."""
    values = np.sort(band)[::-1][np.linspace(0, len(band) - 1, min(len(band), _STEPS)).round().astype(int)]
    return np.column_stack([np.pad(np.repeat(values, 2), 1), np.repeat(np.linspace(0, 1, len(values) + 1), 2)])
