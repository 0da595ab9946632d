"""Solving one two-class dual: optimise the worst rows together, update every residual, and repeat.

The state is the four lines that `host.smo` describes, with a column for each row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from anyclust.algorithms.svm.matrices import Matrix
from anyclust.core.arrays import HostArray
from anyclust.host import smo

WORKING_ROWS = 512
_NEW_ROWS = 64  # on each side
_STEPS_PER_ROUND = 20_000
_INNER_SHARE = 0.1  # of the gap; solving a working set more closely is undone by the next
_SHRINK_ROUNDS, _SHRINK_ROWS, _SHRINK_SHARE, _SHRUNK_GOAL = 8, 4096, 0.4, 0.01


class Solution(NamedTuple):
    coefs: HostArray
    intercept: float
    steps: int
    gap: float


@dataclass
class WorkingSets:
    matrix_of: Callable[[HostArray], Matrix]
    limit: int
    shrinks: bool
    steps: int = 0

    def solve(self, members: HostArray, signs: HostArray, caps: HostArray, tol: float) -> Solution:
        state = np.stack([0 * signs, signs, np.where(signs < 0, -caps, 0), np.where(signs > 0, caps, 0)])
        self._descend(members, state, tol)
        top, bottom, intercept = smo.extremes(state)
        return Solution(state[0], intercept, self.steps, top - bottom)

    def _descend(self, members: HostArray, state: HostArray, tol: float) -> None:
        matrix, chosen = self.matrix_of(members), np.arange(len(members) if len(members) <= WORKING_ROWS else 0)
        for done in count(1):
            top, bottom, intercept = smo.extremes(state)
            if not top - bottom >= tol or self.steps >= self.limit or not np.isfinite(intercept):
                return
            may_shrink = self.shrinks and done % _SHRINK_ROUNDS == 0 and not matrix.is_held
            if may_shrink and len(active := _active_rows(state, top, bottom)):
                del matrix  # The smaller problem takes over its memory.
                changes = self._descend_on(active, members, state, max(tol, _SHRUNK_GOAL * (top - bottom)))
                matrix, changed = self.matrix_of(members), active
            else:
                is_whole = len(members) <= WORKING_ROWS
                changed = chosen = chosen if is_whole else _working_set(state, top, bottom, chosen)
                goal = tol if is_whole else max(tol / 2, _INNER_SHARE * (top - bottom))
                most = min(_STEPS_PER_ROUND, self.limit - self.steps)
                steps, changes = smo.improve(matrix.square(chosen), chosen, state, goal, most)
                self.steps += steps
            if not (is_moved := changes != 0).any():
                return
            state[1] -= matrix.times(changed[is_moved], changes[is_moved])

    def _descend_on(self, active: HostArray, members: HostArray, state: HostArray, tol: float) -> HostArray:
        """Optimise some rows while the others stay as they are, and return their changes."""
        part = np.ascontiguousarray(state[:, active])
        self._descend(members[active], part, tol)
        changes: HostArray = part[0] - state[0, active]
        state[0, active] = part[0]
        return changes


def _active_rows(state: HostArray, top: float, bottom: float) -> HostArray:
    """Return the rows that some other row could trade with, or none if too few could be set aside."""
    coefs, residuals, low, high = state
    active = np.flatnonzero((coefs < high) & (residuals >= bottom) | (coefs > low) & (residuals <= top))
    return active if len(coefs) > _SHRINK_ROWS and len(active) < _SHRINK_SHARE * len(coefs) else active[:0]


def _working_set(state: HostArray, top: float, bottom: float, previous: HostArray) -> HostArray:
    keys = smo.violations(state, top, bottom)
    keys.partition(-_NEW_ROWS)
    return smo.renew(np.sort(keys[:, -_NEW_ROWS:]).ravel(), previous, state, WORKING_ROWS)
