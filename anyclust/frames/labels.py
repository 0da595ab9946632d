"""Labels of any kind as integer codes."""

from collections import defaultdict
from functools import partial
from itertools import accumulate, count
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from anyclust.core.arrays import HOST, Array, HostArray, library_of, space_of, to_host
from anyclust.core.devices import activated, native_view
from anyclust.core.inputs import home_of
from anyclust.core.stored import is_dask
from anyclust.frames.cells import is_missing, is_number
from anyclust.primitives.counting import number_labels


class Encoded(NamedTuple):
    """Label i is `classes[codes[i]]`."""

    classes: HostArray  # (k,) the distinct labels, sorted, in their own dtype
    codes: Array  # (n,) int32, on the labels' device; lazy if they are a Dask collection


def encode_labels(labels: object, name: str = "labels") -> Encoded:
    """Number the distinct labels in sorted order."""
    column = read_labels(labels, name)
    return column if isinstance(column, Encoded) else _encode_array(column, name)


def read_labels(labels: Any, name: str) -> Array | Encoded:
    """Return an array of real numbers as it is, with one dimension and unchecked. Encode anything else."""
    if library_of(labels) in ("pandas", "polars"):
        return _read_series(labels, name)
    array = as_label_array(labels, name)
    return array if _is_real(array) else _encode_array(array, name)


def as_label_array(labels: object, name: str) -> Array:
    """Return a 1-d array, with no copy of one that is already an array. Its values are not read."""
    array = _as_array(labels, name)
    _check_one_column(tuple(array.shape), name)
    return array if array.ndim == 1 else array[:, 0]


def _is_real(array: Array) -> bool:
    return array.dtype.kind in "biuf" if isinstance(array.dtype, np.dtype) else "complex" not in str(array.dtype)


def _as_array(labels: Any, name: str) -> Array:
    if is_dask(labels):
        array = labels if hasattr(labels, "chunks") else labels.map_partitions(np.asarray)
        return array.copy().compute_chunk_sizes() if np.isnan(array.size) else array
    if hasattr(labels, "tocsr"):
        raise TypeError(f"{name} is sparse. Pass one label per row, as a 1D array.")
    if isinstance(labels, np.ma.MaskedArray) and np.ma.is_masked(labels):
        raise _missing_error(name, np.ma.getmaskarray(labels), "a masked value")
    return _as_host_array(labels, name) if home_of(labels) is HOST else native_view(labels)


def _as_host_array(labels: object, name: str) -> HostArray:
    try:
        array = np.asarray(labels)
    except ValueError as error:
        raise ValueError(f"{name} must be 1D, with one label per row, but holds sequences.") from error
    if not isinstance(labels, list | tuple):
        return array
    # NumPy rounds integers that fit no one type, and turns a number or NaN among strings into a string.
    if array.dtype.kind == "f" and 2**53 <= np.abs(array).max(initial=0) < np.inf:
        return np.array(labels, object)
    if array.dtype.kind in "US":
        objects, text = np.array(labels, object), str if array.dtype.kind == "U" else bytes
        if not all(issubclass(kind, text) for kind in set(map(type, objects.flat))):
            return objects
    return array


def _check_one_column(shape: tuple[int, ...], name: str) -> None:
    if not shape or shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must be 1D: shape is {shape}. Pass a single column, with one value per row.")


def _missing_error(name: str, gaps: HostArray, what: str = "NaN or a missing value") -> ValueError:
    row = int(np.argmax(gaps))
    return ValueError(f"Input {name} contains {what} at row {row}. Drop such rows, or fill them in.")


def _read_series(series: Any, name: str) -> Array | Encoded:
    """Strings and categories are first numbered by their own library, which makes no Python object per row."""
    if not hasattr(series, "shape"):
        raise TypeError(f"{name} must be a series, not a {type(series).__name__}. Collect it first.")
    _check_one_column(series.shape, name)
    is_polars = library_of(series) == "polars"
    if len(series.shape) == 2:
        series = series.to_series() if is_polars else series.iloc[:, 0]
    if isinstance(series.dtype, np.dtype):
        return read_labels(series.to_numpy(), name)
    if series.null_count() if is_polars else np.asarray(series.isna()).any():
        raise _missing_error(name, np.asarray(series.is_null() if is_polars else series.isna()))
    if not len(series) or not str(series.dtype).lower().startswith(("str", "large_str", "categor", "enum")):
        return read_labels(series.to_numpy(), name)
    if is_polars:
        distinct = series.unique()
        codes = series.replace_strict(distinct, np.arange(len(distinct), dtype=np.int32)).to_numpy()
    else:
        codes, distinct = series.factorize()
    classes, order = _encode_array(np.asarray(distinct), name)
    return Encoded(classes, order.take(codes))


def _encode_array(array: Array, name: str) -> Encoded:
    if is_dask(array):
        return _encode_lazily(array, name)
    if isinstance(array, np.ndarray) and array.dtype.kind in "OT":
        return _encode_objects(array, name)
    if "complex" in str(array.dtype):
        raise ValueError(f"Complex data not supported: {name} must hold real numbers or strings.")
    with activated(space_of(array)):
        classes, codes = number_labels(array)
    if classes.dtype.kind in "fmM" and not np.isfinite(classes).all():
        host = to_host(array)
        gaps = ~np.isfinite(host)
        what = "NaN" if np.isnan(host[np.argmax(gaps)]) else "infinity or a value too large"
        raise _missing_error(name, gaps, what)
    return Encoded(classes, codes)


def _encode_objects(array: HostArray, name: str) -> Encoded:
    seen: dict[object, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(seen.__getitem__, array), np.int32, len(array))
    except TypeError as error:
        raise ValueError(f"{name} must hold one number or string per row ({error}).") from error
    found = np.fromiter(seen, object, len(seen))
    gaps = np.fromiter(map(is_missing, found), bool, len(found))
    if gaps.any():
        raise _missing_error(name, gaps[codes])
    try:
        order = np.argsort(found)
    except TypeError as error:
        kinds = sorted({"number" if isinstance(label, Number) else type(label).__name__ for label in found})
        raise ValueError(f"{name} has mixed types of label ({', '.join(kinds)}). Convert them to one type.") from error
    return Encoded(found[order].astype(array.dtype), np.argsort(order).astype(np.int32).take(codes))


def _encode_lazily(array: Any, name: str) -> Encoded:
    """Only each chunk's distinct labels are brought together."""
    import dask

    names = (
        f"{name} (counting from row {start})" if start else name for start in accumulate(array.chunks[0], initial=0)
    )
    found = dask.compute(*map(dask.delayed(_distinct), array.to_delayed(), names))
    classes = _distinct(np.concatenate(found), name)
    return Encoded(classes, array.map_blocks(partial(_codes_among, classes), meta=np.empty(0, np.int32)))


def _distinct(chunk: Array, name: str) -> HostArray:
    return encode_labels(chunk, name).classes


def _codes_among(classes: HostArray, chunk: Array) -> Array:
    own, codes = encode_labels(chunk)
    space = space_of(codes)
    return space.take(space.put(np.searchsorted(classes, own), "int32"), codes)


def is_continuous(labels: HostArray) -> bool:
    return labels.dtype.kind == "f" and bool((labels != np.floor(labels)).any())


def unboxed(labels: HostArray) -> HostArray:
    """Numbers that are held as objects count as numbers."""
    is_boxed = labels.dtype == object and labels.ndim == 1 and len(labels) and is_number(labels[0])
    plain: HostArray = as_label_array(labels.tolist(), "labels") if is_boxed else labels
    return plain
