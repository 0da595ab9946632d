"""Wide sparse rows, such as text. They barely overlap, so visiting them in turn beats Newton's many passes."""

from typing import NamedTuple

import numpy as np

from anyclust.algorithms.faults import explain_non_finite
from anyclust.algorithms.svm.options import LinearOptions
from anyclust.core.arrays import HostArray
from anyclust.core.sparse import SparseBlock
from anyclust.host.ascent import ascend
from anyclust.rows import ResidentRows

_VISITS, _MOST_SWEEPS = 4, 40  # in a round: for each of all rows, and over those that are not settled
_MOST_STIFFNESS = 2000
_ROUNDING = 1e-12  # of an objective


class Plane(NamedTuple):
    weights: HostArray  # (d + 1,), which end in the intercept
    objective: float
    rounds: int
    is_converged: bool


class Dual:
    def __init__(self, block: SparseBlock, options: LinearOptions) -> None:
        from scipy.sparse import csr_array, hstack

        self._block, self._options = block, options
        self._scaling = options.intercept_scaling if options.fit_intercept else 0.0
        self._rows = hstack([block.scaled(), csr_array(np.full((block.n, 1), self._scaling, np.float64))], "csr")
        self._squares = self._rows.power(2).sum(axis=1)
        if not np.isfinite(self._squares).all():
            raise explain_non_finite(ResidentRows(block))

    @property
    def is_stiff(self) -> bool:
        """Whether long rows, as an unscaled column makes them, would take thousands of rounds."""
        return bool(self._options.C * self._block.weighted(self._squares).mean() > _MOST_STIFFNESS)

    def solve(self, code: float, own_cost: float, other_cost: float) -> Plane:
        """Fit one class against the rest, until the duality gap proves the objective close enough to its least."""
        rows, options, is_hinge = self._rows, self._options, self._options.loss == "hinge"
        signs = np.where(self._block.targets == code, 1.0, -1.0)
        costs = self._block.weighted(np.where(signs > 0, own_cost, other_cost))
        gives = np.where(is_hinge | (costs == 0), 0, 0.5 / costs)
        caps = np.where(gives > 0, np.inf, costs)
        state, weights = np.column_stack([0 * signs, signs, self._squares, gives, caps]), np.zeros(rows.shape[1])
        goal, amounts = max(options.tol if is_hinge else options.tol**2, _ROUNDING), state[:, 0]
        # Unsigned indices spare the compiled loop its test for negative ones.
        parts = rows.data, *(part.view(f"u{part.itemsize}") for part in (rows.indices, rows.indptr))
        rng = np.random.default_rng(0)
        for rounds in range(options.max_iter + 1):
            shortfalls = 1 - signs * (rows @ weights)
            loss = costs @ np.maximum(shortfalls, 0) ** (1 if is_hinge else 2)
            objective = loss + weights @ weights / 2
            is_done = loss + amounts @ (gives * amounts / 2 - shortfalls) <= goal * objective
            active = np.flatnonzero(((amounts > 0) | (shortfalls > 0)) & ((amounts < caps) | (shortfalls < 0)))
            active = active[caps[active] > 0]
            if is_done or not len(active) or rounds == options.max_iter:
                break
            for _ in range(min(_VISITS * len(signs) // len(active), _MOST_SWEEPS)):
                ascend(parts, rng.permutation(active), state, weights)
        weights[-1] *= self._scaling
        return Plane(weights, objective, rounds, bool(is_done))
