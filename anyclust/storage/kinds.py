"""The only classes that a file can name."""

import datetime
import importlib
import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

import anyclust


class Scalar(NamedTuple):
    """A value that JSON lacks, and how it is written as one that JSON has."""

    kind: type
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


# Labels and categories can be any of these. A datetime is also a date, so it comes first.
SCALARS = {
    "float": Scalar(float, repr, float),
    "bytes": Scalar(bytes, bytes.hex, bytes.fromhex),
    "decimal": Scalar(Decimal, str, Decimal),
    "uuid": Scalar(UUID, str, UUID),
    "datetime": Scalar(datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": Scalar(datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": Scalar(datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "timedelta": Scalar(
        datetime.timedelta,
        lambda span: [span.days, span.seconds, span.microseconds],
        lambda parts: datetime.timedelta(*parts),
    ),
}
COLLECTIONS: dict[str, type] = {"tuple": tuple, "set": set, "frozenset": frozenset}
BIT_GENERATORS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (np.random.MT19937, np.random.PCG64, np.random.PCG64DXSM, np.random.Philox, np.random.SFC64)
}


class PandasScalar(NamedTuple):
    """One of pandas's, which is known by name so that only a file that holds one imports pandas."""

    name: str
    write: Callable[[Any], list[Any]]
    build: Callable[..., Any]  # from the class, and what `write` returned

    def read(self, parts: list[Any]) -> Any:
        return self.build(getattr(importlib.import_module("pandas"), self.name), *parts)


def _timestamp_parts(time: Any) -> list[Any]:
    return [time.isoformat(), time.unit, getattr(time.tz, "key", None) or getattr(time.tz, "zone", None)]


def _timestamp(kind: Any, text: str, unit: str, zone: str | None) -> Any:
    time = kind(text).as_unit(unit)
    return time if zone is None else time.tz_convert(ZoneInfo(zone))


# Python's own times would drop nanoseconds and zones, and cannot be the ends of an interval.
PANDAS_SCALARS = {
    "interval": PandasScalar("Interval", lambda bin_: [bin_.left, bin_.right, bin_.closed], operator.call),
    "timestamp": PandasScalar("Timestamp", _timestamp_parts, _timestamp),
    "duration": PandasScalar("Timedelta", lambda span: [span.to_timedelta64()], operator.call),
    "period": PandasScalar(
        "Period", lambda period: [period.ordinal, period.freqstr], lambda kind, at, step: kind(ordinal=at, freq=step)
    ),
}


def estimator_class(name: str) -> Any:
    """Return the estimator with this public name, or None. No module is ever named by a file."""
    if name == "Pipeline":
        return Pipeline
    found = getattr(anyclust, name) if name in anyclust.__all__ else None
    return found if isinstance(found, type) and issubclass(found, BaseEstimator) else None
