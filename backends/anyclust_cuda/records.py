"""Kernel arguments that travel together. Triton passes each field as a parameter of its own, in order."""

from typing import Any, NamedTuple


class Source(NamedTuple):
    """A block's rows, of any type and layout."""

    cells: Any  # Triton's tuples keep the name `values` for themselves.
    row_step: Any  # in cells
    column_step: Any
    width: Any
    scales: Any  # (rows,), or None


class Screen(NamedTuple):
    """Points in the form that the tile engine reads. Slots are the points, padded to whole tiles."""

    points: Any  # (n_points, width) float64
    n_points: Any
    frame: Any  # the scale, then the origin
    factors: Any  # (slots, stride) -2 times each point in the frame
    stride: Any
    floors: Any  # (slots,) the point's part of a lower bound on the distance
    slack: Any  # (slots,) the point's part of what makes that an upper bound
    error: Any  # the rounding bound, as a share of a squared length
    tiny: Any  # what underflow can add to that


class Model(NamedTuple):
    """A mixture with diagonal covariances."""

    means: Any  # (n_components, width) float64
    n_components: Any
    # Those of `Gaussians.in_working_type`, transposed to (width, n_components). Distances are taken in their type.
    heads: Any
    factors: Any
    shifts: Any
    log_offsets: Any
