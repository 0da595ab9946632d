"""Curves that judge a classifier."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import StrMethodFormatter

from anyclust.core.arrays import HostArray
from anyclust.core.inputs import as_numbers, host_numbers
from anyclust.evaluation.learning import LearningCurve
from anyclust.frames.labels import encode_labels
from anyclust.frames.numbers import frame_as_array
from anyclust.metrics.classification import positive_class
from anyclust.metrics.curves import precision_recall_curve
from anyclust.plot.canvas import (
    COLOURS,
    GUIDE,
    NOISE,
    Entry,
    add_legend,
    axes,
    beside,
    counted,
    label_axes,
    set_verdict,
)
from anyclust.plot.inputs import require_record
from anyclust.plot.lettering import name_of

_MOST_NAMED, _WEAKEST = 2 * len(COLOURS), 5  # classes
_MOST_AVOIDED = 100_000  # points; among more, matplotlib is slow to find room for a legend
_CURVE_ID = "precision-recall"
_VERDICTS = {
    "high variance": "high variance: more data should help",
    "high bias": "high bias: more data should not help",
    "neither": "neither high bias nor high variance",
}


class _Curve(NamedTuple):
    name: str
    recall: HostArray
    precision: HostArray


def learning_curve(curve: LearningCurve, *, ax: Axes | None = None) -> Axes:
    """Draw the result of `anyclust.evaluation.learning_curve`: mean scores, their range over folds, and the reading.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from anyclust import evaluation, plot
    >>> curve = evaluation.learning_curve(DecisionTreeClassifier(), [[-1], [1]] * 50, [0, 1] * 50)
    >>> plot.learning_curve(curve, ax=Figure().add_subplot()).get_title()
    'neither high bias nor high variance'
    """
    require_record(curve, LearningCurve, "anyclust.evaluation.learning_curve")
    ax, sizes = axes(ax), curve.train_sizes
    entries: list[Entry] = []
    sides = ("training", curve.train_scores, "s"), ("validation", curve.validation_scores, "o")
    for (name, scores, marker), colour in zip(sides, COLOURS, strict=False):
        ax.fill_between(sizes, scores.min(axis=1), scores.max(axis=1), color=colour, alpha=0.2, linewidth=0)
        entries.append((ax.plot(sizes, scores.mean(axis=1), color=colour, marker=marker, markersize=5)[0], name))
    if curve.target is not None:
        entries.append((ax.axhline(curve.target, color=GUIDE, linestyle="--", linewidth=1), "target"))
    if sizes.max() > 30 * sizes.min() and np.median(sizes) < sizes.max() / 4:
        ax.set_xscale("log")
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    ax.grid(alpha=0.3)
    label_axes(ax, "training rows", "score (mean and range of folds)" if curve.train_scores.shape[1] > 1 else "score")
    add_legend(ax, entries, loc="best")
    if curve.reading is not None:
        set_verdict(ax, _VERDICTS[curve.reading])
    return ax


def precision_recall(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: object = None,
    sample_weight: Any = None,
    label: object = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw precision against recall at every threshold. Call it again on the same `ax` to compare models.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes)
        Probabilities or decision values. With a column for each class, named after it or else in sorted order,
        each class is drawn against the rest, unless `pos_label` picks one. Of more than 20, the 5 lowest are named.
    pos_label : default=None
        The positive class. It may be left out if the classes are 0 and 1, or -1 and 1.
    sample_weight : array-like of shape (n_samples,), default=None
    label : str, default=None
        The curve's name in the legend.
    ax : matplotlib Axes, default=None

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from anyclust import plot
    >>> ax = plot.precision_recall([0, 1, 0, 0], [0.1, 0.4, 0.8, 0.2], label="SVC", ax=Figure().add_subplot())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['SVC', 'chance (0.25)']
    """
    curves = []
    for name, truth, scores, positive in _problems(y_true, y_score, pos_label):
        precision, recall, _ = precision_recall_curve(
            truth, scores, pos_label=positive, sample_weight=sample_weight, drop_intermediate=True
        )
        title = ": ".join(name_of(part) for part in (label, name) if part is not None)
        curves.append(_Curve(title, host_numbers(recall, "recall"), host_numbers(precision, "precision")))
    ax = axes(ax)
    if len(curves) > _MOST_NAMED:
        curves.sort(key=lambda curve: -np.diff(curve.recall) @ curve.precision[:-1])
        _draw_crowd(ax, curves[_WEAKEST:])
        del curves[_WEAKEST:]
    for curve in curves:
        _draw_curve(ax, curve)
    if len(curves) == 1:
        _mark_chance(ax, curves[0].precision[0])
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    ax.grid(alpha=0.3)
    label_axes(ax, "recall", "precision")
    _name_curves(ax)
    return ax


def _problems(y_true: Any, y_score: Any, pos_label: object) -> list[tuple[object, Any, Any, object]]:
    """Return the name, labels, scores and positive class of each curve."""
    shape = y_score.shape if hasattr(y_score, "shape") else np.shape(y_score)
    if len(shape) != 2 or shape[1] == 1:
        return [(None, y_true, y_score, pos_label)]
    (classes, codes), scores = encode_labels(y_true, "y_true"), as_numbers(frame_as_array(y_score), "y_score")
    if len(classes) != shape[1]:
        raise ValueError(f"y_score has {shape[1]} columns, but y_true has {counted(len(classes), 'class', 'classes')}.")
    wanted = range(len(classes)) if pos_label is None else [positive_class(classes, pos_label)]
    columns = {name: place for place, name in enumerate(getattr(y_score, "columns", ()))}
    places = (
        [columns[name] for name in classes.tolist()] if set(columns) == set(classes.tolist()) else range(len(classes))
    )
    return [(classes[code], codes, scores[:, places[code]], code) for code in wanted]


def _draw_curve(ax: Axes, curve: _Curve) -> None:
    place = len(_curves_on(ax))
    (line,) = ax.plot(curve.recall, curve.precision, drawstyle="steps-post", color=COLOURS[place % len(COLOURS)])
    line.set(
        label=curve.name or f"model {place + 1}",
        gid=f"{_CURVE_ID}-{place}",
        linestyle="-" if place < len(COLOURS) else "--",
    )


def _draw_crowd(ax: Axes, curves: list[_Curve]) -> None:
    for curve in curves:
        (line,) = ax.plot(curve.recall, curve.precision, drawstyle="steps-post", color=NOISE, linewidth=0.6)
    line.set_label(f"{len(curves):,} better classes")


def _curves_on(ax: Axes) -> list[Line2D]:
    return [line for line in ax.lines if (line.get_gid() or "").startswith(_CURVE_ID)]


def _mark_chance(ax: Axes, share: float) -> None:
    """Calling every row positive has the precision of any guess."""
    name = f"chance ({share:.3g})"
    if all(line.get_label() != name for line in ax.lines):
        ax.axhline(share, color=GUIDE, linestyle=":", linewidth=1.2, label=name)


def _name_curves(ax: Axes) -> None:
    curves = _curves_on(ax)
    others = [line for line in ax.get_legend_handles_labels()[0] if line not in curves]
    entries: list[Entry] = [(line, str(line.get_label())) for line in [*curves, *others]]
    is_light = sum(len(line.get_path()) for line in ax.lines) < _MOST_AVOIDED
    inside = {"loc": "best" if is_light else "lower left", "ncols": 1 + len(entries) // 11}
    outside = beside(ax) if len(entries) > 5 else None
    add_legend(ax, entries, **(outside or inside))
