"""Any number of rows as dots, and the names of their clusters."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from anyclust.core.arrays import HostArray
from anyclust.plot.canvas import COLOURS, NOISE, Entry, add_legend, beside, counted, points_of
from anyclust.plot.inputs import Groups
from anyclust.plot.lettering import Tag, name_of, widest

# A style is a colour and a marker. The last is that of noise, whose code is -1.
_STYLES = [*((colour, marker) for marker in "o^" for colour in COLOURS), (NOISE, "o")]
_MOST_LISTED, _MOST_TAGGED, _MOST_SPREAD = 2 * len(COLOURS), 60, 5000  # clusters
_MOST_VECTORS = 5000  # dots in a PDF or SVG file; more become an image
_TOP_LAYER = 64  # rows of each cluster
_GRID = 16  # squares on a side, for finding lone rows and empty corners


class Dots:
    """Rows in a plane, with a colour for each cluster."""

    def __init__(self, rows: HostArray, groups: Groups) -> None:
        self._rows, self._groups = rows, groups
        # In shares of the picture's width and height.
        self._shares = np.stack([(column - column.min()) / (np.ptp(column) or 1.0) for column in rows.T])
        self._middles = groups.means(self._shares)
        across, up = np.minimum(self._shares * _GRID, _GRID - 1).astype(np.int16)
        self._squares = across * _GRID + up
        self._crowds = np.bincount(self._squares, minlength=_GRID**2)
        self._styles = _spread_styles(self._middles)

    def colours(self) -> dict[object, str]:
        pairs = zip(self._groups.classes.tolist(), self._styles, strict=True)
        return {label: _STYLES[style][0] for label, style in pairs}

    def draw(self, ax: Axes) -> None:
        """The markers of lines are drawn many times quicker than those of `scatter`."""
        rows, styles = self._rows, np.append(self._styles, len(_STYLES) - 1)[self._groups.codes]
        keys = (self._layers() * len(_STYLES) + styles).astype(np.int16)
        order = np.argsort(keys, kind="stable")
        size = float(np.clip(0.8 * (np.prod(points_of(ax)) / len(rows)) ** 0.4, 1.3, 6.0))
        for members in reversed(np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)):
            layer, style = divmod(int(keys[members[0]]), len(_STYLES))
            dots = _markers(style, size if layer > 1 else max(size, 3.0 if layer else 4.5), *rows[members].T)
            dots.set(rasterized=len(rows) > _MOST_VECTORS, in_layout=False)
            if layer == 0:
                dots.set(markeredgecolor=ax.get_facecolor(), markeredgewidth=0.6)
            ax.add_line(dots)
        ax.autoscale_view()

    def _layers(self) -> HostArray:
        """Return each row's depth. Tiny clusters are on top, then lone rows, and noise is at the bottom.

        Each layer between has twice the rows of every cluster that the one above has, so none buries another.
        """
        codes, sizes = self._groups.codes, self._groups.sizes
        ranks = np.random.default_rng(0).random(len(codes)) * np.append(sizes, 0)[codes]
        layers: HostArray = np.maximum(np.frexp(ranks / _TOP_LAYER)[1], 0) + 2
        layers[codes < 0] = layers.max() + 1
        layers[(self._crowds <= min(3, len(codes) // 10_000))[self._squares]] = 1
        layers[np.append(sizes <= min(_TOP_LAYER, sizes.mean() / 20 if len(sizes) else 0), False)[codes]] = 0
        return layers

    def name(self, ax: Axes, extras: list[Entry]) -> None:
        """Add a legend, which ends with `extras`, and tags if colours alone do not tell the clusters apart."""
        classes = self._groups.classes
        entries: list[Entry] = [(_markers(0, 0.0), f"{counted(len(classes), 'cluster')};\ncolours repeat")]
        if len(classes) <= _MOST_LISTED:
            entries = [(_markers(style, 7.0), name_of(one)) for style, one in zip(self._styles, classes, strict=True)]
        if self._groups.n_noise:
            entries.append((_markers(-1, 7.0), "noise"))
        entries += extras
        # Long names would cover the rows, so they are left to the legend if it has them.
        if len(COLOURS) < len(classes) <= _MOST_TAGGED and (len(classes) > _MOST_LISTED or widest(classes) < 8):
            self._tag(ax)
        columns = -(-len(entries) // max(int(points_of(ax)[1] / 11.5), 4))
        place = beside(ax) or {"loc": self._emptiest_corner()}
        add_legend(ax, entries, ncols=columns, handlelength=1.0, labelspacing=0.3, **place)

    def _tag(self, ax: Axes) -> None:
        """Name each cluster at its row nearest to its middle, which may itself be empty. The largest go first."""
        classes, codes, sizes = self._groups
        gaps, least = np.hypot(*(self._shares - self._middles.T[:, codes])), np.full(len(sizes) + 1, np.inf)
        np.minimum.at(least, codes, gaps)
        nearest, found = np.empty(len(least), np.intp), np.flatnonzero(gaps == least[codes])
        nearest[codes[found]] = found
        above = ax.transData + ScaledTranslation(0, 7 / 72, ax.figure.dpi_scale_trans)
        tags: list[Tag] = []
        for code in np.argsort(-sizes, kind="stable"):
            x, y = self._rows[nearest[code]]
            tags.append(Tag(x, y, name_of(classes[code]), _STYLES[self._styles[code]][0], tags))
            ax.add_artist(tags[-1]).set_transform(above)

    def _emptiest_corner(self) -> str:
        """matplotlib's own search for a place takes seconds among a million points."""
        crowds = self._crowds.reshape(_GRID, _GRID)
        sides, ends = {"right": slice(-4, None), "left": slice(4)}, {"upper": slice(-5, None), "lower": slice(5)}
        corners = {f"{end} {side}": crowds[sides[side], ends[end]].sum() for end in ends for side in sides}
        return min(corners, key=corners.__getitem__)


def _spread_styles(middles: HostArray) -> HostArray:
    """Return each cluster's style. Colours that must be shared go to clusters that are far apart."""
    count, batch = len(middles), len(COLOURS)
    colours = np.arange(count) % batch
    if batch < count <= _MOST_SPREAD:
        crowding = np.zeros((count, batch))
        for start in range(0, count, batch):
            part = slice(start, start + batch)
            if start:
                colours[part] = linear_sum_assignment(crowding[part])[1]
            crowding[:, colours[part]] += (cdist(middles, middles[part]) + 1e-3) ** -4
    if count <= _MOST_LISTED:
        colours[batch:] += batch  # The second marker tells them apart in the legend.
    return colours


def _markers(style: int, size: float, x: Any = (), y: Any = ()) -> Line2D:
    colour, marker = _STYLES[style]
    size *= 1.2 if marker == "^" else 1.0
    return Line2D(x, y, linestyle="none", marker=marker, markersize=size, color=colour, markeredgewidth=0)
