"""From two labellings, as users pass them, to their counts."""

from dataclasses import replace
from typing import Any

import numpy as np

from anyclust.core.arrays import HOST, Array, HostArray, Space, space_of
from anyclust.core.block import Block
from anyclust.core.checks import warn
from anyclust.core.counts import Counts
from anyclust.core.devices import activated
from anyclust.core.inputs import home_of
from anyclust.core.stored import is_dask
from anyclust.frames.labels import Encoded, encode_labels, is_continuous, read_labels
from anyclust.primitives.counting import count_pairs
from anyclust.rows import open_rows


def cross_tabulate(
    first: object, second: object, sample_weight: object = None, names: tuple[str, str] = ("labels_true", "labels_pred")
) -> Counts:
    """Count each pair of labels, where they live and block by block."""
    columns = read_labels(first, names[0]), read_labels(second, names[1])
    down, across = (column.codes if isinstance(column, Encoded) else column for column in columns)
    check_lengths(down.shape[0], across.shape[0], sample_weight)
    if down.shape[0] == 0:
        return Counts.from_cells(*np.empty((4, 0), np.int64))
    with open_rows(_beside(down, across)[:, None], sample_weight, targets=across) as rows:
        counts = rows.reduce(_count_block)
    firsts, seconds = map(_name_labels, (counts.firsts, counts.seconds), columns, names)
    return replace(counts, firsts=firsts, seconds=seconds)


def count_clusterings(labels_true: object, labels_pred: object) -> Counts:
    counts = cross_tabulate(labels_true, labels_pred)
    for name, labels in (("labels_true", counts.firsts), ("labels_pred", counts.seconds)):
        if is_continuous(labels):
            warn(f"{name} has continuous values, and each distinct one is taken as a cluster. Pass discrete labels.")
    return counts


def _beside(first: Array, second: Array) -> Array:
    """A labelling on the host joins one that is in chunks or on a device."""
    if not isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        return first
    if is_dask(second):
        import dask.array

        return dask.array.from_array(first, chunks=second.chunks, name=False)
    with activated(space_of(second)):
        return space_of(second).wide.put(first)


def _count_block(block: Block) -> Counts:
    return count_pairs(block.space.wide.put(block.values[:, 0]), block.targets, block.weights)


def _name_labels(counted: HostArray, column: Array | Encoded, name: str) -> HostArray:
    if isinstance(column, Encoded):
        return column.classes[counted]
    if not np.isfinite(counted).all():
        encode_labels(column, name)  # It raises the error that names the row.
    return counted


def check_lengths(first: int, second: int, sample_weight: Any = None) -> None:
    shape = () if sample_weight is None else tuple(getattr(sample_weight, "shape", None) or np.shape(sample_weight))
    if len(shape) > 1:
        raise ValueError(f"Sample weights must be 1D array or scalar, but sample_weight has shape {shape}.")
    # A Dask series does not know its length. The row source checks that one.
    lengths = [first, second, *(length for length in shape if isinstance(length, int))]
    if len(set(lengths)) > 1:
        raise ValueError(f"Found input variables with inconsistent numbers of samples: {lengths}. Pass one per row.")


def check_not_empty(counts: Counts) -> None:
    if not len(counts.amounts):
        raise ValueError("Found empty input array (e.g., `y_true` or `y_pred`) while a minimum of 1 is required.")


def home_of_pair(first: object, second: object) -> Space:
    """Return where a small result goes: with the second labelling, unless only the first is on a device."""
    return home_of(first) if home_of(second) is HOST else home_of(second)
