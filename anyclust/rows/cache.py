"""Keeping blocks and their memos from one pass to the next, within a number of bytes."""

import gc
import math
from typing import Any

from anyclust.core.block import Block
from anyclust.core.stored import is_mapped


class BlockCache:
    """The first blocks that fit stay. Passes go round in order, so evicting the oldest would never hit."""

    def __init__(self, allowance: int) -> None:
        self._free = allowance
        self._kept: dict[int, tuple[Block, int]] = {}
        self._owner: object = None

    def __contains__(self, first: int) -> bool:
        return first in self._kept

    def claim(self, owner: object) -> None:
        """Views share one allowance, which goes to the last that made a pass."""
        if owner is not self._owner:
            self._owner = owner
            for first in list(self._kept):
                self.pop(first)

    def pop(self, first: int) -> Block:
        block, size = self._kept.pop(first)
        self._free += size
        return block

    def offer(self, first: int, block: Block) -> None:
        size = held_bytes(block)
        if size <= self._free:
            self._kept[first] = block, size
            self._free -= size

    def forget(self) -> None:
        for first in list(self._kept):
            block = self.pop(first)
            block.memo.clear()
            self.offer(first, block)


def held_bytes(block: Block) -> int:
    """Add up the arrays that a block keeps alive. Only a backend knows what it has put in the memo."""
    total, seen = 0, set()
    pending: list[Any] = [block]
    while pending:
        item = pending.pop()
        if isinstance(item, int | float | str | type) or id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, dict | list | tuple) or type(item).__module__.startswith("anyclust"):
            pending += gc.get_referents(item)
        elif hasattr(type(item), "shape") and not is_mapped(item):
            total += math.prod(item.shape) * getattr(item, "itemsize", 8)
    return total
