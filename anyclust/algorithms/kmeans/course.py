"""The course of a k-means fit: for each start, Lloyd's run and then refinement. It can be taken up at any point."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from anyclust.algorithms.checkpoints import Checkpoint, checked_checkpoint, generator_at, identity_of
from anyclust.algorithms.iterate import Monitor, best_of
from anyclust.algorithms.kmeans.lloyd import Clustering, Lloyd, Stopping
from anyclust.algorithms.kmeans.options import KMeansOptions
from anyclust.algorithms.kmeans.refine import Refiner, Search
from anyclust.core.arrays import Array, Space, to_host
from anyclust.core.devices import deliver
from anyclust.core.memory import require_memory
from anyclust.rows import Rows


@dataclass(frozen=True)
class KMeansProgress:
    """What the callback of k-means is told after each iteration.

    Attributes
    ----------
    start : int
        Which of the `n_init` starts is running, from 0.
    phase : str
        ``"lloyd"``, or ``"refine"`` for a trial, which may have extra centres and may be rejected;
        or ``"minibatch"``.
    iteration : int
        Counts from 1 in each run of iterations.
    inertia : float
        Of all rows, at `centres`. For mini-batches, a smoothed mean per row.
    centres : array of shape (k, n_features)
        A copy, in the input's array library.
    state : dict
        Plain values and NumPy arrays. Save it, and pass it to `fit` as `resume` to go on from here.
    """

    start: int
    phase: str
    iteration: int
    inertia: float
    centres: Array
    state: Checkpoint = field(repr=False)


def check_room_for_centres(rows: Rows, count: int) -> None:
    """Centres are dense, however sparse the rows. An iteration holds the old ones, the new, and the sums of each."""
    what = f"Fitting {count:,} dense centres of {rows.d:,} columns"
    require_memory(rows.space, 4 * count * rows.d, "float64", what=what, mend="Use fewer clusters or columns.")


@dataclass
class Course:
    lloyd: Lloyd
    options: KMeansOptions
    rng: np.random.Generator
    monitor: Monitor
    home: Space

    def best(self, start: Callable[[np.random.Generator], Array], resume: object) -> Clustering:
        check_room_for_centres(self.lloyd.rows, self.options.n_clusters)
        saved = None if resume is None else checked_checkpoint(resume, self._identity())
        if saved is not None:
            self.rng, self.monitor.start = generator_at(saved["draws"]), saved["start"]
            self.monitor.best = None if saved["best"] is None else self._restored(saved["best"])

        def run() -> Clustering:
            is_saved = saved is not None and saved["start"] == self.monitor.start
            return self._resume(saved) if saved and is_saved else self.run(start(self.rng))

        return best_of(self.options.starts, run, lambda state: state.squares, self.monitor)

    def run(self, centres: Array) -> Clustering:
        state, tol = self.lloyd.start(centres), self.options.tol
        return self._descend(state, Stopping(tol * self.lloyd.variance(state) if tol else 0.0))

    def _resume(self, saved: Checkpoint) -> Clustering:
        state, stopping = self._restored(saved["run"]), Stopping(saved["shift"])
        if saved["search"] is None:
            return self._descend(state, stopping)
        return self._refiner(0, stopping).resume(Search(state, *saved["search"]), stopping)

    def _descend(self, state: Clustering, stopping: Stopping) -> Clustering:
        earlier = state.history

        def observe(iteration: int, current: Clustering) -> bool:
            def save() -> Checkpoint:
                return self._checkpoint(current._replace(history=earlier + current.history), stopping)

            return self._report("lloyd", len(earlier) + iteration, current, save)

        if not state.is_done:
            state = self.lloyd.run(state, stopping, self.options.max_iter - len(earlier), observe)
            state = state._replace(history=earlier + state.history)
        seed = int(self.rng.integers(2**63))  # drawn either way, so that later starts do not depend on refinement
        if not self.options.refines or self.monitor.is_stopped:
            return state
        return self._refiner(seed, stopping).refine(state, stopping)

    def _refiner(self, seed: int, stopping: Stopping) -> Refiner:
        def save() -> Checkpoint:
            return self._checkpoint(refiner.search.best, stopping, list(refiner.search[1:]))

        def observe(iteration: int, current: Clustering) -> bool:
            return self._report("refine", iteration, current, save)

        refiner = Refiner(self.lloyd, self.options.max_iter, np.random.default_rng(seed), observe)
        return refiner

    def _report(self, phase: str, iteration: int, state: Clustering, save: Callable[[], Checkpoint]) -> bool:
        inertia = state.squares * self.lloyd.geometry.loss_per_square
        return self.monitor.report(
            KMeansProgress, phase, iteration, inertia, lambda: deliver(state.centres + 0.0, self.home), save
        )

    def _identity(self) -> dict[str, object]:
        return identity_of("KMeans", self.lloyd.rows, n_clusters=self.options.n_clusters, metric=self.options.metric)

    def _checkpoint(self, state: Clustering, stopping: Stopping, search: list[object] | None = None) -> Checkpoint:
        return {
            "fit": self._identity(),
            "start": self.monitor.start,
            "best": None if self.monitor.best is None else _saved(self.monitor.best),
            "draws": self.rng.bit_generator.state,
            "run": _saved(state),
            "shift": stopping.shift,
            "search": search,
        }

    def _restored(self, saved: Checkpoint) -> Clustering:
        """The sums are not saved, since one pass gives them back."""
        state = self.lloyd.start(self.lloyd.rows.space.put(saved["centres"].copy()))
        return state._replace(is_done=saved["is_done"], history=tuple(saved["history"]))


def _saved(state: Clustering) -> Checkpoint:
    return {"centres": to_host(state.centres).copy(), "is_done": state.is_done, "history": list(state.history)}
