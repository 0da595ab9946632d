"""Rows of numbers and categories, and what a pass over them returns."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from anyclust.core.arrays import Array, HostArray, space_of
from anyclust.core.block import Block, Memo
from anyclust.core.statistics import ClusterSums


@dataclass(frozen=True, eq=False)
class Blend:
    """How p columns of numbers and q of categories make one distance.

    It is the sum of ((x - c) * factor)^2 over the numbers that a row has, plus `gamma` for each
    category that differs. A point lists its numbers first, then its codes.
    """

    sizes: HostArray  # (q,) the categories in each column; the code `size` is one that no point has
    factors: HostArray  # (p,)
    fills: HostArray  # (p,) what stands for a missing number when a row becomes a point
    gamma: float = 1.0

    @cached_property
    def starts(self) -> HostArray:
        """Where each column's categories start in a list of them all, and then its length."""
        return np.concatenate([[0], np.cumsum(self.sizes)]).astype(np.int64)

    @cached_property
    def code_dtype(self) -> str:
        most = self.sizes.max(initial=0)
        return "uint8" if most < 2**8 else "uint16" if most < 2**16 else "int32"

    def rows_at(self, points: Array) -> "MixedBlock":
        p = len(self.factors)
        return MixedBlock(space_of(points).put(points[:, p:], self.code_dtype), numbers=points[:, :p], blend=self)


@dataclass(eq=False)
class MixedBlock(Block):
    """`values` holds the codes alone, in the blend's type, and `d` counts the numbers too."""

    family: ClassVar[str] = "prototypes"

    numbers: Array = field(kw_only=True)  # (n, p) float64; NaN where missing
    blend: Blend = field(kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.d += self.numbers.shape[1]

    def part(self, rows: slice) -> "MixedBlock":
        return self._beside(super().part(rows), self.numbers[rows, :])

    def take(self, indices: Array) -> "MixedBlock":
        return self._beside(super().take(indices), self.space.take(self.numbers, indices))

    def _beside(self, codes: Block, numbers: Array) -> "MixedBlock":
        return replace(
            self, values=codes.values, weights=codes.weights, first=codes.first, numbers=numbers, memo=Memo()
        )

    @property
    def nbytes(self) -> int:
        numbers: int = self.numbers.shape[1]
        return self.n * (8 * numbers + (self.d - numbers) * np.dtype(self.blend.code_dtype).itemsize)

    def exact(self) -> Array:
        xp = self.space.xp
        numbers = xp.where(xp.isnan(self.numbers), self.space.put(self.blend.fills), self.numbers)
        return xp.concat([numbers, self.space.put(self.values, "float64")], axis=1)


class Tally(NamedTuple):
    """The weight of each category in each cluster, on the host. Only those that occur are listed.

    A table of all of them would take k times the rows for a column of identifiers.
    """

    keys: HostArray  # cluster * starts[-1] + starts[column] + code; ascending
    weights: HostArray  # above 0

    @staticmethod
    def of(keys: HostArray, weights: HostArray | None) -> "Tally":
        """Add up the weights of equal keys. Without weights, each counts 1."""
        if weights is None:
            found, counts = np.unique(keys, return_counts=True)
            return Tally(found, counts.astype(np.float64))
        order = np.argsort(keys, stable=True)  # which is quick on sorted runs
        keys = keys[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        totals = np.add.reduceat(weights[order], firsts)
        return Tally(keys[firsts][totals > 0], totals[totals > 0])

    @staticmethod
    def joined(tallies: "list[Tally]") -> "Tally":
        return tallies[0] if len(tallies) == 1 else Tally.of(*map(np.concatenate, zip(*tallies, strict=True)))


@dataclass(slots=True)
class PrototypeSums(ClusterSums):
    """`offsets` covers the numbers alone, leaving out those that are missing. `scatter` sums the distances."""

    present: Array  # (k, p) sum of w over the rows that have each number
    utility: Array  # (k,) sum of w times how much farther the second nearest point is; not finite if k = 1
    tally: Tally

    @staticmethod
    def unpack(table: Array, tally: Tally) -> "PrototypeSums":
        """Split rows of weight, scatter, utility, offsets and present."""
        middle = 3 + (table.shape[1] - 3) // 2
        return PrototypeSums(table[:, 0], table[:, 3:middle], table[:, 1], table[:, middle:], table[:, 2], tally)

    def merge(self, later: "PrototypeSums") -> "PrototypeSums":  # type: ignore[override]
        sums = ClusterSums.merge(self, later)
        present, utility = self.present + later.present, self.utility + later.utility
        tally = Tally.joined([self.tally, later.tally])
        return PrototypeSums(sums.weights, sums.offsets, sums.scatter, present, utility, tally)
