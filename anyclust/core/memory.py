"""Refusing a result that cannot fit, before the system grants it and then kills the process."""

import os
from pathlib import Path

import numpy as np

from anyclust.core.arrays import HOST, Space

_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
_SURE_TO_FIT = 64 << 20


def _installed() -> int:
    limits = [path.read_text().strip() for path in _CONTAINER_LIMITS if os.access(path, os.R_OK)]
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *map(int, filter(str.isdecimal, limits))])


def require_memory(space: Space, cells: int, *dtypes: str, what: str, mend: str = "Pass fewer rows at a time.") -> None:
    """Check that `cells` values of each of `dtypes` fit. Devices, and Windows, refuse by themselves."""
    if space is not HOST or not hasattr(os, "sysconf"):
        return
    needed = cells * sum(np.dtype(dtype).itemsize for dtype in dtypes)
    if needed > _SURE_TO_FIT and needed > (installed := _installed()):
        raise MemoryError(
            f"{what} needs {needed / 1e9:,.1f} GB, and this machine has {installed / 1e9:,.1f} GB. {mend}"
        )
