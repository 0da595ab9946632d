"""The only classes that a file can name."""

import datetime
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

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


def estimator_class(name: str) -> Any:
    """Return the estimator with this public name, or None. No module is ever named by a file."""
    if name == "Pipeline":
        return Pipeline
    found = getattr(anyclust, name) if name in anyclust.__all__ else None
    return found if isinstance(found, type) and issubclass(found, BaseEstimator) else None
