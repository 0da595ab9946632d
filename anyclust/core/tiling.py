"""Cutting a block into tiles whose temporary arrays stay small."""

from collections.abc import Iterator
from functools import cache
from typing import TypeVar, cast

from anyclust.core.arrays import HOST, Space
from anyclust.core.block import Block
from anyclust.core.config import settings
from anyclust.core.devices import card_bytes

B = TypeVar("B", bound=Block)

# Taken from the size of a card and not from its free memory, because the tiles set the order of summation.
_HOST_TILE_BYTES = 4 << 20
_DEVICE_TILE_BYTES = 256 << 20
_TEMPORARIES = 6


@cache
def _device_tile_bytes(space: Space) -> int:
    return min(_DEVICE_TILE_BYTES, card_bytes(space) // 100) if space.is_cuda else _DEVICE_TILE_BYTES


def tile_rows(block: Block, row_bytes: int) -> int:
    """Return the rows in a tile whose largest temporary array takes `row_bytes` a row."""
    size = _HOST_TILE_BYTES if block.space is HOST else _device_tile_bytes(block.space)
    memory = settings().memory
    return max(1, (size if memory is None else min(size, memory // _TEMPORARIES)) // row_bytes)


def spans(count: int, step: int) -> Iterator[slice]:
    """Cut `count` places into runs of `step`. The standard does not allow a slice to end past its array."""
    for start in range(0, count, step):
        yield slice(start, min(start + step, count))


def tiles(block: B, row_bytes: int) -> Iterator[tuple[slice, B]]:
    for rows in spans(block.n, tile_rows(block, row_bytes)):
        yield rows, cast(B, block.part(rows))
