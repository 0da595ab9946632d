"""From what the caller passed to a row source on the right device."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from anyclust.core.arrays import Array, space_of
from anyclust.core.blas import limited_blas
from anyclust.core.block import Block
from anyclust.core.devices import activated, choose_space
from anyclust.core.inputs import as_matrix, as_weights, home_of
from anyclust.rows.protocol import Rows
from anyclust.rows.resident import ResidentRows


@contextmanager
def open_rows(
    X: object, sample_weight: object = None, device: object = None, targets: Array | None = None
) -> Iterator[Rows]:
    """Yield the rows of `X`, with their device current. Values are checked by the first pass."""
    values = as_matrix(X)
    space = choose_space(device, space_of(values))
    # Overflow and NaN are found from the results, and reported as errors that name their cause.
    with activated(space), limited_blas(), np.errstate(all="ignore"):
        weights = as_weights(sample_weight, values.shape[0], space.wide)
        if targets is not None and targets.shape[0] != values.shape[0]:
            raise ValueError(f"There are {targets.shape[0]} labels, but X has {values.shape[0]} rows.")
        block = Block(space.put(values), weights, targets=None if targets is None else space.wide.put(targets))
        # Results must fit the caller's own library, which may have no float64.
        yield ResidentRows(block, None if home_of(X).has_float64 else "float32")
