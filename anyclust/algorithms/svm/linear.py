"""Fitting a linear machine, each class against the rest, by passes over the rows."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from anyclust.algorithms.faults import explain_non_finite
from anyclust.algorithms.iterate import Monitor, iterate, monitored
from anyclust.algorithms.sampling import draw_indices
from anyclust.algorithms.svm.classes import class_weights, require_two_classes
from anyclust.algorithms.svm.dual import Dual, Plane
from anyclust.algorithms.svm.framing import some_rows
from anyclust.algorithms.svm.newton import SQUARED, Descent, Newton
from anyclust.algorithms.svm.options import LinearOptions
from anyclust.algorithms.svm.penalties import Lasso, Ridge
from anyclust.algorithms.svm.span import Span, is_worth_spanning
from anyclust.core.arrays import HOST, HostArray, squared_lengths, to_host
from anyclust.core.block import Block
from anyclust.core.config import settings
from anyclust.core.similarity import centred
from anyclust.core.sparse import SparseBlock
from anyclust.core.statistics import Total
from anyclust.rows import ResidentRows, Rows
from anyclust.rows.blocked import moved

_MOST_FULL_COLUMNS = 4096  # beyond which a step is found by conjugate gradients
_MOST_SPARSE_COLUMNS = 256  # up to which sparse rows are made dense, a tile at a time
_CURVATURE_BYTES = 128 << 20
_EASY_STIFFNESS = 100
_LEAST_ASCENDED_ROWS, _FEW_ROUNDS = 80, 30  # Those rounds take about half as long as Newton would for one plane.
_MIDDLE_ROWS = 127
_SAMPLE_SHARE, _SAMPLE_CELLS, _SAMPLE_TOL, _SAMPLE_STEPS = 8, 1 << 23, 0.03, 50


class LinearFit(NamedTuple):
    planes: HostArray  # (k, d + 1): weights, then the intercept
    iterations: int
    is_converged: bool


@dataclass
class _Progress:
    start: int
    phase: str
    iteration: int
    objective: float


def fit_linear_machine(rows: Rows, classes: HostArray, options: LinearOptions) -> tuple[LinearFit, HostArray]:
    """Return the fit, and which classes have no weight. Each block's `targets` numbers the `classes`."""
    table, is_absent = _costs(rows, classes, options)
    if options.penalty == "l1" and rows.d > _MOST_FULL_COLUMNS:
        raise ValueError(f"penalty='l1' takes at most {_MOST_FULL_COLUMNS} columns, and X has {rows.d}. Use 'l2'.")
    with monitored("LinearSVC", options.verbose, None) as monitor:
        block = None if rows.passes_are_dear or options.penalty == "l1" else rows.whole("LinearSVC")
        if isinstance(block, SparseBlock):
            dual = Dual(block, options) if rows.d > _MOST_SPARSE_COLUMNS else None
            if dual and not (dual.is_stiff and rows.d <= _MOST_FULL_COLUMNS):
                return _fit_duals(dual, table, monitor), is_absent
        elif options.penalty != "l1" and is_worth_spanning(rows):
            span = Span(rows)
            fit = _by_few_rounds(span.rows, table, options) or _fit_planes(span.rows, table, options, monitor)
            if (planes := span.planes(fit.planes, options.fit_intercept)) is not None:
                return fit._replace(planes=planes), is_absent
        return _fit_planes(rows, table, options, monitor), is_absent


def _costs(rows: Rows, classes: HostArray, options: LinearOptions) -> tuple[HostArray, HostArray]:
    """Return the table of `Newton`, and which classes have no weight.

    As in liblinear, of several classes the rest have no class weight.
    """
    count = len(classes)
    weights = totals = np.ones(count)
    if rows.is_weighted or options.class_weight is not None:
        totals = rows.reduce(lambda block: _class_totals(block, count)).amount
        weights = class_weights(options.class_weight, classes, totals)
        require_two_classes(totals * weights)
    costs, is_absent = options.C * weights, totals * weights == 0
    if count == 2:
        return np.array([[1], [costs[1]], [costs[0]]]), is_absent
    return np.stack([np.arange(count), costs, np.full(count, options.C)]), is_absent


def _class_totals(block: Block, count: int) -> Total:
    return Total(np.bincount(to_host(block.targets), None if block.weights is None else to_host(block.weights), count))


def _fit_duals(dual: Dual, table: HostArray, monitor: Monitor) -> LinearFit:
    found: list[Plane] = []
    for column in table.T:
        found.append(dual.solve(*column))
        monitor.report(_Progress, "planes", len(found), found[-1].objective)
    return _joined(found)


def _joined(found: list[Plane]) -> LinearFit:
    planes, _, rounds, are_converged = zip(*found, strict=True)
    return LinearFit(np.stack(planes), max(rounds), all(are_converged))


def _by_few_rounds(rows: Rows, table: HostArray, options: LinearOptions) -> LinearFit | None:
    """Wide rows are often nearly at right angles, and ascent then ends long before Newton would. Else None."""
    if rows.n < _LEAST_ASCENDED_ROWS:
        return None
    block = moved(rows.whole("LinearSVC"), HOST)
    sparse = SparseBlock(csr_array(block.values), block.weights, targets=block.targets)
    dual = Dual(sparse, replace(options, max_iter=min(options.max_iter, _FEW_ROUNDS)))
    found = list(takewhile(lambda plane: plane.is_converged, (dual.solve(*column) for column in table.T)))
    return _joined(found) if len(found) == table.shape[1] else None


def _fit_planes(rows: Rows, table: HostArray, options: LinearOptions, monitor: Monitor) -> LinearFit:
    sample, gives_start = _sample(rows)
    if isinstance(sample, SparseBlock):
        sample = Block(sample.exact(), sample.weights, targets=sample.targets)
    scaling, is_lasso = options.intercept_scaling if options.fit_intercept else 0.0, options.penalty == "l1"
    penalty = (Lasso if is_lasso else Ridge)(_middle(sample), scaling)
    is_full, ceiling = rows.d <= _MOST_FULL_COLUMNS, 1 if options.loss == "hinge" else math.inf
    together = max((settings().memory or _CURVATURE_BYTES) // (8 * (rows.d + 1) ** (1 + is_full)), 1)
    softness, fits = _first_softness(sample, penalty.origin, options), []
    for first in range(0, table.shape[1], together):
        newton = Newton(rows, penalty, table[:, first : first + together], ceiling, options.tol, is_full)
        fits.append(_descend(newton, softness, sample if gives_start else None, options.max_iter, monitor))
    planes = np.concatenate([fit.planes for fit in fits])
    planes[:, -1] *= scaling
    if not np.isfinite(planes).all():
        raise explain_non_finite(rows)
    return LinearFit(planes, max(fit.iterations for fit in fits), all(fit.is_converged for fit in fits))


def _sample(rows: Rows) -> tuple[Block, bool]:
    """Return some rows, and whether to fit a start on them. The optimum does not depend on the seed."""
    size = min(rows.n // _SAMPLE_SHARE, _SAMPLE_CELLS // rows.d)
    if size < max(500, 4 * rows.d):
        return rows.take(np.arange(0, rows.n, -(-rows.n // min(_MIDDLE_ROWS, _SAMPLE_CELLS // rows.d + 1)))), False
    return rows.take(draw_indices(rows.n, size, np.random.default_rng(0))), True


def _middle(sample: Block) -> HostArray:
    """Return the median of some rows, which one far row cannot move."""
    some = np.sort(np.asarray(to_host(some_rows(sample, _MIDDLE_ROWS)), np.float64), axis=0)
    middle: HostArray = some[len(some) // 2].copy()
    return middle


def _first_softness(sample: Block, origin: HostArray, options: LinearOptions) -> float:
    """Soften the loss until a row pulls only moderately against the penalty. Bad values are for the first pass."""
    squares = squared_lengths(centred(sample.values, sample.space.wide.put(origin)))
    stiffness = options.C * float(to_host(sample.weighted(squares)).sum()) / sample.n
    return max(2.0 if options.loss == "hinge" else SQUARED, stiffness / _EASY_STIFFNESS if stiffness < math.inf else 0)


def _descend(newton: Newton, start: float, sample: Block | None, max_iter: int, monitor: Monitor) -> LinearFit:
    count, made = newton.table.shape[1], 0
    weights, softness = np.zeros((count, newton.rows.d + 1)), np.full(count, start)
    if sample is not None and max_iter:
        # From a start that is nearly right, few passes are needed, and few rows add to the curvature.
        rough = replace(newton, rows=ResidentRows(sample), tol=_SAMPLE_TOL)
        with suppress(ValueError):  # A bad value is found again among all rows, where its place is known.
            state = iterate(rough.step, rough.start(weights.copy(), softness.copy()), _SAMPLE_STEPS)
            weights, softness = state.weights, state.softness

    def observe(iteration: int, state: Descent) -> bool:
        nonlocal made
        made = iteration
        return monitor.report(_Progress, "Newton", iteration, state.objectives.sum())

    state = iterate(newton.step, newton.start(weights, softness), max_iter, observe)
    return LinearFit(state.weights, made, state.is_done)
