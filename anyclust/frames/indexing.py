"""Rows of arrays, frames and lists, each kept in its own type and place."""

from typing import Any

from anyclust.core.arrays import HOST, HostArray, library_of
from anyclust.core.devices import activated
from anyclust.core.inputs import home_of
from anyclust.core.stored import is_stored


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
