"""Rows that are read a block at a time: from a file, or from the host to a device that cannot hold them."""

import functools
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, TypeVar

import numpy as np

from anyclust.core.arrays import HOST, Array, HostArray, Space, result_dtype, to_host
from anyclust.core.block import Block
from anyclust.core.config import settings
from anyclust.core.devices import CopyLane, card_bytes
from anyclust.core.memory import require_memory
from anyclust.core.stored import is_mapped
from anyclust.rows.blocked import BlockedRows, changed, moved, not_whole_error
from anyclust.rows.cache import BlockCache
from anyclust.rows.protocol import S

T = TypeVar("T")

_HOST_MEMORY = 640_000_000
_BLOCKS_PER_MEMORY = 16  # One is in use, one is on its way, and reading or converting may copy each.
_WORKING_BYTES = 32  # a row, for its label, distances and bounds
_SCATTERED_ROW_COST = 64  # Reading one row by itself takes as long as reading this many in a run.


def memory_for(space: Space) -> int:
    """Return the bytes in `space` that rows from elsewhere may take up, with all that is kept about them."""
    return settings().memory or (card_bytes(space) * 3 // 5 if space.is_cuda else _HOST_MEMORY)


def block_rows(values: Any, space: Space) -> int:
    """Return the rows in a block. That follows from the shape and the settings, as the order of summation must."""
    row_bytes, size = values.shape[1] * values.dtype.itemsize, memory_for(space) // _BLOCKS_PER_MEMORY
    if space is HOST and is_mapped(values):  # These take up no memory, unless a pass converts them.
        row_bytes //= 8
    rows = max(size // (row_bytes + _WORKING_BYTES), 1)
    stored = (getattr(values, "chunks", None) or (1,))[0]  # A stored chunk is decompressed whole.
    return int(rows // stored * stored or rows)


class StreamedRows(BlockedRows):
    """`values` is a host array, or one on disk that can be sliced likewise. Weights and targets are on the host."""

    passes_are_dear = True

    def __init__(
        self, values: Any, weights: HostArray | None, targets: HostArray | None, space: Space, dtype: str | None = None
    ) -> None:
        self._values, self._weights, self._targets, self._device = values, weights, targets, space
        self.n, self.d = values.shape
        self.dtype = dtype or result_dtype(values)
        self.space, self.is_weighted = space.wide, weights is not None
        self._step, self._lane = block_rows(values, space), CopyLane(space)
        self._is_in_place = space is HOST and isinstance(values, np.ndarray)
        allowance = memory_for(space) // 8 * (7 if self._is_in_place else 5)
        self._cache = BlockCache(allowance)
        row_bytes = 0 if self._is_in_place else self.d * values.dtype.itemsize
        # Bounds get what the rows and their weights leave over, and always enough for threads to share out the sums.
        self._memo_bytes = max(allowance // self.n - row_bytes - 24 - 8 * self.is_weighted, 3)

    def reduce(self, measure: Callable[[Block], S]) -> S:
        return functools.reduce(lambda earlier, later: earlier.merge(later), self._results(measure, keeps=True))

    def map(self, measure: Callable[[Block], tuple[Array, ...]]) -> tuple[Array, ...]:
        """Results are joined on the host, and take the cache's place as they grow."""
        joined: list[HostArray] = []
        for first, parts in zip(range(0, self.n, self._step), self._results(measure, keeps=False), strict=True):
            hosted = [to_host(part) for part in parts]
            joined = joined or [self._room_for(part) for part in hosted]
            for whole, part in zip(joined, hosted, strict=True):
                whole[first : first + len(part)] = part
        return tuple(joined)

    def whole(self, method: str) -> Block:
        if self._is_in_place:
            return changed(self._block(slice(0, self.n)), self._changes, memory_for(HOST))
        if self._device is HOST:
            raise not_whole_error(method, "is on disk", "read it with X[:]")
        raise not_whole_error(method, "is being streamed through the device", "pass device='cpu' or raise `memory`")

    def forget(self) -> None:
        self._cache.forget()

    def _room_for(self, part: HostArray) -> HostArray:
        require_memory(HOST, self.n * part[:1].size, part.dtype.str, what="The result")
        return np.empty((self.n, *part.shape[1:]), part.dtype)

    def _results(self, measure: Callable[[Block], T], *, keeps: bool) -> Iterator[T]:
        cache, firsts = self._cache, range(0, self.n, self._step)
        cache.claim(self._changes)
        with closing(self._read_ahead([first for first in firsts if first not in cache])) as arrivals:
            for first in firsts:
                block = cache.pop(first) if first in cache else self._prepared(next(arrivals))
                result = measure(block)
                self._lane.wait_for_work()
                if keeps:
                    cache.offer(first, block)
                del block
                yield result

    def _prepared(self, block: Block) -> Block:
        return changed(block, self._changes, self._memo_bytes * block.n)

    def _read_ahead(self, firsts: list[int]) -> Generator[Block, None, None]:
        """Yield blocks, each of which is read and sent while the one before it is worked on."""
        if self._is_in_place:
            yield from map(self._read, firsts)
            return
        with ThreadPoolExecutor(1, "anyclust-reader") as reader:
            coming = [reader.submit(self._read, first) for first in firsts[:1]]
            for position in range(1, len(firsts) + 1):
                coming += [reader.submit(self._read, first) for first in firsts[position : position + 1]]
                yield coming.pop(0).result()

    def _read(self, first: int) -> Block:
        block = self._block(slice(first, min(first + self._step, self.n)))
        with self._lane.copying():
            return moved(block, self._device)

    def _block(self, rows: slice) -> Block:
        weights, targets = self._columns_at(rows)
        return Block(self._values[rows], weights, first=rows.start, targets=targets)

    def _columns_at(self, rows: slice | HostArray) -> list[HostArray | None]:
        return [None if column is None else column[rows] for column in (self._weights, self._targets)]

    def _fetch(self, indices: HostArray) -> Block:
        if isinstance(self._values, np.ndarray):
            values = self._values[indices]
        else:
            runs = np.split(indices, np.flatnonzero(np.diff(indices // self._step)) + 1)
            values = np.concatenate([self._rows_at(run) for run in runs])
        weights, targets = self._columns_at(indices)
        return moved(Block(values, weights, targets=targets), self._device)

    def _rows_at(self, indices: HostArray) -> Array:
        start, stop = int(indices[0]), int(indices[-1]) + 1
        if stop - start < _SCATTERED_ROW_COST * len(indices):
            return self._values[start:stop][indices - start]
        return self._values[indices, :]
