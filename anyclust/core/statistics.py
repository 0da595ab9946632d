"""What a pass returns for one block, and how the results of two blocks merge."""

from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from anyclust.core.arrays import Array, HostArray

T = TypeVar("T")


class Statistic(Protocol):
    def merge(self, later: Self) -> Self: ...


@dataclass(frozen=True)
class Total:
    amount: Array

    def merge(self, later: "Total") -> "Total":
        return Total(self.amount + later.amount)


@dataclass(frozen=True)
class Listing(Generic[T]):
    """A few items per block, in block order."""

    items: list[T]

    def merge(self, later: "Listing[T]") -> "Listing[T]":
        return Listing(self.items + later.items)


@dataclass(slots=True)
class ClusterSums:
    """Weighted float64 sums over each centre's rows, taken about that centre."""

    weights: Array  # (k,) sum of w; exactly 0 for a centre with no weight
    offsets: Array  # (k, d) sum of w (x - c)
    scatter: Array  # (k,) sum of w |x - c|^2

    @staticmethod
    def from_table(table: Array) -> "ClusterSums":
        """Split rows of offsets, scatter and weight."""
        return ClusterSums(table[:, -1], table[:, :-2], table[:, -2])

    def merge(self, later: "ClusterSums") -> "ClusterSums":
        return ClusterSums(self.weights + later.weights, self.offsets + later.offsets, self.scatter + later.scatter)


class GroupSums(NamedTuple):
    """Weighted float64 sums over each group's rows, taken about that group's point."""

    weights: Array  # (k,) sum of w
    offsets: Array  # (k, d) sum of w (x - c)
    scatter: Array  # (k,) sum of w |x - c|^2
    lengths: Array  # (k,) sum of w |x - c|

    @staticmethod
    def from_table(table: Array, width: int) -> "GroupSums":
        """Split rows that start with the offsets, and end with the other three."""
        return GroupSums(table[:, -3], table[:, :width], table[:, -2], table[:, -1])

    def merge(self, later: "GroupSums") -> "GroupSums":
        return GroupSums(*(one + two for one, two in zip(self, later, strict=True)))


@dataclass(frozen=True)
class TopRows:
    """The `limit` rows of highest score, best first, on the host. Earlier rows win ties."""

    limit: int
    scores: HostArray
    indices: HostArray

    def merge(self, later: "TopRows") -> "TopRows":
        scores = np.concatenate([self.scores, later.scores])
        best = np.argsort(-scores, stable=True)[: self.limit]
        return TopRows(self.limit, scores[best], np.concatenate([self.indices, later.indices])[best])
