"""Compiling plain loops with Numba."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def sequential(function: F) -> F:
    """Compile on first call. Numba's cache misses edits in other files, so call only helpers of the same file."""
    # Inlining lets LLVM drop the counting of references to each array that a helper is passed.
    jit = partial(numba.njit, function, nogil=True, error_model="numpy", forceinline=True)
    try:
        return cast(F, jit(cache=True))
    except RuntimeError:  # No folder can be written.
        return cast(F, jit())
