"""Rows that are all in the memory of one device."""

from collections.abc import Callable
from dataclasses import replace

from anyclust.core.arrays import Array, HostArray, result_dtype
from anyclust.core.block import Block, Memo
from anyclust.core.config import settings
from anyclust.rows.protocol import S

_BASE_BUDGET = 48 << 20


class ResidentRows:
    """The whole array is one block: primitives tile it themselves."""

    passes_are_dear = False

    def __init__(self, block: Block, dtype: str | None = None) -> None:
        # A fifth of the input, whose items are counted as one byte if their size is not known.
        share = block.n * block.d * getattr(block.values, "itemsize", 1) // 5
        self._block = replace(block, memo=Memo(settings().memory or _BASE_BUDGET + share))
        self.n, self.d = block.n, block.d
        self.dtype = dtype or result_dtype(block.values)
        self.space = block.space.wide
        self.is_weighted = block.weights is not None

    def reduce(self, measure: Callable[[Block], S]) -> S:
        return measure(self._block)

    def map(self, measure: Callable[[Block], tuple[Array, ...]]) -> tuple[Array, ...]:
        return measure(self._block)

    def take(self, indices: HostArray) -> Block:
        return self._block.take(indices)

    def whole(self, method: str) -> Block:
        return self._block

    def view(self, change: Callable[[Block], Block]) -> "ResidentRows":
        return ResidentRows(change(self._block), self.dtype)

    def forget(self) -> None:
        self._block.memo.clear()
