"""Swapping medoids for other rows while that lowers the loss.

As in FasterPAM (Schubert and Rousseeuw, 2021), one look at a candidate prices its swap with every medoid,
and a good swap is made at once. Here candidates come a slab at a time, and the best in the slab is taken.
"""

import math
from collections.abc import Callable

import numpy as np

from anyclust.algorithms.medoids.columns import Columns
from anyclust.core.arrays import Array, HostArray, to_host
from anyclust.core.block import Block
from anyclust.core.memory import require_memory
from anyclust.primitives.medoids import swap_changes

ROUNDING = 1e-9  # a change below this share of the loss is none, and changes this close are tied


class Assignment:
    """Medoids, and each row's two nearest. It is kept on the host: a swap costs it a few steps per row."""

    def __init__(self, columns: Columns, medoids: HostArray) -> None:
        require_memory(columns.space, columns.n * len(medoids), "float64", what="The distances to the medoids")
        self._columns, self.medoids = columns, medoids.copy()
        self._distances = np.array(columns.at(medoids), order="C")
        self._owners = np.empty(columns.n, np.int32)
        self._first, self._second = np.empty((2, columns.n))
        self._rank(np.arange(columns.n))

    def best_swap(self, slab: Array, span: slice) -> tuple[int, int] | None:
        """Return the place of a medoid and the column of the slab to put there, if any swap gains."""
        owners, first, second = self._on_device
        block = Block(slab, self._columns.block.weights, targets=owners)
        changes = to_host(swap_changes(block, first, second, len(self.medoids)))
        least = np.where(self._columns.weights[span] > 0, changes.min(axis=0), 0)
        least[self.medoids[(self.medoids >= span.start) & (self.medoids < span.stop)] - span.start] = 0
        best, slack = least.min(), ROUNDING * self.loss
        if not best < -slack or self.loss <= 0:
            return None
        column = int(np.argmax(least <= best + slack / 2))
        return int(np.argmax(changes[:, column] <= best + slack / 2)), column

    def swap(self, place: int, row: int, distances: HostArray) -> None:
        touched = np.flatnonzero(np.minimum(self._distances[:, place], distances) <= self._second)
        self.medoids[place], self._distances[:, place] = row, distances
        self._rank(touched)

    def _rank(self, rows: HostArray) -> None:
        distances, places = self._distances[rows], np.arange(len(rows))
        self._owners[rows] = owners = distances.argmin(axis=1)
        self._first[rows] = distances[places, owners]
        distances[places, owners] = math.inf
        self._second[rows] = distances[places, distances.argmin(axis=1)]
        # Not a dot product: BLAS would wake its own threads, and they would spin beside the kernels'.
        self.loss = float((self._columns.weights * self._first).sum())
        self._on_device = [self._columns.space.put(array) for array in (self._owners, self._first, self._second)]


def improve(
    columns: Columns,
    medoids: HostArray,
    max_iter: int,
    rng: np.random.Generator,
    observe: Callable[[int, float], object],
) -> tuple[HostArray, int, bool]:
    """Return better medoids, the passes over the candidates that were begun, and whether no swap is left."""
    state, order, idle = Assignment(columns, medoids), rng.permutation(len(columns.spans)), 0
    for iteration in range(1, max_iter + 1):
        for span in (columns.spans[at] for at in order):
            slab = columns.slab(span)
            while swap := state.best_swap(slab, span):
                state.swap(swap[0], span.start + swap[1], to_host(slab[:, swap[1]]))
                idle = 0
            idle += 1
            observe(iteration, state.loss)
            if idle == len(order):
                return state.medoids, iteration, True
    return state.medoids, max_iter, False
