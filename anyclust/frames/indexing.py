"""Rows of arrays, frames and lists, each kept in its own type and place."""

from typing import Any

import numpy as np

from anyclust.core.arrays import HOST, HostArray, library_of, to_host
from anyclust.core.devices import activated, native_view
from anyclust.core.inputs import home_of
from anyclust.core.stored import is_dask, is_on_disk
from anyclust.frames.labels import Encoded, encode_labels


def count_rows(data: dict[str, Any]) -> int:
    """Return the length that all of `data` share. Those that are None are passed over."""
    lengths = {name: _length(values, name) for name, values in data.items() if values is not None}
    if len(set(lengths.values())) > 1:
        listing = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise ValueError(f"Found input variables with inconsistent numbers of samples: {listing}.")
    return next(iter(lengths.values()))


def _length(data: Any, name: str) -> int:
    shape = (len(data),) if isinstance(data, list | tuple | range) else tuple(getattr(data, "shape", ()))
    if not shape:
        raise TypeError(f"{name} must be an array, a frame or a list with one entry per row, not {data!r:.60}.")
    if not isinstance(shape[0], int):
        raise TypeError(f"{name} does not know its length. Call .compute_chunk_sizes() or .to_dask_array(True) first.")
    return shape[0]


def is_stored(data: object) -> bool:
    """Such arrays are slow to read out of order, or refuse to."""
    return is_dask(data) or is_on_disk(data)


def take_rows(data: Any, indices: HostArray) -> Any:
    if data is None:
        return None
    if isinstance(data, list | tuple | range):
        return [data[index] for index in indices.tolist()]
    if library_of(data) in ("pandas", "pyarrow"):
        return data.take(indices)
    if hasattr(data, "tocsr"):
        return data.tocsr()[indices]
    if is_stored(data) or (home := home_of(data)) is HOST:
        return data[indices]
    with activated(home):
        return home.take(data, indices)


def as_host(data: Any) -> HostArray:
    """Bring an array of any library to the host. A lazy one is computed."""
    data = data.compute() if is_dask(data) else data
    return np.asarray(data) if home_of(data) is HOST else to_host(native_view(data))


def encode_on_host(labels: object, name: str) -> Encoded:
    classes, codes = encode_labels(labels, name)
    return Encoded(classes, as_host(codes))


def shuffled_by_class(codes: HostArray, rng: np.random.Generator) -> tuple[HostArray, HostArray]:
    """Return the rows class by class, shuffled within each, and the size of each class."""
    rows, sizes = rng.permutation(len(codes)), np.bincount(codes)
    # NumPy sorts narrow integers by counting.
    return rows[np.argsort(codes.astype(np.min_scalar_type(len(sizes)))[rows], stable=True)], sizes
