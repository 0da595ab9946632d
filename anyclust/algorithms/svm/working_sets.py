"""Solving one two-class dual: optimise the worst rows together, update every residual, and repeat."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from anyclust.algorithms.svm.matrices import Matrix
from anyclust.core.arrays import HostArray
from anyclust.host import smo

WORKING_ROWS = 512
_NEW_ROWS = 64  # on each side
_STEPS_PER_ROUND = 20_000
_INNER_SHARE = 0.1  # of the gap; solving a working set more closely is undone by the next


class Solution(NamedTuple):
    coefs: HostArray
    intercept: float
    steps: int
    gap: float


@dataclass
class WorkingSets:
    matrix_of: Callable[[HostArray], Matrix]
    tol: float
    limit: int
    shrinks: bool

    def solve(self, members: HostArray, signs: HostArray, caps: HostArray) -> Solution:
        state = np.stack([0 * signs, signs, np.where(signs < 0, -caps, 0), np.where(signs > 0, caps, 0)])
        matrix, chosen, steps = self.matrix_of(members), np.empty(0, np.int64), 0
        while True:
            top, bottom, intercept = smo.extremes(state)
            if not top - bottom >= self.tol or steps >= self.limit or not np.isfinite(intercept):
                break
            is_whole = len(members) <= WORKING_ROWS
            chosen = np.arange(len(members)) if is_whole else _working_set(state, top, bottom, chosen)
            goal = self.tol if is_whole else max(self.tol / 2, _INNER_SHARE * (top - bottom))
            most = min(_STEPS_PER_ROUND, self.limit - steps)
            made, changes = smo.improve(matrix.square(chosen), chosen, state, goal, most)
            steps, is_moved = steps + made, changes != 0
            if not is_moved.any():
                break
            state[1] -= matrix.times(chosen[is_moved], changes[is_moved])
        return Solution(state[0], intercept, steps, top - bottom)


def _working_set(state: HostArray, top: float, bottom: float, previous: HostArray) -> HostArray:
    keys = smo.violations(state, top, bottom)
    keys.partition(-_NEW_ROWS)
    return smo.renew(np.sort(keys[:, -_NEW_ROWS:]).ravel(), previous, state, WORKING_ROWS)
