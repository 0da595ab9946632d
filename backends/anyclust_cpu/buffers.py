"""Arrays as the kernels need them: contiguous, aligned, and padded to whole vectors."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np

from anyclust.core.arrays import Array, HostArray

CACHE_LINE = 64
_address = ctypes.addressof
_first_byte: Callable[[Any], ctypes.c_char] = ctypes.c_char.from_buffer


def address_of(array: HostArray | None) -> int:
    if array is None:
        return 0
    try:  # Several times quicker than the general way, which matters to small fits.
        return _address(_first_byte(array))
    except (TypeError, ValueError):
        return array.ctypes.data


def contiguous(array: Array) -> Array:
    """Return an array, or None, as a record can hold it."""
    if array is None or (array.flags.c_contiguous and array.flags.aligned):
        return array
    return array.copy()


def aligned_empty(count: int, dtype: type[np.generic]) -> HostArray:
    """Return an array that starts on a cache line, so that no vector in it straddles two."""
    room = np.empty(count + CACHE_LINE, dtype)
    start = -address_of(room) % CACHE_LINE // room.itemsize
    return room[start : start + count]


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
