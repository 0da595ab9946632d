"""Rows in groups that are given, as `block.targets`, and not found."""

from typing import NamedTuple, Protocol

from anyclust.core.arrays import Array
from anyclust.core.block import Block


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


class Groups(Protocol):
    def group_sums(self, block: Block, points: Array) -> GroupSums:
        """Sum the rows by target, each of which must index `points`. A row that is not finite spoils `scatter`."""
