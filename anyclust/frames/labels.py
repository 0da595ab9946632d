"""Labels of any kind as integer codes."""

from collections import defaultdict
from itertools import count
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from anyclust.core.arrays import HOST, Array, HostArray, library_of, space_of, to_host
from anyclust.core.devices import activated, native_view
from anyclust.core.inputs import home_of


class Encoded(NamedTuple):
    """Label i is `classes[codes[i]]`."""

    classes: HostArray  # (k,) the distinct labels, sorted, in their own dtype
    codes: Array  # (n,) int32, on the labels' device


def encode_labels(labels: object, name: str = "labels") -> Encoded:
    """Number the distinct labels in sorted order. The codes may share memory with `labels`, so never change them."""
    if library_of(labels) in ("pandas", "polars"):
        return _encode_series(labels, name)
    array = as_label_array(labels, name)
    with activated(space_of(array)):
        return _encode_array(array, name)


def as_label_array(labels: Any, name: str) -> Array:
    """Return a 1-d array, with no copy of one that is already an array."""
    if hasattr(labels, "tocsr"):
        raise TypeError(f"{name} is sparse. Pass one label per row, as a 1D array.")
    if isinstance(labels, np.ma.MaskedArray) and np.ma.is_masked(labels):
        raise _missing_error(name, np.ma.getmaskarray(labels), "a masked value")
    array = _as_host_array(labels, name) if home_of(labels) is HOST else native_view(labels)
    _check_shape(tuple(array.shape), name)
    return array if array.ndim == 1 else array[:, 0]


def _as_host_array(labels: object, name: str) -> HostArray:
    try:
        array = np.asarray(labels)
    except ValueError as error:
        raise ValueError(f"{name} must be 1D, with one label per row, but holds sequences.") from error
    if array.dtype.kind in "US" and isinstance(labels, list | tuple):
        # NumPy would turn a number or NaN among strings into a string.
        objects = np.array(labels, object)
        if not all(
            issubclass(kind, str if array.dtype.kind == "U" else bytes) for kind in set(map(type, objects.flat))
        ):
            return objects
    return array


def _check_shape(shape: tuple[int, ...], name: str) -> None:
    if not shape or shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must be 1D, with one label per row, but has shape {shape}.")


def _missing_error(name: str, is_missing: HostArray, what: str) -> ValueError:
    row = int(np.argmax(is_missing))
    return ValueError(f"{name} contains {what} at row {row}. Drop the rows without a label, or give them their own.")


def _encode_series(series: Any, name: str) -> Encoded:
    _check_shape(series.shape, name)
    is_polars = library_of(series) == "polars"
    if len(series.shape) == 2:
        series = series.to_series() if is_polars else series.iloc[:, 0]
    is_missing = np.asarray(series.is_null() if is_polars else series.isna())
    if is_missing.any():
        raise _missing_error(name, is_missing, "NaN or a missing value")
    return _encode_array(as_label_array(series.to_numpy(), name), name)


def _encode_array(array: Array, name: str) -> Encoded:
    if space_of(array) is not HOST:
        return _encode_on_device(array, name)
    if array.dtype.kind in "OT":
        return _encode_objects(array, name)
    classes, codes = np.unique(array, return_inverse=True)
    _check_finite(classes, array, name)
    return Encoded(classes, codes.astype(np.int32))


def _encode_on_device(array: Array, name: str) -> Encoded:
    space = space_of(array)
    xp, is_boolean = space.xp, array.dtype == space.xp.bool
    numbers = space.put(array, "int8") if is_boolean else array
    distinct = xp.sort(xp.unique_values(numbers))
    classes = to_host(distinct)
    _check_finite(classes, array, name)
    codes = space.put(xp.searchsorted(distinct, numbers), "int32")
    return Encoded(classes.astype(bool) if is_boolean else classes, codes)


def _check_finite(classes: HostArray, array: Array, name: str) -> None:
    if classes.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers or strings.")
    if classes.dtype.kind in "fmM" and not np.isfinite(classes).all():
        host = to_host(array)
        is_bad = ~np.isfinite(host)
        raise _missing_error(name, is_bad, "NaN" if np.isnan(host[np.argmax(is_bad)]) else "infinity")


def _encode_objects(array: HostArray, name: str) -> Encoded:
    seen: dict[object, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(seen.__getitem__, array), np.int32, len(array))
    except TypeError as error:
        raise ValueError(f"{name} must hold one number or string per row ({error}).") from error
    found = np.fromiter(seen, object, len(seen))
    is_missing = np.fromiter(map(_is_missing, found), bool, len(found))
    if is_missing.any():
        raise _missing_error(name, is_missing[codes], "NaN or a missing value")
    try:
        order = np.argsort(found)
    except TypeError as error:
        kinds = sorted({"number" if isinstance(label, Number) else type(label).__name__ for label in found})
        raise ValueError(f"{name} has mixed types of label ({', '.join(kinds)}). Convert them to one type.") from error
    return Encoded(found[order].astype(array.dtype), np.argsort(order).astype(np.int32)[codes])


def _is_missing(label: object) -> bool:
    """NaN and NaT differ from themselves, and pandas's NA answers every comparison with itself."""
    differs = label != label
    return label is None or not isinstance(differs, bool | np.bool_) or bool(differs)
