"""Compiling plain loops with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def sequential(function: F) -> F:
    """Compile on first call. Numba's cache misses edits in other files, so call only helpers of the same file."""
    try:
        return cast(F, numba.njit(function, nogil=True, error_model="numpy", cache=True))
    except RuntimeError:  # No folder can be written.
        return cast(F, numba.njit(function, nogil=True, error_model="numpy"))
