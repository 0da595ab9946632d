"""What the sources share whose rows come a block at a time."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self

import numpy as np

from anyclust.core.arrays import HostArray, Space
from anyclust.core.block import Block, Memo
from anyclust.core.statistics import Total
from anyclust.rows.protocol import S

Changes = tuple[Callable[[Block], Block], ...]


class BlockedRows(ABC):
    """A view is a copy with one more change, which is made to each block as it is read."""

    d: int
    space: Space
    is_weighted: bool
    _changes: Changes = ()

    @abstractmethod
    def reduce(self, measure: Callable[[Block], S]) -> S: ...

    @abstractmethod
    def _fetch(self, indices: HostArray) -> Block:
        """Return the rows, unchanged, at ascending and distinct indices."""

    def _specimen(self) -> Block:
        """Return one row, which shows what a change or a measure makes of any."""
        return self.take(np.zeros(1, np.int64))

    def take(self, indices: HostArray) -> Block:
        distinct, places = np.unique(indices, return_inverse=True)
        taken = self._fetch(distinct).take(places)
        try:
            return changed(taken, self._changes)
        except ValueError:
            self.reduce(lambda _: Total(0))  # A pass meets the same bad row, and can say where it is.
            raise

    def view(self, change: Callable[[Block], Block]) -> Self:
        view = copy.copy(self)
        view._changes = (*self._changes, change)
        specimen = view._specimen()
        view.d, view.is_weighted = specimen.d, specimen.weights is not None
        return view


def changed(block: Block, changes: Changes, budget: int = 0) -> Block:
    for change in changes:
        block = change(block)
    block.memo = Memo(budget)
    return block


def moved(block: Block, space: Space) -> Block:
    weights, targets = (None if column is None else space.wide.put(column) for column in (block.weights, block.targets))
    return Block(space.put(block.values), weights, first=block.first, targets=targets)


def not_whole_error(method: str, where: str, mend: str) -> TypeError:
    return TypeError(f"{method} needs all rows in memory at once, but X {where}. If it fits, {mend}; or pass a sample.")
