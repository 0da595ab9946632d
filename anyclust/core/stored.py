"""Recognising arrays whose rows are not in this process's memory. Nothing here reads a row or imports a library."""

import mmap
from typing import Any

import numpy as np


def is_dask(data: object) -> bool:
    """Whether `data` is a Dask array, frame or series."""
    return hasattr(type(data), "__dask_graph__") and hasattr(data, "_meta")


def is_dask_frame(data: Any) -> bool:
    return is_dask(data) and hasattr(data, "columns") and data.ndim == 2


def is_on_disk(data: object) -> bool:
    """Whether `data` is an HDF5 or Zarr array."""
    return type(data).__module__.partition(".")[0] in ("h5py", "zarr") and hasattr(data, "shape")


def is_stored(data: object) -> bool:
    """Whether `data` is on disk or in Dask. Such arrays are slow to read out of order, or refuse to."""
    return is_dask(data) or is_on_disk(data)


def is_mapped(array: object) -> bool:
    """Whether `array` is a memory map, or any view of one."""
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return isinstance(array, mmap.mmap)


def as_dask_array(data: Any, name: str) -> Any:
    """Return a Dask frame or series of numbers as a Dask array, in which a missing value is NaN."""
    if not hasattr(data, "npartitions") or hasattr(data, "chunks"):
        return data
    kinds = data.dtypes.items() if data.ndim == 2 else [(data.name, data.dtype)]
    dtypes = set()
    for column, kind in kinds:
        if kind.kind not in "biuf":
            raise TypeError(f"Column {column!r} of {name} has dtype {kind}. Encode it as numbers, or drop it.")
        dtypes.add(kind)
    if len(dtypes) != 1 or not isinstance(next(iter(dtypes)), np.dtype):
        is_narrow = all(kind.itemsize <= (4 if kind.kind == "f" else 1) for kind in dtypes)
        data = data.astype("float32" if is_narrow else "float64")
    return data.to_dask_array()
