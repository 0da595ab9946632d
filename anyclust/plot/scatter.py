"""Rows in a plane, coloured by cluster."""

import math
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse
from matplotlib.patheffects import withStroke

from anyclust.algorithms.mixture.model import from_public
from anyclust.core.arrays import HostArray
from anyclust.core.checks import check_flag
from anyclust.core.inputs import check_row_count, host_numbers
from anyclust.plot.canvas import GUIDE, axes, ink, label_axes
from anyclust.plot.dots import Dots
from anyclust.plot.inputs import Groups, groups_of
from anyclust.plot.lettering import widest
from anyclust.plot.projection import Plane, plane_of

_RADIUS = math.sqrt(-2 * math.log(0.05))  # in deviations, of the ellipse that holds 95 % of a normal in a plane


def clusters(
    X: Any,
    labels: Any,
    *,
    centres: Any = None,
    scale: bool = False,
    noise: object = -1,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw every row, coloured by cluster, in the first two principal components or in its own two columns.

    Parameters
    ----------
    X : array-like or data frame of shape (n_samples, n_features)
    labels : array-like of shape (n_samples,), or a fitted model
        A model labels `X`, and adds its centres, or for a mixture the ellipse that holds 95 % of each component.
        The centres of cosine k-means are directions, so its clusters' means are marked.
    centres : array-like of shape (n_centres, n_features), default=None
        Points to mark, in place of a model's.
    scale : bool, default=False
        Standardise the columns before finding the components.
    noise : label or None, default=-1
        Rows with this label are grey, and lie under the others.
    legend : bool, default=True
        Name the clusters: up to 20 in a legend, and from 11 to 60 on the picture, where there is room.
    ax : matplotlib Axes, default=None

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from anyclust import KMeans, plot
    >>> X = [[0, 0], [0, 1], [5, 5], [5, 6]]
    >>> ax = plot.clusters(X, KMeans(2).fit(X), ax=Figure().add_subplot())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['0', '1', 'centre']
    """
    check_flag("legend", legend)
    plane, groups = plane_of(X, check_flag("scale", scale)), groups_of(labels, X, noise)
    check_row_count(groups.codes.shape, len(plane.rows), "labels")
    marks, spreads = _model_in(plane, labels, groups) if centres is None else (plane.place(centres, "centres"), None)
    ax = axes(ax, width=5.8 + 0.12 * widest(groups.classes))
    dots, is_on_line = Dots(plane.rows, groups), len(plane.origin) == 1
    dots.draw(ax)
    label_axes(ax, *plane.names)
    extras = [] if marks is None else [(_mark_centres(ax, marks, is_on_line), "centre")]
    if marks is not None and spreads is not None and not is_on_line:
        extras.append((_draw_ellipses(ax, marks, spreads, dots.colours()), "95% region"))
    if legend:
        dots.name(ax, extras)
    return ax


def _model_in(plane: Plane, model: Any, groups: Groups) -> tuple[HostArray | None, HostArray | None]:
    """Return a model's centres and covariances in the plane, if it has them."""
    if not hasattr(model, "covariance_type"):
        centres = getattr(model, "cluster_centers_", None) if hasattr(model, "fit") else None
        if centres is not None and getattr(model, "metric", None) == "cosine" and not hasattr(model, "medoid_indices_"):
            return groups.means(plane.rows.T), None  # Such a centre is a direction, and has no place among the rows.
        return None if centres is None else plane.place(centres, "cluster_centers_"), None
    means, basis = plane.place(model.means_, "means_"), plane.basis
    spreads = from_public(model.covariance_type, host_numbers(model.covariances_, "covariances_"))
    spreads = basis.T @ (spreads @ basis if spreads.ndim == 3 else spreads[:, :, None] * basis)
    return means, np.broadcast_to(spreads, (len(means), 2, 2))


def _mark_centres(ax: Axes, centres: HostArray, is_on_line: bool) -> Artist:
    if is_on_line:
        return ax.vlines(centres[:, 0], 0, 1, transform=ax.get_xaxis_transform(), color=ink(), linewidth=0.8, zorder=4)
    size = float(np.clip(20 / len(centres) ** 0.28, 2.5, 9.0))
    look: dict[str, Any] = {"markerfacecolor": "white", "markeredgecolor": "black", "markeredgewidth": size / 9}
    return ax.plot(*centres.T, linestyle="none", marker="X", markersize=size, zorder=4, **look)[0]


def _draw_ellipses(ax: Axes, means: HostArray, spreads: HostArray, colours: dict[object, str]) -> Artist:
    """Each is a darker shade of its component's rows."""
    variances, directions = np.linalg.eigh(spreads)
    lengths, width = 2 * _RADIUS * np.sqrt(np.abs(variances)), float(np.clip(3 / len(means) ** 0.3, 0.5, 1.5))
    halo = [withStroke(linewidth=2 * width, foreground=ax.get_facecolor())]
    for component, (mean, (minor, major), (x, y)) in enumerate(zip(means, lengths, directions[:, :, 1], strict=True)):
        outline = Ellipse(mean, major, minor, angle=math.degrees(math.atan2(y, x)), fill=False, linewidth=width)
        outline.set(edgecolor=0.75 * np.array(to_rgb(colours.get(component, GUIDE))), path_effects=halo, zorder=3)
        ax.add_patch(outline).set_in_layout(False)
    ax.autoscale_view()
    return Line2D([], [], color=ink(), linewidth=width)
