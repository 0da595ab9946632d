"""From what the caller passed to a row source on the right device."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from anyclust.core.arrays import HOST, Array, Space, space_of
from anyclust.core.blas import limited_blas
from anyclust.core.block import Block
from anyclust.core.devices import activated, choose_space
from anyclust.core.inputs import as_matrix, as_numbers, as_weights, check_row_count, home_of
from anyclust.core.stored import is_dask, is_mapped, is_on_disk
from anyclust.rows.protocol import Rows
from anyclust.rows.resident import ResidentRows
from anyclust.rows.streamed import StreamedRows, block_rows, memory_for


@contextmanager
def open_rows(
    X: object, sample_weight: object = None, device: object = None, targets: Array | None = None
) -> Iterator[Rows]:
    """Yield the rows of `X`, with their device current. Values are checked by the first pass.

    `X` may be a ready-made block of any format, which stays where it is.
    """
    values = X if isinstance(X, Block) else as_matrix(X)
    space = _staying(values, device) if isinstance(values, Block) else choose_space(device, _space_of_rows(values))
    # Overflow and NaN are found from the results, and reported as errors that name their cause.
    with activated(space), limited_blas(), np.errstate(all="ignore"):
        # Results must fit the caller's own library, which may have no float64.
        yield _source(values, sample_weight, targets, space, None if home_of(X).has_float64 else "float32")


def _staying(block: Block, device: object) -> Space:
    if device != "auto" and choose_space(device, block.space) != block.space:
        raise ValueError(f"Rows in the {block.family} format cannot be sent to device={device!r}. Pass device=None.")
    return block.space


def _space_of_rows(values: Array) -> Space:
    if type(values) is np.ndarray or is_on_disk(values):
        return HOST
    return space_of(values._meta if is_dask(values) else values)


def _source(values: Array, sample_weight: object, targets: Array | None, space: Space, dtype: str | None) -> Rows:
    if isinstance(values, Block):
        weights, targets = _columns(sample_weight, targets, values.n, space.wide)
        given = {name: column for name, column in (("weights", weights), ("targets", targets)) if column is not None}
        return ResidentRows(replace(values, **given), dtype)
    if type(values) is not np.ndarray and is_dask(values):
        from anyclust.rows.dask import DaskRows

        return DaskRows(values, sample_weight, targets, space)
    if _is_streamed(values, space):
        return StreamedRows(values, *_columns(sample_weight, targets, values.shape[0], HOST), space, dtype)
    weights, targets = _columns(sample_weight, targets, values.shape[0], space.wide)
    return ResidentRows(Block(space.put(values), weights, targets=targets), dtype)


def _is_streamed(values: Array, space: Space) -> bool:
    if not isinstance(values, np.ndarray):
        return is_on_disk(values)
    if space is HOST:
        return is_mapped(values) and len(values) > block_rows(values, space)
    return values.nbytes > memory_for(space)


def _columns(sample_weight: object, targets: Array | None, n: int, space: Space) -> tuple[Array | None, Array | None]:
    if targets is not None:
        targets = space.put(as_numbers(targets, "labels"))
        check_row_count(targets.shape[:1], n, "labels")
    return as_weights(sample_weight, n, space), targets
