"""What users and their estimators hand over, brought to the host from wherever it is."""

from typing import Any

import numpy as np

from anyclust.core.arrays import HOST, HostArray, to_host
from anyclust.core.devices import native_view
from anyclust.core.inputs import home_of
from anyclust.core.stored import is_dask
from anyclust.frames.labels import Encoded, encode_labels


def as_host(data: Any) -> HostArray:
    """Unlike `to_host`, this also takes lists, frames and arrays on disk, and computes a lazy array."""
    data = data.compute() if is_dask(data) else data
    return np.asarray(data) if home_of(data) is HOST else to_host(native_view(data))


def encode_on_host(labels: object, name: str) -> Encoded:
    classes, codes = encode_labels(labels, name)
    return Encoded(classes, as_host(codes))
