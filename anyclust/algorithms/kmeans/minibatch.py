"""A mini-batch fit of k-means: a start from a sample, then batches drawn by weight until they stop helping."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from anyclust import primitives
from anyclust.algorithms.checkpoints import Checkpoint, checked_checkpoint, identity_of
from anyclust.algorithms.faults import explain_non_finite, placed_in
from anyclust.algorithms.geometry import Euclidean, geometry_of
from anyclust.algorithms.iterate import Monitor, best_of, iterate, monitored
from anyclust.algorithms.kmeans.course import KMeansProgress
from anyclust.algorithms.kmeans.lloyd import Lloyd, Stopping
from anyclust.algorithms.kmeans.online import Online, Running, shift_between
from anyclust.algorithms.kmeans.options import MiniBatchOptions
from anyclust.algorithms.kmeans.starts import starting_centres
from anyclust.algorithms.sampling import weight_and_count, weighted_draws
from anyclust.core.arrays import Array, Space, to_host
from anyclust.core.block import Block, LastLabels, Memo
from anyclust.core.checks import check_enough_rows, check_seed
from anyclust.core.config import settings
from anyclust.core.devices import deliver
from anyclust.core.inputs import as_points, check_magnitude, home_of
from anyclust.core.sparse import with_sparse_as_block
from anyclust.core.statistics import Total
from anyclust.rows import ResidentRows, Rows, open_rows

_SAMPLE_ITERATIONS = 5
_POOL_MEMORY, _MOST_POOLED = 256 << 20, 128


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
        fit = _Fit(rows, geometry, options, monitor, home)
        with placed_in(rows):
            descent = fit.run(*fit.beginning(rng, resume))
        epochs = -(-descent.running.steps * min(options.batch_size, rows.n) // rows.n)
        return _result(rows, descent.running, descent.average, options, home)._replace(n_iter=epochs)


def update_minibatch(
    X: object, sample_weight: object, device: object, options: MiniBatchOptions, earlier: tuple[Array, Any] | None
) -> MiniBatchResult:
    """Make one step with all of `X`, from the centres and the running state of an earlier result."""
    geometry = geometry_of(options.metric)
    with open_rows(with_sparse_as_block(X), sample_weight, device) as plain:
        rows = geometry.rows(plain)
        if earlier is None:
            with placed_in(rows):
                running, _ = _start(rows, geometry, options, check_seed(options.random_state))
        else:
            centres, kept = earlier
            means = as_points(centres, "cluster_centers_", rows.d, rows.space) + rows.space.put(kept["tails"])
            parts = kept["counts"], kept["ages"], kept["steps"], kept["seed"]
            running = Running(means, geometry.centres(means, means), *parts)
        running = Online(geometry, options.reassignment_ratio).absorb(running, rows)
        return _result(rows, running, running.squares, options, home_of(X))


def _start(
    rows: Rows, geometry: Euclidean, options: MiniBatchOptions, rng: np.random.Generator
) -> tuple[Running, float]:
    """Return the best start on a sample, and the sample's variance if a tolerance needs it."""
    check_enough_rows(rows.n, "n_clusters", options.n_clusters)
    size = min(options.sample_size(), rows.n)
    if rows.is_weighted and size < rows.n:
        sample = replace(rows.take(weighted_draws(rows)(rng.random(size))), weights=None)
    else:
        sample = rows.take(np.sort(rng.choice(rows.n, size, replace=False)))
    lloyd = Lloyd(ResidentRows(sample), geometry)

    def run() -> Any:
        state = lloyd.start(starting_centres(lloyd, options, rng, sample.values, sample.weights))
        iterations = 0 if options.method is None else _SAMPLE_ITERATIONS
        return lloyd.run(state, Stopping(0.0), iterations, lambda *_: False)

    best = best_of(options.starts, run, lambda state: state.squares, Monitor())
    return Running.at(best.centres, rng), lloyd.variance(best) if options.tol else 0.0


@dataclass(frozen=True)
class _Fit:
    rows: Rows
    geometry: Euclidean
    options: MiniBatchOptions
    monitor: Monitor
    home: Space

    def beginning(self, rng: np.random.Generator, resume: object) -> tuple[_Descent, float]:
        """Return where to start, and the tolerance on the centres' steps."""
        saved = checked_checkpoint(resume, self._identity())
        if saved is None:
            running, variance = _start(self.rows, self.geometry, self.options, rng)
            return _Descent(running), self.options.tol * variance
        means = self.rows.space.put(saved["means"])
        running = Running(means, self.geometry.centres(means, means), *saved["running"])
        return _Descent(running, *saved["descent"]), saved["tolerance"]

    def run(self, descent: _Descent, tolerance: float) -> _Descent:
        rows, options, size = self.rows, self.options, min(self.options.batch_size, self.rows.n)
        online = Online(self.geometry, options.reassignment_ratio, Memo())
        batches = _batches(rows, size, descent.running)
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


def _batches(rows: Rows, size: int, running: Running) -> Iterator[Block]:
    """Yield the batches that follow `running`. Where rows are far away, many batches are fetched at once."""
    rng = np.random.Generator(np.random.PCG64(running.seed).advance(running.steps * size))
    draw, count = weighted_draws(rows), 1
    most = min((settings().memory or _POOL_MEMORY) // (32 * size * rows.d), _MOST_POOLED)
    while True:
        count = max(min(16 * count, most), 1) if rows.passes_are_dear else 1
        pool = rows.take(draw(rng.random(count * size)))
        pool.weights = None  # They have had their say in the draw.
        yield from [pool] if count == 1 else (pool.part(slice(at, at + size)) for at in range(0, pool.n, size))


def _result(rows: Rows, running: Running, squares: float, options: MiniBatchOptions, home: Space) -> MiniBatchResult:
    space, geometry = rows.space, geometry_of(options.metric)
    centres = space.put(running.centres, rows.dtype)
    stored, labels = space.put(centres, "float64"), None
    if options.compute_labels:
        labels, squares = _labelled(rows, geometry.points(stored, "the centres"))
    else:
        squares *= weight_and_count(rows)[0]
    if squares < 1e-290:  # Any labels would seem perfect.
        check_magnitude(stored, "X", rows.dtype)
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
