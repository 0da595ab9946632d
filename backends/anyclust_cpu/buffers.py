"""Arrays as the kernels need them: contiguous, aligned, and padded to whole vectors."""

import ctypes
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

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


def aligned_empty(count: int, dtype: DTypeLike) -> HostArray:
    """Return an array that starts on a cache line, so that no vector in it straddles two."""
    room = np.empty(count + CACHE_LINE, dtype)
    start = -address_of(room) % CACHE_LINE // room.itemsize
    return room[start : start + count]


def aligned_zeros(shape: tuple[int, ...]) -> HostArray:
    zeros = aligned_empty(math.prod(shape), np.float64).reshape(shape)
    zeros[:] = 0
    return zeros


def padded(array: HostArray, width: int, dtype: DTypeLike) -> HostArray:
    """Return a copy whose last axis is filled up to `width` with zeros."""
    result = np.zeros((*array.shape[:-1], width), dtype)
    result[..., : array.shape[-1]] = array
    return result


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
