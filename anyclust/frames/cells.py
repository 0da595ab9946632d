"""Cells that are Python objects: which are missing, which are numbers, and which are times."""

from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np

from anyclust.core.arrays import HostArray

NULL_TYPES = ("NoneType", "NAType", "NaTType")  # pandas's are known by name, so that it need not be imported
_TIMES = {"datetime64": (date, np.datetime64), "timedelta64": (timedelta, np.timedelta64)}


def is_missing(value: object) -> bool:
    return type(value) not in (str, int) and (type(value).__name__ in NULL_TYPES or bool(value != value))


def is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number | np.bool_)


def as_times(cells: Any, kind: str) -> HostArray:
    """Return dates or durations that are objects as NumPy's `kind` of time, in microseconds of UTC."""
    plain = [
        None if is_missing(cell) else cell.astimezone(UTC).replace(tzinfo=None) if _has_zone(cell) else cell
        for cell in cells
    ]
    return np.array(plain, f"{kind}[us]")


def _has_zone(cell: object) -> bool:
    return isinstance(cell, datetime) and cell.tzinfo is not None


def kind_of_time(cells: HostArray) -> str | None:
    """Name the kind of time that all of these objects are, if they are."""
    for kind, types in _TIMES.items():
        matches = (isinstance(cell, types) for cell in cells if not is_missing(cell))
        if next(matches, False) and all(matches):
            return kind
    return None
