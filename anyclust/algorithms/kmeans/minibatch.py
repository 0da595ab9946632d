"""A mini-batch fit of k-means: a start from a sample, then batches drawn by weight until they stop helping."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from anyclust import primitives
from anyclust.algorithms.checkpoints import Checkpoint, checked_checkpoint, identity_of
from anyclust.algorithms.faults import check_underflow, explain_non_finite, placed_in
from anyclust.algorithms.geometry import Euclidean, geometry_of
from anyclust.algorithms.iterate import Monitor, best_of, iterate, monitored
from anyclust.algorithms.kmeans.batches import Batches
from anyclust.algorithms.kmeans.course import KMeansProgress, check_room_for_centres
from anyclust.algorithms.kmeans.lloyd import Clustering, Lloyd, Stopping
from anyclust.algorithms.kmeans.online import Online, Running, shift_between
from anyclust.algorithms.kmeans.options import MiniBatchOptions
from anyclust.algorithms.kmeans.refine import Refiner
from anyclust.algorithms.kmeans.starts import starting_centres
from anyclust.algorithms.sampling import weight_and_count
from anyclust.core.arrays import Array, Space, to_host
from anyclust.core.block import Block, LastLabels, Memo
from anyclust.core.checks import check_enough_rows, check_seed
from anyclust.core.devices import deliver
from anyclust.core.inputs import as_points, home_of
from anyclust.core.sparse import with_sparse_as_block
from anyclust.core.statistics import Total
from anyclust.rows import ResidentRows, Rows, open_rows

_SAMPLE_ITERATIONS, _TRIAL_ITERATIONS = 5, 2
# A sample of one row in this many costs little beside the pass that labels them all.
_ROWS_PER_SAMPLED, _MOST_SAMPLED = 32, 16_384
_LEAST_ROWS_PER_CENTRE, _LEAST_REFINED_ROWS, _MOST_REFINED_CELLS = 20, 1000, 10_000


class MiniBatchResult(NamedTuple):
    centres: Array
    labels: Array | None
    inertia: float
    n_iter: int
    running: dict[str, Any]  # with the centres, all that `update_minibatch` needs to go on; plain host values


class _Descent(NamedTuple):
    running: Running
    average: float = math.inf  # of the batches' mean squared distances, over about half an epoch
    least: float = math.inf
    idle: int = 0  # steps since `average` was last at its least
    is_done: bool = False


def fit_minibatch(
    X: object, sample_weight: object, device: object, options: MiniBatchOptions, resume: object = None
) -> MiniBatchResult:
    geometry, rng, home = geometry_of(options.metric), check_seed(options.random_state), home_of(X)
    with (
        open_rows(with_sparse_as_block(X), sample_weight, device) as plain,
        monitored("mini-batch k-means", options.verbose, options.callback) as monitor,
    ):
        rows = geometry.rows(plain)
        batches = Batches(rows)
        fit = _Fit(rows, batches, geometry, options, monitor, home)
        with placed_in(rows):
            descent = fit.run(*fit.beginning(rng, resume))
        # A drawn row counted as 1, but `update_minibatch` goes on in the units of the weights.
        running, unit = descent.running, batches.weight / rows.n
        running = running._replace(counts=unit * running.counts, ages=unit * running.ages)
        epochs = -(-running.steps * min(options.batch_size, rows.n) // rows.n)
        return _result(rows, running, descent.average, options, home)._replace(n_iter=epochs)


def update_minibatch(
    X: object, sample_weight: object, device: object, options: MiniBatchOptions, earlier: tuple[Array, Any] | None
) -> MiniBatchResult:
    """Make one step with all of `X`, from the centres and the running state of an earlier result."""
    geometry = geometry_of(options.metric)
    with open_rows(with_sparse_as_block(X), sample_weight, device) as plain:
        rows = geometry.rows(plain)
        if earlier is None:
            if not options.has_given_centres:  # Those need no rows to start from.
                check_enough_rows(rows.n, "n_clusters", options.n_clusters)
            with placed_in(rows):
                running, _ = _start(rows, Batches(rows), geometry, options, check_seed(options.random_state))
        else:
            centres, kept = earlier
            means = as_points(centres, "cluster_centers_", rows.d, rows.space) + rows.space.put(kept["tails"])
            parts = kept["counts"], kept["ages"], kept["steps"], kept["seed"]
            running = Running(means, geometry.centres(means, means), *parts)
        running = Online(geometry, options.reassignment_ratio).absorb(running, rows)
        return _result(rows, running, running.squares, options, home_of(X))


def _start(
    rows: Rows, batches: Batches, geometry: Euclidean, options: MiniBatchOptions, rng: np.random.Generator
) -> tuple[Running, float]:
    """Return the best start on a sample, and the sample's variance if a tolerance needs it."""
    check_room_for_centres(rows, options.n_clusters)
    least = min(rows.n // _ROWS_PER_SAMPLED, _MOST_SAMPLED) if options.init_size is None else 0
    sample = batches.sample(max(options.sample_size(), least), rng)
    lloyd = Lloyd(ResidentRows(sample), geometry)

    def run() -> Clustering:
        state = lloyd.start(starting_centres(lloyd, options, rng, sample.values, sample.weights))
        return state if options.init_name is None else _improved(lloyd, state, rows.n, rng)

    best = best_of(options.starts, run, lambda state: state.squares, Monitor())
    return Running.at(best.centres, rng), lloyd.variance(best) if options.tol else 0.0


def _improved(lloyd: Lloyd, state: Clustering, n: int, rng: np.random.Generator) -> Clustering:
    """Make a few iterations on a sample from `n` rows, and a short trial of refinement if that is worth its time."""
    sample, stopping = lloyd.rows, Stopping(0.0)
    is_telling = sample.n >= max(_LEAST_ROWS_PER_CENTRE * state.k, _LEAST_REFINED_ROWS)
    is_cheap = state.k * sample.d <= _MOST_REFINED_CELLS or n >= _ROWS_PER_SAMPLED * sample.n
    if not (is_telling and is_cheap):
        return lloyd.run(state, stopping, _SAMPLE_ITERATIONS)
    state = lloyd.run(state, stopping, _TRIAL_ITERATIONS)
    return Refiner(lloyd, _TRIAL_ITERATIONS, rng).refine(state, stopping)


@dataclass(frozen=True)
class _Fit:
    rows: Rows
    batches: Batches
    geometry: Euclidean
    options: MiniBatchOptions
    monitor: Monitor
    home: Space

    def beginning(self, rng: np.random.Generator, resume: object) -> tuple[_Descent, float]:
        """Return where to start, and the tolerance on the centres' steps."""
        check_enough_rows(self.rows.n, "n_clusters", self.options.n_clusters)
        saved = checked_checkpoint(resume, self._identity())
        if saved is None:
            running, variance = _start(self.rows, self.batches, self.geometry, self.options, rng)
            return _Descent(running), self.options.tol * variance
        means = self.rows.space.put(saved["means"])
        running = Running(means, self.geometry.centres(means, means), *saved["running"])
        return _Descent(running, *saved["descent"]), saved["tolerance"]

    def run(self, descent: _Descent, tolerance: float) -> _Descent:
        rows, options, size = self.rows, self.options, min(self.options.batch_size, self.rows.n)
        online = Online(self.geometry, options.reassignment_ratio, Memo())
        batches = self.batches.after(descent.running.steps, size, descent.running.seed)
        pace, patience = min(2 * size / (rows.n + 1), 1.0), options.max_no_improvement

        def step(current: _Descent) -> _Descent:
            earlier = current.running
            # A batch counts in proportion to its number, since early ones were labelled by poor centres.
            running = online.absorb(earlier, ResidentRows(next(batches)), earlier.steps / (earlier.steps + 1))
            if not earlier.steps:  # That batch was measured against the start.
                return _Descent(running, running.squares)
            average = (
                running.squares if earlier.steps == 1 else current.average + pace * (running.squares - current.average)
            )
            idle = 0 if average < current.least else current.idle + 1
            is_still = tolerance > 0 and shift_between(running, earlier, rows) <= tolerance
            is_done = is_still or (patience is not None and idle >= patience)
            return _Descent(running, average, min(average, current.least), idle, is_done)

        steps = 0 if descent.is_done else options.max_iter * rows.n // size - descent.running.steps
        return iterate(step, descent, steps, lambda _, current: self._observe(current, tolerance))

    def _identity(self) -> dict[str, object]:
        settings = {name: getattr(self.options, name) for name in ("n_clusters", "metric", "batch_size")}
        return identity_of("MiniBatchKMeans", self.rows, **settings)

    def _observe(self, descent: _Descent, tolerance: float) -> bool:
        running = descent.running

        def save() -> Checkpoint:
            rest = {"running": list(running[2:]), "descent": list(descent[1:]), "tolerance": tolerance}
            return {"fit": self._identity(), "means": to_host(running.means).copy(), **rest}

        return self.monitor.report(
            KMeansProgress,
            "minibatch",
            running.steps,
            descent.average * self.geometry.loss_per_square,
            lambda: deliver(running.centres + 0.0, self.home),
            save,
        )


def _result(rows: Rows, running: Running, squares: float, options: MiniBatchOptions, home: Space) -> MiniBatchResult:
    space, geometry = rows.space, geometry_of(options.metric)
    centres = space.put(running.centres, rows.dtype)
    stored, labels = space.put(centres, "float64"), None
    if options.compute_labels:
        labels, squares = _labelled(rows, geometry.points(stored, "the centres"))
    else:
        squares *= weight_and_count(rows)[0]
    check_underflow(squares, stored, rows.dtype)
    kept = {name: getattr(running, name) for name in ("counts", "ages", "steps", "seed")}
    kept["tails"] = to_host(running.means - stored)  # Small steps would be lost in the centres' own type.
    labels = None if labels is None else deliver(labels, home)
    return MiniBatchResult(deliver(centres, home), labels, squares * geometry.loss_per_square, 0, kept)


def _labelled(rows: Rows, points: Array) -> tuple[Array, float]:
    """Return the labels and their squared distances' sum, from one pass where the source can keep labels."""

    def measure(block: Block) -> Total:
        labels, squares = primitives.nearest(block, points)
        block.memo.keep(LastLabels(points, labels[:, 0]))
        return Total(block.space.wide.xp.sum(block.weighted(squares[:, 0])))

    def label(block: Block) -> tuple[Array]:
        known = LastLabels.recall(block, points)
        return (primitives.labels(block, points) if known is None else known,)

    (squares,) = rows.space.read(rows.reduce(measure).amount)
    if not math.isfinite(squares):
        raise explain_non_finite(rows)
    return rows.map(label)[0], squares
