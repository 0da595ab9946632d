"""The kernel matrix of one two-class problem, which is too large to hold. Arguments and results are on the host."""

from typing import Protocol

import numpy as np

from anyclust.algorithms.svm.framing import WIDE
from anyclust.core.arrays import HOST, HostArray, to_host
from anyclust.core.block import Block, Memo
from anyclust.core.similarity import LINEAR, Similarity
from anyclust.primitives.gram import combine, expand, gram


class Matrix(Protocol):
    is_held: bool  # whether no value is ever computed twice

    def square(self, chosen: HostArray) -> HostArray:
        """Return the chosen rows and columns, in float64."""

    def times(self, moved: HostArray, changes: HostArray) -> HostArray:
        """Return the sum of the `moved` rows, each times its change."""


def matrix_of(block: Block, members: HostArray, kernel: Similarity | None, budget: int, least_rows: int) -> Matrix:
    """Return the matrix of some rows, listed in order. With no `kernel`, `block` is the matrix of all rows."""
    if kernel is None:
        return Given(block, members)
    rows = Block(
        block.values if len(members) == block.n else block.space.take(block.values, members), memo=Memo(budget)
    )
    capacity = budget // (np.dtype(kernel.real).itemsize * rows.n)
    # A linear kernel sums its points first, which is cheaper than fetching rows again and again.
    if block.d >= WIDE and capacity >= (rows.n if kernel.form == LINEAR else min(2 * least_rows, rows.n)):
        return Cached(rows, kernel, min(capacity, rows.n))
    return Computed(rows, kernel)


class Given:
    is_held = True

    def __init__(self, block: Block, members: HostArray) -> None:
        self._block, self._members = block, members

    def square(self, chosen: HostArray) -> HostArray:
        rows = self._block.space.put(self._members[chosen])
        return np.ascontiguousarray(HOST.put(self._block.values[rows[:, None], rows[None, :]], "float64"))

    def times(self, moved: HostArray, changes: HostArray) -> HostArray:
        return to_host(combine(self._block, self._members[moved], self._block.space.wide.put(changes)))[self._members]


class Computed:
    """For few columns, computing a value costs less than reading it from memory."""

    is_held = False

    def __init__(self, rows: Block, kernel: Similarity) -> None:
        self._rows, self._kernel = rows, kernel

    def square(self, chosen: HostArray) -> HostArray:
        part = self._rows.take(chosen)
        return np.asarray(to_host(gram(part, self._kernel.framed(part.values), self._kernel)), np.float64)

    def times(self, moved: HostArray, changes: HostArray) -> HostArray:
        wide, kernel = self._rows.space.wide, self._kernel
        points, factors = kernel.framed(self._rows.space.take(self._rows.values, moved)), wide.put(changes[None, :])
        if kernel.form == LINEAR:
            normal = wide.xp.sum(factors.T * points.values, axis=0, keepdims=True)
            points, factors = points._replace(values=normal, squares=points.squares[:1]), wide.full((1, 1), 1.0)
        return to_host(expand(self._rows, points, kernel, factors, np.array([0, factors.shape[1]]))[0, 0, :])


class Cached(Computed):
    """Keeps the latest rows on the device, in a ring."""

    def __init__(self, rows: Block, kernel: Similarity, capacity: int) -> None:
        super().__init__(rows, kernel)
        wide, self.is_held = rows.space.wide, capacity == rows.n
        self._table = Block(wide.xp.empty((capacity, rows.n), dtype=getattr(wide.xp, kernel.real), device=wide.device))
        self._slots, self._head = np.full(rows.n, -1), 0

    def square(self, chosen: HostArray) -> HostArray:
        if not self.is_held:
            self._make_room(len(chosen))
        missing = chosen[self._slots[chosen] < 0]
        if len(missing):
            points = self._kernel.framed(self._rows.space.take(self._rows.values, missing))
            start, self._head = self._head, self._head + len(missing)
            self._table.values[start : self._head, :] = gram(self._rows, points, self._kernel)
            self._slots[missing] = np.arange(start, self._head)
        space, places = self._table.space, self._slots[chosen, None] * self._rows.n + chosen
        cells = space.xp.take(space.xp.reshape(self._table.values, (-1,)), space.put(places.ravel()))
        return np.asarray(to_host(cells), np.float64).reshape(places.shape)

    def _make_room(self, count: int) -> None:
        if self._head + count > self._table.n:
            self._head = 0
        self._slots[(self._slots >= self._head) & (self._slots < self._head + count)] = -1

    def times(self, moved: HostArray, changes: HostArray) -> HostArray:
        if self._slots[moved].min() < 0:
            return super().times(moved, changes)
        return to_host(combine(self._table, self._slots[moved], self._table.space.put(changes)))
