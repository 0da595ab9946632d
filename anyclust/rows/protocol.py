"""All that an algorithm may know about where its rows are."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from anyclust.core.arrays import Array, HostArray, Space
from anyclust.core.block import Block
from anyclust.core.statistics import Statistic

S = TypeVar("S", bound=Statistic)


class Rows(Protocol):
    d: int
    dtype: str  # of results
    space: Space  # where models and statistics live; it has float64
    is_weighted: bool
    passes_are_dear: bool

    @property
    def n(self) -> int:
        """Counting may take a pass, so a function that only maps should not ask."""

    def reduce(self, measure: Callable[[Block], S]) -> S:
        """Merge `measure` of every block, in block order."""

    def map(self, measure: Callable[[Block], tuple[Array, ...]]) -> tuple[Array, ...]:
        """Join the blocks' results, each of which has one entry per row. They may be lazy, or on the host."""

    def take(self, indices: HostArray) -> Block:
        """Return a few rows."""

    def whole(self, method: str) -> Block:
        """Return all rows as one block, or raise an error which says that `method` needs them in memory."""

    def view(self, change: Callable[[Block], Block]) -> "Rows":
        """Return the rows with each block changed. Both keep their own memos.

        `change` may be put off, and be made to any selection of the rows, so it must treat each row alone.
        """

    def forget(self) -> None:
        """Clear every block's memo."""
