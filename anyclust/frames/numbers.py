"""Data frames as arrays of numbers."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from anyclust.core.arrays import HostArray, library_of, result_dtype
from anyclust.core.inputs import as_numbers, check_finite

_MOST_STREAMS = 16  # columns that a processor reads side by side at full speed
_TILE_BYTES = 4 << 20


def is_frame(X: Any, name: str = "X") -> bool:
    """Whether `X` is a data frame in memory. Asking narwhals takes as long as a small prediction."""
    library = library_of(X)
    if library in ("numpy", "torch", "cupy", "scipy"):
        return False
    if nw.dependencies.is_polars_lazyframe(X):
        raise TypeError(f"{name} is a Polars LazyFrame. Load it into memory with .collect().")
    return (library in ("pandas", "polars") and hasattr(X, "columns")) or nw.dependencies.is_into_dataframe(X)


def in_row_order(array: Any, is_from_frame: bool) -> Any:
    """Wide rows that are stored by column slow every pass severalfold. A caller's own array is copied only if small."""
    is_slow = type(array) is np.ndarray and array.flags.f_contiguous and array.shape[1] > _MOST_STREAMS
    return np.ascontiguousarray(array) if is_slow and (is_from_frame or array.nbytes <= _TILE_BYTES) else array


def frame_as_array(X: Any, *, keeps_missing: bool = False) -> Any:
    """Convert a data frame, at most once, to an array of numbers. Anything else is returned as it is.

    A missing cell is an error, or NaN if the method `keeps_missing` ones.
    """
    if not is_frame(X):
        return X
    kinds = set(getattr(X, "dtypes", ()))
    # Going column by column is slow, so a frame that is all plain numbers is left to its own library.
    if kinds and all(str(kind).lower().startswith(("float", "int", "uint")) for kind in kinds):
        array = X.to_numpy()
        if array.dtype.kind in "iu" or (array.dtype.kind == "f" and _is_clean(array, keeps_missing)):
            return array
    frame = nw.from_native(X, eager_only=True)
    columns = [_as_column(series, keeps_missing) for series in frame.iter_columns()]
    is_narrow = all(result_dtype(column) == "float32" for column in columns)
    return np.array(columns, np.float32 if is_narrow else np.float64).reshape(frame.shape[::-1]).T


def _is_clean(array: HostArray, keeps_missing: bool) -> bool:
    with np.errstate(all="ignore"):
        return bool(np.isfinite(np.einsum("ij->", array)) or (keeps_missing and not np.isinf(array).any()))


def _as_column(series: nw.Series[Any], keeps_missing: bool) -> Any:
    kind, name = series.dtype, f"Column {series.name!r} of X"
    if kind.is_temporal() or kind.is_nested() or kind in (nw.Categorical, nw.Enum):
        raise TypeError(f"{name} has dtype {kind}. Encode it as numbers, or drop it.")
    values = series.to_numpy()
    if values.dtype == object and series.null_count():
        values = np.where(series.is_null().to_numpy(), np.nan, values)
    column = as_numbers(values, name)
    check_finite(np.where(np.isnan(column), 0, column) if keeps_missing else column, name)
    return column
