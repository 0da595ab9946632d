"""What all pictures share: their axes, colours and legends."""

import textwrap
from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes

# Paul Tol's muted scheme, whose colours colour-blind readers can tell apart, and near-black. Grey is kept for noise.
COLOURS = ("#332288", "#CC6677", "#44AA99", "#DDCC77", "#88CCEE", "#882255", "#117733", "#AA4499", "#999933", "#222222")
NOISE = "#BBBBBB"
GUIDE = "#777777"
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}

Entry = tuple[Artist, str]


def axes(ax: Axes | None, width: float = 0.0, height: float = 0.0) -> Axes:
    """Return `ax`, or new axes in a figure of at least these inches. Call it last, so an error leaves no figure."""
    if ax is None:
        from matplotlib import pyplot

        usual = mpl.rcParams["figure.figsize"]
        return pyplot.figure(figsize=(max(width, usual[0]), max(height, usual[1])), layout="constrained").add_subplot()
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    return ax


def ink() -> Any:
    """Return the colour of text in the caller's style."""
    return mpl.rcParams["text.color"]


def points_of(ax: Axes) -> tuple[float, float]:
    """Return the present width and height of the axes, in points."""
    return ax.bbox.width * 72 / ax.figure.dpi, ax.bbox.height * 72 / ax.figure.dpi


def _characters(points: float) -> int:
    """Return about how many characters of ordinary text fit a length."""
    return max(int(points / (0.52 * mpl.rcParams["font.size"])), 20)


def label_axes(ax: Axes, x: str, y: str) -> None:
    """A label that is longer than its axis is set smaller, and on more lines if need be."""
    for axis, label, points in zip((ax.xaxis, ax.yaxis), (x, y), points_of(ax), strict=True):
        if len(label) <= _characters(points):
            axis.set_label_text(label, **AS_TYPED)
        else:
            axis.set_label_text(textwrap.fill(label, _characters(1.2 * points)), fontsize="small", **AS_TYPED)


def set_verdict(ax: Axes, verdict: str) -> None:
    """Use the title, unless the caller has."""
    if not ax.get_title():
        ax.set_title(textwrap.fill(verdict, _characters(points_of(ax)[0])), fontsize="medium", **AS_TYPED)


def add_legend(ax: Axes, entries: Iterable[Entry], **options: Any) -> None:
    handles, names = zip(*entries, strict=True)
    # The names go in afterwards, since matplotlib may leave out any that begins with an underscore.
    legend = ax.legend(handles, ["name"] * len(names), fontsize="small", **options)
    legend.set_in_layout("bbox_to_anchor" in options)  # One inside small axes would make them smaller still.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **AS_TYPED)


def beside(ax: Axes) -> dict[str, Any] | None:
    """Return the options for a legend to the right of the axes, if the figure will make room for it."""
    if ax.figure.figure.get_layout_engine() is None:
        return None
    return {"loc": "upper left", "bbox_to_anchor": (1.0, 1.0), "frameon": False}


def sample_note(drawn: int, total: int) -> str:
    return f" (sample: {drawn:,} of {total:,} rows)" if drawn < total else ""


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
