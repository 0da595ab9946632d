"""Turning what users pass into arrays of numbers, or saying why it cannot be done."""

from typing import Any, cast

import numpy as np

from anyclust.core.arrays import HOST, Array, HostArray, Space, library_of, result_dtype, space_of, to_host
from anyclust.core.checks import ParameterTypeError
from anyclust.core.devices import native_view
from anyclust.core.stored import as_dask_array, is_dask, is_stored

LEAST_SQUARABLE, MOST_SQUARABLE = 1e-145, 1e145  # sizes whose squares, and sums of those, float64 holds in full
_LARGEST = {name: float(np.finfo(name).max) for name in ("float32", "float64")}


def home_of(data: object) -> Space:
    """Return the space that results go to: that of an array, and the host for anything else."""
    if type(data) is np.ndarray:
        return HOST
    if is_dask(data):
        return home_of(cast(Any, data)._meta)
    is_array = hasattr(type(data), "__array_namespace__") or library_of(data) in ("cupy", "torch")
    return space_of(data) if is_array else HOST


def as_numbers(data: Any, name: str) -> Array:
    """Return an array of real numbers. One that is already an array is not copied; one stored elsewhere is loaded."""
    if type(data) is not np.ndarray:
        if is_dask(data):
            data = as_dask_array(data, name).compute()
        if hasattr(data, "tocsr") or "sparse" in str(getattr(data, "layout", "")):
            mend = "Convert it with .toarray() or .to_dense()."
            raise ParameterTypeError(f"{name} is sparse, and dense data is required. {mend}")
        if hasattr(data, "__dask_graph__"):
            raise TypeError(f"{name} is lazy, but not a Dask array or frame. Pass one of those, or .compute() it.")
        if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
            place = _name_cell(np.argwhere(np.ma.getmaskarray(data))[0])
            raise ValueError(f"{name} has a masked value at {place}. Drop or fill missing values first.")
        try:
            data = _as_host_array(data, name) if home_of(data) is HOST else native_view(data)
        except BufferError as error:
            raise TypeError(f"{name} must be a dense array on a single device ({error}).") from error
    if isinstance(data, np.ndarray) and data.dtype.kind != "c":
        return data if data.dtype.kind in "biuf" else _parse_objects(data, name)
    if space_of(data).xp.isdtype(data.dtype, "complex floating"):
        raise ValueError(f"Complex data not supported: give the real and imaginary parts of {name} as columns.")
    return data


def host_numbers(values: Any, name: str) -> HostArray:
    """Return numbers from anywhere as float64 on the host."""
    return np.asarray(to_host(as_numbers(values, name)), np.float64)


def _as_host_array(data: object, name: str) -> HostArray:
    try:
        return np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} must have the same number of values in every row: {error}") from error


def _parse_objects(data: HostArray, name: str) -> HostArray:
    if data.dtype.kind not in "OUST":
        raise TypeError(f"{name} has dtype {data.dtype}. Convert it to numbers first.")
    try:
        return data.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        for index, value in np.ndenumerate(data.astype(object)):
            try:
                float(np.nan if value is None else value)
            except (TypeError, ValueError, OverflowError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                place = f" at {_name_cell(index)}" if index else ""
                raise kind(f"{name} has {value!r:.60}{place}; encode or drop it first ({error}).") from error
        raise


def _name_cell(index: Any) -> str:
    return ", ".join(f"{axis} {int(at)}" for axis, at in zip(("row", "column"), index, strict=False))


def as_matrix(data: object, name: str = "X") -> Array:
    """Return a 2-d array of real numbers with at least one row and column. Values are not read.

    An array on disk stays there, and a Dask array or frame comes back as a Dask array.
    """
    array = _as_stored(data, name) if type(data) is not np.ndarray and is_stored(data) else as_numbers(data, name)
    check_shape(tuple(array.shape), name)
    return array


def _as_stored(data: Any, name: str) -> Array:
    array = as_dask_array(data, name) if is_dask(data) else data
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} has dtype {array.dtype}. Convert it to real numbers first.")
    if is_dask(array):
        if isinstance(array._meta, np.ma.MaskedArray):
            floats = array.astype(result_dtype(array._meta))
            array = floats.map_blocks(np.ma.filled, np.nan, meta=floats._meta.data)
        as_numbers(array._meta, f"Each chunk of {name}")
        if array.ndim == 2 and np.isnan(array.shape[1]):
            return array.copy().compute_chunk_sizes()
    return array


def check_row_count(shape: tuple[int, ...], count: int, what: str) -> None:
    if len(shape) != 1:
        raise ValueError(f"The {what} have shape {shape}, but there must be one for each of the {count} rows of X.")
    if shape[0] != count:
        raise ValueError(f"There are {shape[0]} {what}, but X has {count} rows.")


def check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"{name} must be a 2D array of rows and columns, but has shape {shape}. Reshape your data: "
            "reshape(-1, 1) makes one column, and reshape(1, -1) one row."
        )
    if 0 in shape:
        missing = "sample" if shape[0] == 0 else "feature"
        raise ValueError(f"{name} has 0 {missing}(s) (shape={shape}) while a minimum of 1 is required.")


class NonFiniteError(ValueError):
    """It names a cell that is NaN or infinite."""


def non_finite_error(name: str, value: float, index: tuple[int, ...]) -> NonFiniteError:
    what = "NaN" if np.isnan(value) else "infinity"
    return NonFiniteError(f"{name} contains {what} at {_name_cell(index)}. Drop or fill such values first.")


def underflow_error(name: str) -> ValueError:
    return ValueError(f"Squared distances underflow: the values of {name} are too small. Multiply by a constant.")


def check_finite(array: Array, name: str) -> None:
    xp = space_of(array).xp
    if not to_host(xp.all(xp.isfinite(array))):
        host = to_host(array)
        index = tuple(np.argwhere(~np.isfinite(host))[0])
        raise non_finite_error(name, host[index], index)


def as_points(data: Any, name: str, width: int, space: Space, dtype: str = "float64") -> Array:
    """Return finite float64 points in `space`, each with `width` columns. They may be rows of a sparse matrix."""
    data = data.toarray() if hasattr(type(data), "toarray") else data
    points = space.put(as_matrix(as_numbers(data, name), name), "float64")
    if points.shape[1] != width:
        raise ValueError(
            f"The shape of {name} {tuple(points.shape)} does not match the number of features of the data, {width}."
        )
    check_magnitude(points, name, dtype)
    return points


def check_magnitude(points: Array, name: str, dtype: str) -> None:
    """Refuse points that `dtype` cannot hold, or so small that all squared distances would vanish."""
    space = space_of(points)
    (largest,) = space.read(space.xp.max(space.xp.abs(points)))
    if not largest <= _LARGEST[dtype]:
        check_finite(points, name)
        raise ValueError(f"{name} has a value of size {largest:.3g}, which overflows X's type, {dtype}.")
    if 0 < largest < LEAST_SQUARABLE:
        raise underflow_error(name)


def as_weights(sample_weight: object, count: int, space: Space) -> Array | None:
    """Return one float64 weight per row in `space`, or None if there are none."""
    if sample_weight is None:
        return None
    weights = as_numbers(sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = space.full(count, float(to_host(weights)))
    if tuple(weights.shape) != (count,):
        raise ValueError(f"sample_weight has shape {tuple(weights.shape)}, but X has {count} rows.")
    weights = space.put(weights, "float64")
    check_finite(weights, "sample_weight")
    least, total = space.read(space.xp.min(weights), space.xp.sum(weights))
    if least < 0:
        row = int(to_host(space.xp.argmin(weights)))
        raise ValueError(f"sample_weight is negative at row {row}. Weights must be 0 or more.")
    if total == 0:
        raise ValueError("Every sample_weight is zero. At least one weight must be positive.")
    return weights
