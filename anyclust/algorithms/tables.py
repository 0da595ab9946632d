"""Input that is not plain coordinates: mixed tables for the Hamming and Gower distances, and tables of distances."""

import math
from typing import Any

import numpy as np

from anyclust.core.arrays import HOST, Array, HostArray, space_of, to_host
from anyclust.core.block import Block
from anyclust.core.devices import activated
from anyclust.core.inputs import home_of
from anyclust.frames.mixed import encode_table, read_table

_SLACK = 1e-5  # of the largest distance: what computing a matrix in float32 may leave
_CHECKED_ROWS = 256


def as_coded(X: Any, metric: str, categorical: Any, recipe: dict[str, Any] | None, title: str) -> tuple[Any, Any]:
    """Return what the metric measures in place of `X`, and the recipe for that."""
    if recipe is not None:
        values = encode_table(X, recipe["schema"], title) if recipe else X
    elif metric == "gower" or (metric == "hamming" and not _is_whole_numbers(X)):
        values, schema = read_table(X, "all" if metric == "hamming" else categorical, title)
        recipe = {"schema": schema} | ({"ends": _ends(values)} if metric == "gower" else {})
    else:
        return X, {}
    return _in_ranges(values, recipe, title) if metric == "gower" else values, recipe


def covering(recipe: dict[str, Any], Y: Any) -> dict[str, Any]:
    """Return a Gower recipe whose ranges take in `Y` as well."""
    return recipe | {"ends": _ends(np.concatenate([recipe["ends"], _ends(encode_table(Y, recipe["schema"], "Y"))]))}


def _is_whole_numbers(X: Any) -> bool:
    """Whether `X` is an array of numbers with none missing, which can be compared as they are."""
    if not isinstance(X, np.ndarray):
        return home_of(X) is not HOST
    return type(X) is np.ndarray and (X.dtype.kind in "biu" or (X.dtype.kind == "f" and not np.isnan(X).any()))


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
    """Put numbers in units of their range. Codes that differ are 1 or more apart already."""
    space, (lows, highs) = space_of(values), np.nan_to_num(recipe["ends"])
    is_scaled = ~recipe["schema"]["is_categorical"] & (highs > lows)
    with activated(space):
        is_blank = to_host(space.xp.all(space.xp.isnan(values), axis=1))
        if is_blank.any():
            raise ValueError(f"{title} has no value at row {is_blank.argmax()}, so it has no distance. Drop it.")
        return (values - space.put(lows * is_scaled)) / space.put(np.where(is_scaled, highs - lows, 1.0))


def check_distances(block: Block, largest: float, is_square: bool) -> None:
    """Check a matrix of distances: of rows to one another if `is_square`, and else to earlier rows."""
    space, matrix, slack = block.space, block.values, _SLACK * largest
    xp, mend = space.xp, "metric='precomputed' takes distances, not similarities or coordinates."
    if space.read(xp.min(matrix))[0] < -slack:
        raise ValueError(f"Negative values in data: {mend}")
    if not is_square:
        return
    if block.n != block.d:
        raise ValueError(f"X must be a square matrix, but has shape {(block.n, block.d)}: {mend}")
    if space.read(xp.max(xp.linalg.diagonal(matrix)))[0] > slack:
        raise ValueError(f"X has non-zero elements on the diagonal: {mend}")
    if not is_symmetric(block, slack):
        raise ValueError("X is not symmetric, as distances must be. Average it with its transpose.")


def is_symmetric(block: Block, slack: float) -> bool:
    space = block.space
    for start in range(0, block.n, _CHECKED_ROWS):
        stop = min(start + _CHECKED_ROWS, block.n)
        gaps = (
            space.put(block.values[:stop, start:stop], "float64")
            - space.put(block.values[start:stop, :stop], "float64").T
        )
        if space.read(space.xp.max(space.xp.abs(gaps)))[0] > slack:
            return False
    return True


def look_up(matrix: Array, rows: Array, columns: Array) -> Array:
    """Return the cells of `matrix` for two columns of row numbers, as float64."""
    space = space_of(matrix)
    lines, wanted = space.take(matrix, space.put(rows[:, 0], "int64")), space.put(columns[:, 0], "int64")
    return space.xp.clip(space.put(space.xp.take(lines, wanted, axis=1), "float64"), 0.0, None)
