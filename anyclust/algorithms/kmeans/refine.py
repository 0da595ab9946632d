"""Leaving a local minimum: add centres where the error is high, then merge away the least useful.

The idea is that of Fritzke's breathing k-means (2020). Here the new centres are chosen as greedy k-means++ would.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from anyclust.algorithms.iterate import unobserved
from anyclust.algorithms.kmeans.lloyd import Clustering, Lloyd, Stopping
from anyclust.algorithms.kmeans.merging import has_merge_below, shrunk
from anyclust.algorithms.sampling import Chosen
from anyclust.algorithms.seeding import add_greedily
from anyclust.core.arrays import Array, to_host

_ITERATIONS_PER_MAX_ITER = 2  # for all trials; the last run may take `max_iter` more
_GROWN_ITERATIONS, _TRIAL_ITERATIONS = 6, 30
# These are shares of one cluster's part of the inertia, reckoned for at least ten clusters.
_GROWN_GAIN, _TRIAL_GAIN, _WORTHWHILE_GAIN = 0.04, 0.02, 0.02
_FINAL_GAIN = 1e-4  # of the whole inertia
_HORIZON = 20  # a trial is given up if this many more iterations at its present rate would not make it win
_FEW_ROWS = 10_000
_APART = 8  # Equal parts of a line reach 6, and those of any wider shape less.


class Search(NamedTuple):
    """Where a search stands between two trials."""

    best: Clustering
    must_finish: bool  # whether `best` is a trial whose run was cut short
    extra: int
    misses_left: int
    iterations_left: int
    draws: Mapping[str, Any]  # the generator's state


class Refiner:
    """One search. `observe` sees every iteration, and ends the search by returning True."""

    search: Search  # from which `resume` would reach the same end; `observe` may read it

    def __init__(
        self,
        lloyd: Lloyd,
        max_iter: int,
        rng: np.random.Generator,
        observe: Callable[[int, Clustering], bool] = unobserved,
    ) -> None:
        self._lloyd, self._max_iter, self._rng, self._observe = lloyd, max_iter, rng, observe
        self._iterations_left = _ITERATIONS_PER_MAX_ITER * max_iter
        self._is_stopped = False

    def refine(self, state: Clustering, stopping: Stopping) -> Clustering:
        """Return `state`, or the end of a Lloyd run with less inertia."""
        if state.k == 1 or state.has_empty:
            return state
        extra = max(state.k // 5, 4)
        # Trials on few rows cost next to nothing, and one that nearly doubles the centres misses little.
        misses = 3 if self._lloyd.rows.n < _FEW_ROWS else 1 if state.k <= extra + 1 else 2
        search = Search(state, False, extra, misses, self._iterations_left, self._rng.bit_generator.state)
        return self.resume(search, stopping)

    def resume(self, search: Search, stopping: Stopping) -> Clustering:
        self._rng.bit_generator.state, self._iterations_left = search.draws, search.iterations_left
        while search.misses_left and self._iterations_left > 1 and self._may_gain(search.best):
            self.search = search
            search = self._after(search, self._trial(search.best, search.extra))
        return self._finished(search, stopping) if search.must_finish and not self._is_stopped else search.best

    def _may_gain(self, state: Clustering) -> bool:
        """Splitting a cluster gains at most its scatter, which is no use if every merge costs several times that."""
        if state.squares <= 0:
            return False
        means, weights, scatter = map(to_host, (self._lloyd.means(state), state.sums.weights, state.sums.scatter))
        return has_merge_below(means, weights, _APART * scatter.max())

    def _after(self, search: Search, trial: Clustering) -> Search:
        best, gain = search.best, 1 - trial.squares / search.best.squares
        if gain > 1e-9 and trial.k == best.k and not trial.has_empty:
            search = search._replace(best=trial, must_finish=True)
        if search.best is not trial or gain < _WORTHWHILE_GAIN / max(best.k, 10):
            search = search._replace(misses_left=search.misses_left - 1, extra=max(search.extra // 2, 4))
        return search._replace(iterations_left=self._iterations_left, draws=self._rng.bit_generator.state)

    def _finished(self, search: Search, stopping: Stopping) -> Clustering:
        """The winning trial's run goes on to its end."""
        best = search.best

        def observe(iteration: int, state: Clustering) -> bool:
            reached = state._replace(history=best.history + state.history)
            self.search = search._replace(best=reached, must_finish=not state.is_done, misses_left=0)
            return self._observe(iteration, state)

        final = self._lloyd.run(best, stopping._replace(gain=_FINAL_GAIN), self._max_iter - len(best.history), observe)
        return final._replace(history=best.history + final.history)

    def _trial(self, best: Clustering, extra: int) -> Clustering:
        lloyd, part = self._lloyd, 1 / max(best.k, 10)

        def is_decided(iteration: int, state: Clustering) -> bool:
            lag = state.squares - best.squares
            least_fall = lag / _HORIZON if lag > 0 else _TRIAL_GAIN * part * state.squares
            return self._spend(iteration, state) or state.fall < max(least_fall, 1e-5 * state.squares)

        centres = self._grown_and_merged(best, extra, Stopping(math.inf, _GROWN_GAIN * part))
        if self._is_stopped:
            return best
        limit = min(_TRIAL_ITERATIONS, self._max_iter, self._iterations_left)
        return lloyd.run(lloyd.start(centres), Stopping(0.0), limit, is_decided)

    def _grown_and_merged(self, best: Clustering, extra: int, stopping: Stopping) -> Array:
        lloyd, limit = self._lloyd, min(_GROWN_ITERATIONS, self._iterations_left // 2)
        lloyd.rows.forget()
        grown = lloyd.run(
            lloyd.start(add_greedily(lloyd.rows, Chosen(best.centres), best.k + extra, self._rng, per_new=1).points),
            stopping,
            limit,
            self._spend,
        )
        lloyd.rows.forget()
        return self._shrunk(grown, best)

    def _shrunk(self, grown: Clustering, best: Clustering) -> Array:
        """Return as many centres as `best` has, made from those of `grown`."""
        return shrunk(self._lloyd, grown, best.k)

    def _spend(self, iteration: int, state: Clustering) -> bool:
        self._is_stopped = self._observe(iteration, state)
        self._iterations_left = 0 if self._is_stopped else self._iterations_left - 1
        return self._is_stopped
