"""Users' labels, shown as typed and never on top of one another.

The room for text is known only when the figure is drawn, and changes with zooming, so these classes decide then.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import TextToPath
from matplotlib.ticker import Formatter, Locator
from matplotlib.transforms import Bbox

from anyclust.core.arrays import HostArray
from anyclust.plot.canvas import AS_TYPED, points_of

_LONGEST = 40  # characters
_SMALLEST = 6.0  # points
_LINE = 1.15  # ems between lines of text


def name_of(label: object) -> str:
    """Return a label on one line. One so long that it would squeeze out the picture loses its middle."""
    if isinstance(label, np.datetime64):
        return str(np.datetime_as_string(label, unit="auto"))
    name = " ".join((label.decode(errors="replace") if isinstance(label, bytes) else str(label)).splitlines())
    name = name.replace("\t", " ")  # Fonts have no glyph for a tab.
    return name if len(name) <= _LONGEST else f"{name[: _LONGEST // 2]}…{name[1 - _LONGEST // 2 :]}"


def widest(labels: Sequence[object] | HostArray) -> float:
    """Return about the width in ems of the widest label."""
    names = sorted(map(name_of, labels[:: -(len(labels) // 1000 + 1)]), key=len)[-30:]
    font, ruler = FontProperties(size=1), TextToPath()
    return max((float(ruler.get_text_width_height_descent(name, font, False)[0]) for name in names), default=0.0)


def name_ticks(
    axis: Axis, labels: Sequence[object] | HostArray, places: HostArray | None = None, taken: float = 0.0
) -> None:
    """Put labels at rising `places`, by default 0, 1, 2 and so on: all of them, or as many as there is room for.

    `taken` is the points of this axis that the labels of the other may yet take.
    """
    places = np.arange(len(labels)) if places is None else places
    width, size = widest(labels), _font_size(axis.get_major_ticks(1)[0].label1)
    room = 0.85 * (_length(axis) - taken) / len(labels)
    is_upright = _is_across(axis) and width > 1.2 and (width + 0.6) * 0.85 * size > room
    needed = width + 0.6 if _is_across(axis) and not is_upright else _LINE
    fitting = min(size, room / needed)
    axis.set_tick_params(labelsize=fitting if fitting >= _SMALLEST else 0.7 * size, labelrotation=90 * is_upright)
    axis.set_major_locator(_Spaced(places, width))
    axis.set_major_formatter(_Names(places, labels))


def _is_across(axis: Any) -> bool:
    return bool(axis.axis_name == "x")


def _length(axis: Any) -> float:
    """Return the length of an axis in points."""
    width, height = points_of(axis.axes)
    return width if _is_across(axis) else height


def _font_size(text: Text) -> float:
    return text.get_fontproperties().get_size_in_points()


class _Spaced(Locator):
    axis: Axis

    def __init__(self, places: HostArray, width: float) -> None:
        self._places, self._width = places, width

    def __call__(self) -> list[float]:
        text, (low, high) = self.axis.get_major_ticks(1)[0].label1, sorted(self.axis.get_view_interval())
        is_end_to_end = _is_across(self.axis) and text.get_rotation() == 0
        points = _font_size(text) * (self._width + 0.5 if is_end_to_end else _LINE)
        gap = points * (high - low) / max(_length(self.axis), 1.0)
        places = self._places[np.searchsorted(self._places, low) : np.searchsorted(self._places, high, "right")]
        if (np.diff(places) >= gap).all():
            return list(map(float, places))
        chosen, at = [], 0
        while at < len(places):  # Since some must go, the rest may as well have air.
            chosen.append(float(places[at]))
            at = max(at + 1, int(np.searchsorted(places, chosen[-1] + 1.4 * gap)))
        return chosen


class _Names(Formatter):
    axis: Axis

    def __init__(self, places: HostArray, labels: Sequence[object] | HostArray) -> None:
        self._bounds, self._labels = (places[1:] + places[:-1]) / 2, labels

    def __call__(self, x: float, pos: int | None = None) -> str:
        return name_of(self._labels[int(np.searchsorted(self._bounds, x))])

    def format_ticks(self, values: list[float]) -> list[str]:
        # matplotlib makes ticks as it needs them, and a new one does not inherit this setting.
        for tick in self.axis.get_major_ticks(len(values)):
            tick.label1.set(**AS_TYPED)
            tick.label2.set(**AS_TYPED)
        return super().format_ticks(values)


class CellText(Text):
    """Text that shrinks until `width` ems fit a unit cell, and is left out if it would then be too small to read."""

    def __init__(self, x: float, y: float, text: str, width: float, colour: str) -> None:
        super().__init__(x, y, text, color=colour, ha="center", va="center_baseline", clip_on=True, **AS_TYPED)
        self.set_in_layout(False)
        self._width, self._largest = width, _font_size(self)

    def draw(self, renderer: RendererBase) -> None:
        cell = np.abs(np.diff(self.get_transform().transform([(0, 0), (1, 1)]), axis=0))[0]
        across, up = cell / renderer.points_to_pixels(1.0)
        size = min(self._largest, across / (self._width + 0.3), up / _LINE)
        if size >= _SMALLEST - 1:
            self.get_fontproperties().set_size(size)
            super().draw(renderer)


class Tag(Text):
    """A name on a picture, left out where it would cover the legend or one of the `earlier` tags, or leave the axes."""

    def __init__(self, x: float, y: float, text: str, colour: str, earlier: Sequence["Tag"]) -> None:
        frame = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": colour, "alpha": 0.9}
        super().__init__(x, y, text, color="black", size="small", ha="center", va="bottom", bbox=frame, **AS_TYPED)
        self.set(in_layout=False, zorder=5)
        self._earlier = tuple(earlier)
        self._box: Bbox | None = None

    def draw(self, renderer: RendererBase) -> None:
        box = self.get_window_extent(renderer).padded(float(np.asarray(renderer.points_to_pixels(1.5))))
        ax: Any = self.axes
        legend = ax.get_legend()
        taken = [tag._box for tag in self._earlier if tag._box]
        if legend:
            taken.append(legend.get_window_extent(renderer))
        self._box = box if ax.bbox.count_contains(box.corners()) == 4 and not box.count_overlaps(taken) else None
        if self._box:
            super().draw(renderer)
