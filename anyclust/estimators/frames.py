"""Data frames as arrays of numbers."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from anyclust.core.arrays import result_dtype
from anyclust.core.inputs import as_numbers, check_finite


def frame_as_array(X: Any) -> Any:
    """Convert a data frame, once, to rows of floats. Anything else is returned as it is."""
    if isinstance(X, np.ndarray) or not nw.dependencies.is_into_dataframe(X):
        return X
    frame = nw.from_native(X, eager_only=True)
    columns = [_as_column(series) for series in frame.iter_columns()]
    is_narrow = all(result_dtype(column) == "float32" for column in columns)
    array = np.empty(frame.shape, np.float32 if is_narrow else np.float64)
    # A few hundred kilobytes at a time, since writing one column of many rows misses the cache.
    step = max(1024, 65536 // max(len(columns), 1))
    for start in range(0, len(array), step):
        for position, column in enumerate(columns):
            array[start : start + step, position] = column[start : start + step]
    return array


def _as_column(series: nw.Series[Any]) -> Any:
    kind, name = series.dtype, f"Column {series.name!r} of X"
    if kind.is_temporal() or kind.is_nested() or kind in (nw.Categorical, nw.Enum):
        raise TypeError(f"{name} has dtype {kind}. Encode it as numbers, or drop it.")
    values = series.to_numpy()
    if values.dtype == object and series.null_count():
        values = np.where(series.is_null().to_numpy(), np.nan, values)
    column = as_numbers(values, name)
    check_finite(column, name)
    return column
