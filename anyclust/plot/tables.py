"""Tables of counts as shaded cells."""

from dataclasses import replace
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from anyclust.core.arrays import HostArray
from anyclust.core.checks import check_choice, check_flag
from anyclust.core.counts import Counts, tally
from anyclust.core.printing import percent
from anyclust.metrics.classification import class_counts, select_classes
from anyclust.metrics.confusion import NORMALIZE_AXES, as_shares
from anyclust.metrics.crosstab import check_not_empty, cross_tabulate
from anyclust.plot.canvas import axes, label_axes, points_of
from anyclust.plot.inputs import host_names
from anyclust.plot.lettering import CellText, name_ticks, widest

# Any count above 0 has a plain tint, so that a rare mistake shows beside a full diagonal.
_SHADES = ListedColormap(mpl.colormaps["Blues"](np.linspace(0.18, 1, 256))).with_extremes(bad="white")
_MOST_WRITTEN, _FEWEST_POOLED = 40, 100  # labels on a side
_CELL = 1.3  # points, before the layout takes its share: a smaller cell could fall between two pixels
_EM = 7.0  # points


def contingency(
    labels_true: Any,
    labels_pred: Any,
    *,
    sample_weight: Any = None,
    normalize: str | None = None,
    match: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw how many rows of each class (down) are in each cluster (across).

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
    sample_weight : array-like of shape (n_samples,), default=None
    normalize : {"true", "pred", "all"}, default=None
        Show shares of each class, of each cluster, or of all rows.
    match : bool, default=True
        Order the clusters by their commonest class, so that agreement makes a diagonal. False sorts them by label.
    ax : matplotlib Axes, default=None

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from anyclust import plot
    >>> ax = plot.contingency(["a", "a", "b"], [1, 1, 0], ax=Figure().add_subplot())
    >>> [text.get_text() for text in [*ax.get_xticklabels(), *ax.texts]]
    ['1', '0', '2', '1']
    """
    counts = cross_tabulate(labels_true, labels_pred, sample_weight)
    check_not_empty(counts)
    counts = _matched(counts) if check_flag("match", match) else counts
    return _draw_table(ax, counts, normalize, sample_weight is not None, ("class", "cluster"))


def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    display_labels: Any = None,
    sample_weight: Any = None,
    normalize: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how many rows of each true class (down) got each prediction (across).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
    labels : array-like, default=None
        The classes to show, in order. None is all that occur, sorted.
    display_labels : array-like, default=None
        A name to show for each of those.
    sample_weight : array-like of shape (n_samples,), default=None
    normalize : {"true", "pred", "all"}, default=None
        Show shares of each true class, of each predicted class, or of all rows.
    ax : matplotlib Axes, default=None

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from anyclust import plot
    >>> ax = plot.confusion_matrix([0, 0, 1], [0, 1, 1], normalize="true", ax=Figure().add_subplot())
    >>> [text.get_text() for text in ax.texts]
    ['50%', '50%', '100%']
    """
    counts = class_counts(y_true, y_pred, sample_weight)
    names = counts.firsts
    if labels is not None:
        counts = select_classes(counts, labels)
        names = host_names(labels, "labels", counts.shape[0], "classes")
    if display_labels is not None:
        names = host_names(display_labels, "display_labels", len(names), "classes")
    counts = replace(counts, firsts=names, seconds=names)
    return _draw_table(ax, counts, normalize, sample_weight is not None, ("true class", "predicted class"))


def _matched(counts: Counts) -> Counts:
    by_amount = np.lexsort((-counts.amounts, counts.columns))
    peaks = by_amount[np.diff(counts.columns[by_amount], prepend=-1) > 0]
    order = np.lexsort((-counts.amounts[peaks], counts.rows[peaks]))
    return replace(counts, seconds=counts.seconds[order], columns=np.argsort(order)[counts.columns])


def _draw_table(
    ax: Axes | None, counts: Counts, normalize: str | None, is_weighted: bool, titles: tuple[str, str]
) -> Axes:
    down, across = titles
    unit = "weight" if is_weighted else "rows"
    if normalize is not None:
        check_choice("normalize", normalize, NORMALIZE_AXES)
        unit = "share of " + {"true": down, "pred": across, "all": f"all {unit}"}[normalize]
    ax = axes(ax, *_inches(counts))
    width, height = points_of(ax)
    tall, wide = (_EM * max(widest(names) - 3, 0) for names in (counts.seconds, counts.firsts))  # as labels take room
    steps = [_step(counts.shape[0], height - tall), _step(counts.shape[1], width - wide)]
    table = _pooled(counts, steps)
    if normalize is not None:
        table = as_shares(table, normalize)
    image = _shade(ax, table, counts.shape)
    if max(counts.shape) <= _MOST_WRITTEN:
        _write_cells(ax, table, normalize is not None)
    _add_scale(ax, image, unit, normalize is not None)
    name_ticks(ax.yaxis, counts.firsts, taken=tall)
    name_ticks(ax.xaxis, counts.seconds, taken=wide)
    label_axes(ax, _side_name(across, counts.shape[1], steps[1]), _side_name(down, counts.shape[0], steps[0]))
    return ax


def _inches(counts: Counts) -> tuple[float, float]:
    """Return a figure's width and height with room for the cells, their numbers and the labels."""
    (height, width), digits = counts.shape, len(f"{counts.amounts.max(initial=0):,.0f}")
    cell = 0.08 + 0.065 * digits if max(counts.shape) <= _MOST_WRITTEN else 0.1
    margins = 1.6 + 0.14 * widest(counts.firsts), 0.7 + 0.12 * widest(counts.seconds)
    return margins[0] + np.clip(cell * width, 4, 9), margins[1] + np.clip(0.22 * height, 3, 8)


def _step(count: int, points: float) -> int:
    """Return how many labels must share a cell."""
    return -(-count // max(int(points / _CELL), _FEWEST_POOLED))


def _pooled(counts: Counts, steps: list[int]) -> HostArray:
    """Return the dense table, in which each cell adds up `steps` labels each way."""
    sides = zip(counts.shape, (counts.rows, counts.columns), steps, strict=True)
    first, second = ((np.arange(-(-count // step)), codes // step) for count, codes, step in sides)
    return tally(first, second, counts.amounts).dense()


def _shade(ax: Axes, table: HostArray, shape: tuple[int, int]) -> AxesImage:
    bottom, right = np.subtract(shape, 0.5)
    look: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest", "origin": "upper", "zorder": 2.6}
    cells = np.ma.masked_equal(table, 0)
    image = ax.imshow(cells, _SHADES, vmin=0, vmax=table.max() or 1, extent=(-0.5, right, bottom, -0.5), **look)
    ax.set(xlim=(-0.5, right), ylim=(bottom, -0.5))
    ax.spines[:].set(position=("outward", 1), zorder=2.7)  # They would hide the outermost of very small cells.
    ax.grid(False)
    return image


def _write_cells(ax: Axes, table: HostArray, is_share: bool) -> None:
    rows, columns = np.nonzero(table)
    texts = [percent(amount) if is_share else _amount(amount) for amount in table[rows, columns]]
    width, dark = widest(texts), table > 0.5 * table.max()
    for row, column, text in zip(rows.tolist(), columns.tolist(), texts, strict=True):
        ax.add_artist(CellText(column, row, text, width, "white" if dark[row, column] else "black"))


def _amount(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 100 else f"{amount:.3g}"


def _add_scale(ax: Axes, image: AxesImage, unit: str, is_share: bool) -> None:
    ticks = MaxNLocator(5, integer=unit == "rows", steps=[1, 2, 5, 10])
    names = PercentFormatter(1.0) if is_share else StrMethodFormatter("{x:,.10g}")
    ax.figure.colorbar(image, ax=ax, label=unit, ticks=ticks, format=names, fraction=0.05, pad=0.03, aspect=30)


def _side_name(title: str, count: int, step: int) -> str:
    if count <= _MOST_WRITTEN:
        return title
    return f"{title} ({count:,} in all{f', {step:,} to a cell' if step > 1 else ''})"
