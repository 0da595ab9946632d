"""Lloyd's iteration: move each centre to the mean of its rows, then sum the rows afresh."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from anyclust import primitives
from anyclust.algorithms.faults import explain_non_finite
from anyclust.algorithms.geometry import Euclidean
from anyclust.algorithms.iterate import iterate, unobserved
from anyclust.algorithms.sampling import farthest_rows
from anyclust.core.arrays import Array, squared_lengths, to_host
from anyclust.core.statistics import ClusterSums
from anyclust.rows import Rows

# A squared step below this share of the mean squared radius is the rounding error of the sums.
_ROUNDING = 1e-24


class Clustering(NamedTuple):
    """Centres, with the sums of the rows nearest to them."""

    centres: Array
    sums: ClusterSums
    squares: float  # the weighted sum of squared distances
    has_empty: bool
    is_done: bool = False
    history: tuple[float, ...] = ()  # `squares` after each iteration of the run that led here
    fall: float = math.inf  # of `squares`, in the last of them

    @property
    def k(self) -> int:
        return int(self.centres.shape[0])


class Stopping(NamedTuple):
    """A run ends at a fixed point, or when both of its tolerances are met."""

    shift: float  # on the summed squares of the centres' steps
    gain: float = math.inf  # on the fall in inertia, as a share of it


@dataclass(frozen=True)
class Lloyd:
    """The loop. Another kind of centre overrides `means`, `squared_steps` and `_relocate`."""

    rows: Rows
    geometry: Euclidean = field(default_factory=Euclidean)
    drops_empty: bool = False

    def start(self, centres: Array) -> Clustering:
        self.rows.forget()
        return self.evaluate(centres)

    def evaluate(self, centres: Array) -> Clustering:
        return self._pass(centres)[0]

    def run(
        self,
        state: Clustering,
        stopping: Stopping,
        max_iter: int,
        observe: Callable[[int, Clustering], bool] = unobserved,
    ) -> Clustering:
        return iterate(lambda current: self._step(current, stopping), state._replace(history=()), max_iter, observe)

    def means(self, state: Clustering) -> Array:
        """Return each cluster's mean; its centre if it is empty."""
        weights = state.sums.weights
        if state.has_empty:
            weights = self.rows.space.xp.where(weights > 0, weights, math.inf)
        means = state.sums.offsets / weights[:, None]
        means += state.centres
        return means

    def squared_steps(self, centres: Array, previous: Array) -> Array:
        return squared_lengths(centres - previous)

    def variance(self, state: Clustering) -> float:
        """Return the rows' variance, averaged over columns. The sums hold it, so it takes no pass."""
        xp, sums = self.rows.space.xp, state.sums
        weight = xp.sum(sums.weights)
        shares = sums.weights / weight
        gaps = self.means(state)
        moves = gaps - state.centres
        within = xp.sum(sums.scatter) / weight - xp.sum(shares * squared_lengths(moves))
        gaps -= xp.sum(shares[:, None] * gaps, axis=0)
        (total,) = self.rows.space.read(within + xp.sum(shares * squared_lengths(gaps)))
        return total / self.rows.d if math.isfinite(total) else 0.0

    def without_empty(self, state: Clustering) -> Clustering:
        space, sums = self.rows.space, state.sums
        kept = np.flatnonzero(to_host(sums.weights) > 0)
        centres, *parts = (space.take(a, kept) for a in (state.centres, sums.weights, sums.offsets, sums.scatter))
        return state._replace(centres=centres, sums=ClusterSums(*parts), has_empty=False)

    def _pass(self, centres: Array, *extra: Array) -> tuple[Clustering, list[float]]:
        """Sum the rows, and read all that the host needs, with `extra`, in one transfer."""
        space = self.rows.space
        sums = self.rows.reduce(lambda block: primitives.lloyd(block, centres))
        squares, least, *rest = space.read(space.xp.sum(sums.scatter), space.xp.min(sums.weights), *extra)
        if not math.isfinite(squares):
            raise explain_non_finite(self.rows)
        return Clustering(centres, sums, squares, least == 0), rest

    def _step(self, state: Clustering, stopping: Stopping) -> Clustering:
        xp = self.rows.space.xp
        if state.has_empty and self.drops_empty:
            state = self.without_empty(state)
        relocated = self._relocate(state) if state.has_empty else None
        centres = self.geometry.centres(self.means(state) if relocated is None else relocated, state.centres)
        steps = self.squared_steps(centres, state.centres)
        new, (shift,) = self._pass(centres, xp.sum(steps))
        fall = state.squares - new.squares
        is_close = shift <= stopping.shift and fall <= stopping.gain * (new.squares + 1e-300)
        if not is_close and (fall <= 1e-11 * new.squares or shift <= self.geometry.least_step * state.k):
            is_close = self._is_rounding(state, steps)
        # An empty cluster keeps the run going, unless no row was left to fill it.
        is_done = is_close and relocated is None and (state.has_empty or not new.has_empty)
        return Clustering(centres, new.sums, new.squares, new.has_empty, is_done, (*state.history, new.squares), fall)

    def _is_rounding(self, state: Clustering, steps: Array) -> bool:
        """Whether every centre's squared step is within the rounding of its sums: no label has changed."""
        excess = (steps - self.geometry.least_step) * state.sums.weights - _ROUNDING * state.sums.scatter
        return self.rows.space.read(self.rows.space.xp.max(excess))[0] <= 0

    def _relocate(self, state: Clustering) -> Array | None:
        """Give empty clusters the rows that are farthest from their centres, and return all the means."""
        rows, space = self.rows, self.rows.space
        weights, offsets, centres = (to_host(a).copy() for a in (state.sums.weights, state.sums.offsets, state.centres))
        empty = np.flatnonzero(weights == 0)
        rounding = self.geometry.least_step
        indices = farthest_rows(
            rows, lambda block: primitives.nearest(block, state.centres)[1][:, 0] - rounding, len(empty)
        )
        if not indices.size:
            return None
        taken = rows.take(indices)
        points, donors = to_host(taken.exact()), to_host(primitives.labels(taken, state.centres))
        given, before = to_host(taken.weighted(space.full(taken.n, 1.0))), weights.copy()
        np.subtract.at(offsets, donors, given[:, None] * (points - centres[donors]))
        np.subtract.at(weights, donors, given)
        # A donor with next to nothing left has no mean that the sums can tell, so it stays where it is.
        means = centres + offsets / np.where(weights > 1e-9 * before, weights, np.inf)[:, None]
        means[empty[: len(points)]] = points
        return space.put(means)
