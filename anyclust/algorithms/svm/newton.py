"""Newton's method on the primal problems of several planes, which share every pass.

A stiff loss would let only a row or two reach the margin in each step. So the loss starts soft, and is hardened in
stages: the squared hinge until it is itself, and the plain one until what is left of its rounding is below `tol`.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from anyclust.algorithms.faults import explain_non_finite
from anyclust.algorithms.svm.penalties import Ridge
from anyclust.core.arrays import HostArray, to_host
from anyclust.core.block import Block
from anyclust.core.planes import Hinges, HingeSums
from anyclust.core.statistics import Total
from anyclust.primitives import margins
from anyclust.rows import Rows

SQUARED = 0.5  # the softness of the squared hinge
_LENGTHS = np.append(0, 2.0 ** np.concatenate([np.arange(-20, -8, 2), np.arange(-8, 0.6, 0.5)]))
_ROUNDING = 1e-13  # of an objective
_LEAST_SLACK, _LEAST_SHORTFALL = 1e-9, 1e-14
# A stage ends when a step promises less than this share of the objective or, for the plain hinge, of the slack.
_STAGE_SHARE, _SLACK_SHARE = 0.1, 0.03
_HARDENING, _SQUARE_HARDENING = 0.2, 0.1
_MOST_SEARCHES = 4


class Descent(NamedTuple):
    weights: HostArray  # (k, d + 1), of all planes
    softness: HostArray  # (k,)
    open: HostArray  # the planes that have not converged
    model: Hinges  # of those alone, as are the rest
    sums: HingeSums  # on the host
    objectives: HostArray

    @property
    def is_done(self) -> bool:
        return not len(self.open)


@dataclass
class Newton:
    rows: Rows
    penalty: Ridge
    table: HostArray  # (3, k): each plane's class, that class's cost, and the cost of the rest
    ceiling: float
    tol: float
    is_full: bool  # whether steps come from the whole curvature, and not from conjugate gradients

    def start(self, weights: HostArray, softness: HostArray) -> Descent:
        planes = np.arange(len(weights))
        model = Hinges(
            self.penalty.origin, self.penalty.planes(weights), np.vstack([self.table, softness]), self.ceiling
        )
        sums = self._sums(model)
        return Descent(weights, softness, planes, model, sums, sums.losses + self.penalty.value(weights))

    def step(self, state: Descent) -> Descent:
        weights, sums, before = state.weights[state.open], state.sums, state.objectives
        steps = self._direction(state.model, weights, sums.pull, sums.curvature)
        is_ready, is_done = self._judge(state, self.penalty.descent(weights, steps, sums.pull))
        if len(ready := is_ready.nonzero()[0]):
            steps[ready], before[ready] = self._harden(state, ready, weights[ready])
        if not is_done.any():
            return self._advance(state, weights, steps, before)
        if self.ceiling != 1:
            state.weights[state.open[is_done]] += steps[is_done]
        going = np.flatnonzero(~is_done)
        state = state._replace(open=state.open[going], model=state.model.take(going))
        return self._advance(state, weights[going], steps[going], before[going]) if len(going) else state

    def _judge(self, state: Descent, fall: HostArray) -> tuple[HostArray, HostArray]:
        """Return which planes are ready for the next stage, and which are done, from the fall that a step promises."""
        sums, softness, objectives = state.sums, state.model.softness, state.objectives
        if self.ceiling != 1:
            is_soft = softness > SQUARED
            is_settled = fall <= np.where(is_soft, _STAGE_SHARE, max(self.tol**2, _ROUNDING)) * objectives
            return is_settled & is_soft, is_settled & ~is_soft
        is_settled = fall <= _SLACK_SHARE * np.minimum(sums.slack, objectives) + _ROUNDING * objectives
        band_costs = sums.curvature.reshape(len(fall), -1)[:, -1] * softness
        is_soft = sums.slack > max(self.tol, _LEAST_SLACK) * objectives + _LEAST_SHORTFALL * band_costs
        return is_settled & is_soft, is_settled & ~is_soft

    def _harden(self, state: Descent, ready: HostArray, weights: HostArray) -> tuple[HostArray, HostArray]:
        """Return steps that aim at the next stage by keeping the band's rows in it, and the objectives to beat."""
        sums, model, is_hinge = state.sums, state.model.take(ready), self.ceiling == 1
        harder = model.softness * _HARDENING if is_hinge else np.maximum(model.softness * _SQUARE_HARDENING, SQUARED)
        state.model.softness[ready] = state.softness[state.open[ready]] = harder
        ratios = model.softness / harder
        pull = sums.pull[ready] + (ratios - 1)[:, None] * (sums.band_pull if is_hinge else sums.pull)[ready]
        steps = self._direction(model, weights, pull, (sums.curvature[ready].T * ratios).T, ratios[:, None])
        return steps, state.objectives[ready] + (ratios - 1) * sums.losses[ready]

    def _advance(self, state: Descent, weights: HostArray, steps: HostArray, before: HostArray) -> Descent:
        """A whole step mostly serves the squared hinge, so it is tried before any search."""
        model, bound, is_worse = state.model, before * (1 + _ROUNDING), np.full(len(weights), self.ceiling == 1)
        for attempts in range(_MOST_SEARCHES, 0, -1):
            if is_worse.any():
                lengths = self._search(model.take(is_worse), weights[is_worse], steps[is_worse], attempts > 1)
                steps[is_worse] *= lengths[:, None]
            moved = weights + steps
            trial = Hinges(model.origin, self.penalty.planes(moved), model.table, model.ceiling)
            sums = self._sums(trial)
            after = sums.losses + self.penalty.value(moved)
            if not (is_worse := after > bound).any():
                break
        state.weights[state.open] = moved
        return Descent(state.weights, state.softness, state.open, trial, sums, after)

    def _sums(self, model: Hinges) -> HingeSums:
        sums = self.rows.reduce(partial(margins.hinge_sums, model=model, is_full=self.is_full))
        sums = HingeSums(*map(to_host, sums.parts))
        if not np.isfinite(sums.losses.sum() + sums.curvature.sum()):
            raise explain_non_finite(self.rows)
        return sums

    def _direction(
        self,
        model: Hinges,
        weights: HostArray,
        pull: HostArray,
        curvature: HostArray,
        stiffening: HostArray | float = 1,
    ) -> HostArray:
        if self.is_full:
            return self.penalty.newton(weights, pull, curvature)

        def multiply(directions: HostArray) -> HostArray:
            return stiffening * to_host(self.rows.reduce(partial(_products, model, directions)).amount)

        return self.penalty.conjugate(weights, pull, curvature, multiply)

    def _search(self, model: Hinges, weights: HostArray, steps: HostArray, is_bold: bool) -> HostArray:
        """Return the share of each step at which the objective stops falling, from one pass."""
        slopes = to_host(self.rows.reduce(partial(_slopes, model, self.penalty.planes(steps))).amount)
        slopes = slopes + self.penalty.slopes(weights, steps, _LENGTHS)
        around = np.maximum(np.count_nonzero(slopes[:-2] < 0, axis=0) - 1, 0) + np.arange(3)[:, None]
        at, slopes = _LENGTHS[around], slopes[around, np.arange(len(steps))]
        # The slope turns up sharply where a row enters the band. A secant across that turn stops
        # short of it, and would do so again and again; the secant beyond it does not.
        across, beyond = at[1] - slopes[1] * (at[::2] - at[1]) / (slopes[::2] - slopes[1])
        lengths: HostArray = np.fmin(np.fmax(np.fmax(across, beyond) if is_bold else across, at[0]), at[1])
        return np.where(slopes[1] < 0, at[1], lengths)


def _products(model: Hinges, directions: HostArray, block: Block) -> Total:
    return Total(margins.hinge_products(block, model, directions))


def _slopes(model: Hinges, directions: HostArray, block: Block) -> Total:
    return Total(margins.hinge_slopes(block, model, directions, _LENGTHS))
