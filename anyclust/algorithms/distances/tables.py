"""Input that is not plain coordinates: mixed tables for the Hamming and Gower distances, and tables of distances."""

import math
from typing import Any

import numpy as np

from anyclust.core.arrays import HOST, Array, HostArray, space_of, to_host
from anyclust.core.block import Block
from anyclust.core.devices import activated
from anyclust.core.inputs import as_matrix, home_of
from anyclust.core.tiling import spans
from anyclust.frames.mixed import encode_table, read_table
from anyclust.frames.numbers import frame_as_array

SLACK = 1e-5  # of the largest distance: what computing a matrix in float32 may leave
ROOTED_SLACK = math.sqrt(SLACK)  # what that becomes near 0, if the matrix holds roots
_CHECKED_ROWS = 256
_INEXACT = 2.0**53  # from here on, float64 takes different integers for the same


def as_coded(X: Any, metric: str, categorical: Any, recipe: dict[str, Any] | None, title: str) -> tuple[Any, Any]:
    """Return what the metric measures in place of `X`, and the recipe for that."""
    if recipe:
        values = encode_table(X, recipe["schema"], title)
    elif recipe is not None:
        values = _without_missing(X, title) if metric == "hamming" else X
    elif metric == "gower" or (metric == "hamming" and not _is_comparable(X)):
        values, schema = read_table(X, "all" if metric == "hamming" else categorical, title)
        recipe = {"schema": schema} | ({"ends": _ends(values)} if metric == "gower" else {})
    else:
        return X, {}
    return _in_ranges(values, recipe, title) if metric == "gower" else values, recipe


def covering(recipe: dict[str, Any], Y: Any) -> dict[str, Any]:
    """Return a Gower recipe whose ranges take in `Y` as well."""
    return recipe | {"ends": _ends(np.concatenate([recipe["ends"], _ends(encode_table(Y, recipe["schema"], "Y"))]))}


def _is_comparable(X: Any) -> bool:
    """Whether `X` is an array of numbers that can be compared as they are: none is missing, and none is inexact."""
    if home_of(X) is HOST and not (type(X) is np.ndarray and X.dtype.kind in "biuf"):
        return False
    values = as_matrix(X)
    with activated(space := space_of(values)):
        xp = space.xp
        return values.dtype == xp.bool or all(
            abs(float(to_host(end))) < _INEXACT for end in (xp.min(values), xp.max(values))
        )


def _without_missing(X: Any, title: str) -> Array:
    """Make a missing number one that no comparable array holds."""
    values = as_matrix(frame_as_array(X, keeps_missing=True), title)
    with activated(space := space_of(values)):
        if _is_comparable(values):
            return values
        values = space.wide.put(values, "float64")
        return space.wide.xp.where(space.wide.xp.isnan(values), _INEXACT, values)


def _ends(values: Array) -> HostArray:
    """Return each column's least and greatest value; NaN if it has none."""
    space = space_of(values)
    with activated(space):
        xp, is_missing = space.xp, space.xp.isnan(values)
        lows, highs = (
            xp.min(xp.where(is_missing, math.inf, values), axis=0),
            xp.max(xp.where(is_missing, -math.inf, values), axis=0),
        )
        ends = to_host(xp.stack([lows, highs]))
    return np.where(np.isfinite(ends), ends, np.nan)


def _in_ranges(values: Array, recipe: dict[str, Any], title: str) -> Array:
    """Put numbers in units of their range. Codes that differ are 1 or more apart already.

    Halves cannot overflow. Where the range is 0, any difference is beyond it.
    """
    space, is_number = space_of(values), ~recipe["schema"]["is_categorical"]
    lows, highs = np.nan_to_num(recipe["ends"]) * is_number / 2
    with activated(space):
        is_blank = to_host(space.xp.all(space.xp.isnan(values), axis=1))
        if is_blank.any():
            raise ValueError(f"{title} has no value at row {is_blank.argmax()}, so it has no distance. Drop it.")
        shares = (values / 2 - space.put(lows)) / space.put(np.where(highs > lows, highs - lows, 0.5))
        is_constant = is_number & (highs == lows)
        return space.xp.where(space.put(is_constant), space.xp.sign(shares), shares) if is_constant.any() else shares


def check_distances(block: Block, largest: float, is_square: bool) -> None:
    """Check a matrix of distances: of rows to one another if `is_square`, and else to earlier rows."""
    space, matrix, slack = block.space, block.values, ROOTED_SLACK * largest
    xp, mend = space.xp, "metric='precomputed' takes distances, not similarities or coordinates."
    if is_square and block.n != block.d:
        raise ValueError(f"The precomputed distance matrix must be square, but has shape {(block.n, block.d)}: {mend}")
    if space.read(xp.min(matrix))[0] < -SLACK * largest:
        raise ValueError(f"Negative values in data: {mend}")
    if not is_square:
        return
    if space.read(xp.max(xp.linalg.diagonal(matrix)))[0] > slack:
        raise ValueError(f"X contains non-zero elements on the diagonal: {mend}")
    if not is_symmetric(block, slack):
        raise ValueError("The precomputed distance matrix is not symmetric. Average its values with its transpose's.")


def is_symmetric(block: Block, slack: float) -> bool:
    space = block.space
    for rows in spans(block.n, _CHECKED_ROWS):
        above, left = block.values[: rows.stop, rows], block.values[rows, : rows.stop]
        gaps = space.put(above, "float64") - space.put(left, "float64").T
        if space.read(space.xp.max(space.xp.abs(gaps)))[0] > slack:
            return False
    return True


def look_up(matrix: Array, rows: Array, columns: Array) -> Array:
    """Return the cells of `matrix` for two columns of row numbers, as float64."""
    space = space_of(matrix)
    numbers = to_host(rows[:, 0]).astype(np.int64)
    is_run = (np.diff(numbers) == 1).all()
    lines = matrix[int(numbers[0]) : int(numbers[-1]) + 1, :] if is_run else space.take(matrix, numbers)
    if not np.array_equal(to_host(columns[:, 0]), np.arange(matrix.shape[1])):
        lines = space.xp.take(lines, space.put(columns[:, 0], "int64"), axis=1)
    return space.xp.maximum(space.put(lines, "float64"), 0.0)
