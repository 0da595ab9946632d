"""Newton's method on the primal problems of several planes, which share every pass.

The plain hinge is rounded off, and the rounding is taken away in stages until its share of the objective is below `tol`.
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

_LENGTHS = np.append(0, 2.0 ** np.concatenate([np.arange(-20, -8, 2), np.arange(-8, 0.1, 0.5)]))
_ROUNDING = 1e-13  # of an objective
_LEAST_SLACK = 1e-9
_SLACK_SHARE = 0.03  # A stage ends when a step promises less than this share of the slack.
_HARDENING = 0.2
_MOST_SEARCHES = 4


class Descent(NamedTuple):
    weights: HostArray  # (k, d + 1), of all planes
    softness: HostArray  # (k,)
    open: HostArray  # the planes that have not converged
    sums: HingeSums  # of those, on the host
    objectives: HostArray  # (k,)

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
    is_full: bool

    def start(self, weights: HostArray, softness: HostArray) -> Descent:
        model = self._model(np.arange(len(weights)), weights, softness)
        sums = self._sums(model)
        return Descent(weights, softness, np.arange(len(weights)), sums, sums.losses + self.penalty.value(weights))

    def step(self, state: Descent) -> Descent:
        planes, sums = state.open, state.sums
        weights, before = state.weights[planes], state.objectives[planes]
        model = self._model(planes, weights, state.softness[planes])
        steps = self._direction(model, weights, sums.pull, sums.curvature)
        fall = self.penalty.descent(weights, steps, sums.pull)
        if self.ceiling == 1:
            is_settled = fall <= _SLACK_SHARE * sums.slack + _ROUNDING * before
            is_done = is_settled & (sums.slack <= max(self.tol, _LEAST_SLACK) * before)
            if len(hardened := np.flatnonzero(is_settled & ~is_done)):
                steps[hardened] = self._hardening_step(model.take(hardened), weights[hardened], sums, hardened)
                model.softness[hardened] *= _HARDENING
                state.softness[planes], before[hardened] = model.softness, np.inf
        else:
            is_done = fall <= max(self.tol**2, _ROUNDING) * before
            state.weights[planes[is_done]] += steps[is_done]
        if is_done.any():
            going = np.flatnonzero(~is_done)
            planes, model, steps, before = planes[going], model.take(going), steps[going], before[going]
        return self._advance(state, planes, model, steps, before) if len(planes) else state._replace(open=planes)

    def _advance(self, state: Descent, planes: HostArray, model: Hinges, steps: HostArray, before: HostArray) -> Descent:
        """A whole step nearly always serves the squared hinge, so it is tried before any search."""
        weights, is_worse = state.weights[planes], np.full(len(planes), self.ceiling == 1)
        for _ in range(_MOST_SEARCHES):
            if is_worse.any():
                steps[is_worse] *= self._search(model.take(is_worse), weights[is_worse], steps[is_worse])[:, None]
            sums = self._sums(model._replace(planes=self.penalty.planes(weights + steps)))
            after = sums.losses + self.penalty.value(weights + steps)
            if not (is_worse := after > before * (1 + _ROUNDING)).any():
                break
        state.weights[planes], state.objectives[planes] = weights + steps, after
        return Descent(state.weights, state.softness, planes, sums, state.objectives)

    def _model(self, planes: HostArray, weights: HostArray, softness: HostArray) -> Hinges:
        table = np.concatenate([self.table[:, planes], softness[None, :]])
        return Hinges(self.penalty.origin, self.penalty.planes(weights), table, self.ceiling)

    def _sums(self, model: Hinges) -> HingeSums:
        sums = self.rows.reduce(partial(margins.hinge_sums, model=model, is_full=self.is_full))
        sums = HingeSums(*map(to_host, sums.parts))
        if not np.isfinite(sums.losses.sum() + sums.curvature.sum()):
            raise explain_non_finite(self.rows)
        return sums

    def _direction(
        self, model: Hinges, weights: HostArray, pull: HostArray, curvature: HostArray, stiffening: float = 1
    ) -> HostArray:
        if self.is_full:
            return self.penalty.newton(weights, pull, curvature)

        def multiply(directions: HostArray) -> HostArray:
            return stiffening * to_host(self.rows.reduce(partial(_products, model, directions)).amount)

        return self.penalty.conjugate(weights, pull, curvature, multiply)

    def _hardening_step(self, model: Hinges, weights: HostArray, sums: HingeSums, chosen: HostArray) -> HostArray:
        """Aim at the next stage's optimum by keeping the band's rows in it, though it is about to narrow."""
        pull = sums.pull[chosen] + (1 / _HARDENING - 1) * sums.band_pull[chosen]
        return self._direction(model, weights, pull, sums.curvature[chosen] / _HARDENING, 1 / _HARDENING)

    def _search(self, model: Hinges, weights: HostArray, steps: HostArray) -> HostArray:
        """Return the share of each step at which the objective stops falling, from one pass."""
        slopes = to_host(self.rows.reduce(partial(_slopes, model, self.penalty.planes(steps))).amount)
        slopes = slopes + self.penalty.slopes(weights, steps, _LENGTHS)
        last = np.clip(np.count_nonzero(slopes < 0, axis=0) - 1, 0, len(_LENGTHS) - 2)
        falling, rising = (slopes[at, np.arange(len(steps))] for at in (last, last + 1))
        share = np.where(falling < 0, -falling / (np.maximum(rising, 0) - falling), 0)
        lengths: HostArray = _LENGTHS[last] + share * (_LENGTHS[last + 1] - _LENGTHS[last])
        return lengths


def _products(model: Hinges, directions: HostArray, block: Block) -> Total:
    return Total(margins.hinge_products(block, model, directions))


def _slopes(model: Hinges, directions: HostArray, block: Block) -> Total:
    return Total(margins.hinge_slopes(block, model, directions, _LENGTHS))
