"""Data frames as arrays of numbers."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from anyclust.core.arrays import HostArray, library_of, result_dtype
from anyclust.core.inputs import as_numbers, check_finite
from anyclust.core.tiling import spans

_MOST_STREAMS = 16  # columns that a processor reads side by side at full speed
_TILE_BYTES = 4 << 20
_LEAST_TILE_ROWS = 4096  # which repay slicing each column


def is_frame(X: Any, name: str = "X") -> bool:
    """Whether `X` is a data frame in memory. Asking narwhals takes as long as a small prediction."""
    library = library_of(X)
    if library in ("numpy", "torch", "cupy", "scipy"):
        return False
    if nw.dependencies.is_polars_lazyframe(X):
        raise TypeError(f"{name} is a Polars LazyFrame. Load it into memory with .collect().")
    return (library in ("pandas", "polars") and hasattr(X, "columns")) or nw.dependencies.is_into_dataframe(X)


def frame_as_array(X: Any, *, keeps_missing: bool = False, by_row: bool = False) -> Any:
    """Convert a data frame, at most once, to an array of numbers. Anything else is returned as it is.

    A missing cell is an error, or NaN if the method `keeps_missing` ones. Wide rows that are stored by column slow
    every pass severalfold, so with `by_row` they are reordered: a frame's, and those of an array of a tile's size.
    """
    if not is_frame(X):
        is_small = by_row and type(X) is np.ndarray and X.ndim == 2 and X.nbytes <= _TILE_BYTES
        return np.ascontiguousarray(X) if is_small and X.flags.f_contiguous and X.shape[1] > _MOST_STREAMS else X
    kinds, by_row = set(getattr(X, "dtypes", ())), by_row and X.shape[1] > _MOST_STREAMS
    # Going column by column is slow, so a frame that is all plain numbers is left to its own library.
    if kinds and all(str(kind).lower().startswith(("float", "int", "uint")) for kind in kinds):
        array = _row_by_row(X) if by_row else X.to_numpy()
        if array is not None and _is_clean(array, keeps_missing):
            return array
    frame = nw.from_native(X, eager_only=True)
    columns = [_as_column(series, keeps_missing) for series in frame.iter_columns()]
    dtype = np.float32 if all(result_dtype(column) == "float32" for column in columns) else np.float64
    return np.stack(columns, axis=1, dtype=dtype) if by_row else np.array(columns, dtype).reshape(frame.shape[::-1]).T


def _row_by_row(X: Any) -> HostArray | None:
    """Convert a tile at a time, since the whole would be a second copy. Return None if gaps change a tile's type."""
    count, width = X.shape
    if 8 * count * width <= _TILE_BYTES:
        return np.ascontiguousarray(X.to_numpy())
    frame = nw.from_native(X, eager_only=True)
    array = np.empty(X.shape, frame[:1].to_native().to_numpy().dtype)
    for rows in spans(count, max(_TILE_BYTES // (8 * width), _LEAST_TILE_ROWS)):
        if (tile := frame[rows].to_native().to_numpy()).dtype != array.dtype:
            return None
        array[rows] = tile
    return array


def _is_clean(array: HostArray, keeps_missing: bool) -> bool:
    if array.dtype.kind != "f":
        return array.dtype.kind in "iu"
    with np.errstate(all="ignore"):
        return bool(np.isfinite(np.einsum("ij->", array)) or (keeps_missing and not np.isinf(array).any()))


def _as_column(series: nw.Series[Any], keeps_missing: bool) -> Any:
    kind, name = series.dtype, f"Column {series.name!r} of X"
    if kind.is_temporal() or kind.is_nested() or kind in (nw.Categorical, nw.Enum):
        raise TypeError(
            f"{name} has dtype {getattr(series.to_native(), 'dtype', kind)}. Encode it as numbers, or drop it."
        )
    values = series.to_numpy()
    if values.dtype == object and series.null_count():
        values = np.where(series.is_null().to_numpy(), np.nan, values)
    column = as_numbers(values, name)
    check_finite(np.where(np.isnan(column), 0, column) if keeps_missing else column, name)
    return column
