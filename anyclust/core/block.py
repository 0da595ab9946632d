"""The unit of data that a primitive works on."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from anyclust.core.arrays import Array, Space, space_of, to_host

T = TypeVar("T")


class Memo:
    """State that outlives one pass over a block, at most one object of each class.

    The row source may clear it between any two passes, which must cost only time.
    `budget` is the bytes that it may hold beyond a few numbers per row.

    A block that is passed over only once has `spares`: a memo that it shares with later such blocks,
    in which a backend may keep buffers, but nothing that it has learnt about the rows.
    """

    def __init__(self, budget: int = 0, spares: "Memo | None" = None) -> None:
        self.budget, self.spares = budget, spares
        self._kept: dict[type, Any] = {}

    def get(self, kind: type[T]) -> T | None:
        return self._kept.get(kind)

    def keep(self, state: T) -> T:
        self._kept[type(state)] = state
        return state

    def clear(self) -> None:
        self._kept.clear()


@dataclass(eq=False, slots=True)
class Block:
    """Consecutive rows of the data. Row i stands for `values[i] * scales[i]`, in float64."""

    # The module of each backend that measures rows of this format against centres.
    family: ClassVar[str] = "centres"

    values: Array  # (n, d), of any real type and layout
    weights: Array | None = None  # (n,) float64, in space.wide
    scales: Array | None = None  # (n,) float64, in space.wide
    first: int = 0  # the index of row 0 in the whole data
    memo: Memo = field(default_factory=Memo)
    targets: Array | None = None  # (n,) integer codes of clusters or classes, in space.wide
    space: Space = field(init=False)
    n: int = field(init=False)
    d: int = field(init=False)

    def __post_init__(self) -> None:
        self.space = space_of(self.values)
        self.n, self.d = self.values.shape

    def part(self, rows: slice) -> "Block":
        """Return a view of some of the rows."""
        weights, scales, targets = (None if column is None else column[rows] for column in self._columns)
        return Block(self.values[rows, :], weights, scales, self.first + rows.start, targets=targets)

    def take(self, indices: Array) -> "Block":
        wide = self.space.wide
        weights, scales, targets = (None if column is None else wide.take(column, indices) for column in self._columns)
        return Block(self.space.take(self.values, indices), weights, scales, targets=targets)

    @property
    def is_dense(self) -> bool:
        """Whether `values` is a plain array of all columns, and not sparse or part of a mixed table."""
        return self.family == Block.family

    @property
    def nbytes(self) -> int:
        """Of the values, whose items are counted as one byte if their size is not known."""
        return self.n * self.d * getattr(self.values, "itemsize", 1)

    @property
    def _columns(self) -> tuple[Array | None, ...]:
        return self.weights, self.scales, self.targets

    def exact(self) -> Array:
        """Return the rows in float64. That may be a copy, so call it on a part."""
        rows = self.space.wide.put(self.values, "float64")
        return rows if self.scales is None else rows * self.scales[:, None]

    def first_non_finite(self) -> tuple[float, int, int] | None:
        """Return such a value, with its row and column. That may copy the rows, so call it on a part."""
        wide = self.space.wide
        values = wide.put(self.values, "float64")
        if to_host(wide.xp.all(wide.xp.isfinite(values))):
            return None
        row, column = np.argwhere(~np.isfinite(to_host(values)))[0]
        return to_host(values)[row, column], row, column

    def weighted(self, amounts: Array) -> Array:
        """Multiply one amount per row by that row's weight."""
        return amounts if self.weights is None else amounts * self.weights


class LastLabels(NamedTuple):
    """The memo of a Lloyd pass, which spares the pass that would label the same points again."""

    points: Array
    labels: Array

    @staticmethod
    def recall(block: Block, points: Array) -> Array | None:
        last = block.memo.get(LastLabels)
        return last.labels if last is not None and last.points is points else None
