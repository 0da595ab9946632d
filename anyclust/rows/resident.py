"""Rows that are all in the memory of one device."""

from collections.abc import Callable
from dataclasses import replace

from anyclust.core.arrays import Array, HostArray, result_dtype
from anyclust.core.block import Block, Memo
from anyclust.core.config import settings
from anyclust.rows.protocol import S

_BASE_BUDGET = 48 << 20


def memo_budget(block: Block, share: float = 1.0) -> int:
    """Return the bytes for the memo of a block that is this `share` of the data."""
    memory = settings().memory
    return int(memory * share) if memory else int(_BASE_BUDGET * share) + block.nbytes // 5


class ResidentRows:
    """The whole array is one block, of any format: primitives tile it themselves."""

    passes_are_dear = False

    def __init__(self, block: Block, dtype: str | None = None) -> None:
        self._block = replace(block, memo=Memo(memo_budget(block)))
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
