"""The part of a Dask pass that runs beside each chunk."""

import functools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from anyclust.core.arrays import HOST, Array, HostArray, Space, space_of
from anyclust.core.block import Block
from anyclust.core.config import Settings, config
from anyclust.core.devices import activated
from anyclust.core.inputs import check_row_count
from anyclust.core.memory import require_memory
from anyclust.rows.blocked import Changes, changed, moved
from anyclust.rows.protocol import S
from anyclust.rows.resident import memo_budget


class Shelf:
    """A chunk, with the block that was made of it. Dask stores, spills and recomputes it like any result."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.block: Block | None = None
        self.view, self.era = "", 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Shelf, (self.values,)  # A memo holds addresses, and so cannot travel.

    def __sizeof__(self) -> int:
        return int(getattr(self.values, "nbytes", 0))


class Pass(NamedTuple):
    """All that a worker is sent."""

    measure: Callable[[Block], Any]
    changes: Changes
    view: str  # names the changes
    era: int  # counts the times that the memos have been forgotten
    space: Space
    settings: Settings
    share: float  # of the memory setting, for each chunk

    @contextmanager
    def running(self) -> Iterator[None]:
        with config(**self.settings._asdict()), activated(self.space), np.errstate(all="ignore"):
            yield

    def block(self, values: Array, first: int, weights: Array | None, targets: Array | None) -> Block:
        for column, what in ((weights, "weights"), (targets, "labels")):
            if column is not None:
                check_row_count(column.shape, values.shape[0], f"{what} in a chunk")
        block = moved(Block(values, weights, first=first, targets=targets), self.space)
        return changed(block, self.changes, memo_budget(block, self.share))


def as_declared(values: Array, length: float, width: int) -> Array:
    """Dask takes the shape of a chunk on trust, but the kernels would read past the end of a wrong one."""
    shape = tuple(values.shape)
    if shape[1:] != (width,) or not (math.isnan(length) or shape[0] == length):
        raise ValueError(
            f"A chunk of X has shape {shape}, but its Dask array declares {(length, width)}. "
            "Pass the true `chunks` to map_blocks, or call X.compute_chunk_sizes()."
        )
    return values


def shelved_if_room(values: Array, share: float) -> Shelf | None:
    """A local scheduler cannot spill to disk, so a chunk may keep only its `share` of half the machine's memory."""
    try:
        require_memory(HOST, int(2 * values.nbytes / share), "uint8", what="X")
    except MemoryError:
        return None
    return Shelf(values)


def measure_shelf(work: Pass, shelf: Shelf, first: int, weights: Array | None, targets: Array | None) -> Any:
    # The block is off the shelf while in use, since a task that Dask runs twice at once must not share a memo.
    block, shelf.block = shelf.block, None
    with work.running():
        if block is None or shelf.view != work.view:
            block = work.block(shelf.values, first, weights, targets)
        elif shelf.era != work.era:
            block.memo.clear()
        result = work.measure(block)
    shelf.block, shelf.view, shelf.era = block, work.view, work.era
    return result


def map_chunk(
    work: Pass, empties: tuple[Array, ...], values: Array, first: int, weights: Array | None, targets: Array | None
) -> tuple[Array, ...]:
    if not values.shape[0]:
        return empties
    with work.running():
        return tuple(map(space_of(values).put, work.measure(work.block(values, first, weights, targets))))


def take_from(shelf: Shelf, indices: HostArray, weights: Array | None, targets: Array | None) -> list[Array | None]:
    return [None if part is None else space_of(part).take(part, indices) for part in (shelf.values, weights, targets)]


def count_rows(shelf: Shelf) -> int:
    return int(shelf.values.shape[0])


def row_after(values: Array, first: int) -> int:
    return first + int(values.shape[0])


def merged(*statistics: S) -> S:
    return functools.reduce(lambda earlier, later: earlier.merge(later), statistics)
