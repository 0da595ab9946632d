"""Rows in groups that are given, as `block.targets`, and not found."""

from typing import Protocol

from anyclust.core.arrays import Array
from anyclust.core.block import Block
from anyclust.core.statistics import GroupSums


class Groups(Protocol):
    def group_sums(self, block: Block, points: Array) -> GroupSums:
        """Sum the rows by target, each of which must index `points`. A row that is not finite spoils `scatter`."""
