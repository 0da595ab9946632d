"""Refusing a result that cannot fit, before the system grants it and then kills the process."""

import os

import numpy as np

from anyclust.core.arrays import HOST, Space


def require_memory(space: Space, cells: int, *dtypes: str, what: str, mend: str = "Pass fewer rows at a time.") -> None:
    """Check that `cells` values of each of `dtypes` fit. Devices, and Windows, refuse by themselves."""
    if space is not HOST or not hasattr(os, "sysconf"):
        return
    needed = cells * sum(np.dtype(dtype).itemsize for dtype in dtypes)
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if needed > installed:
        raise MemoryError(
            f"{what} needs {needed / 1e9:,.1f} GB, and this machine has {installed / 1e9:,.1f} GB. {mend}"
        )
