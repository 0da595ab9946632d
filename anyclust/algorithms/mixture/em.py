"""The EM iteration."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from anyclust.algorithms.iterate import iterate
from anyclust.algorithms.mixture.densities import expect, log_likelihood
from anyclust.algorithms.mixture.model import Mixture, is_full
from anyclust.algorithms.mixture.options import MixtureOptions
from anyclust.algorithms.mixture.sizes import smallest_sizes
from anyclust.algorithms.mixture.update import Update
from anyclust.algorithms.sampling import weight_and_count
from anyclust.core.arrays import HostArray
from anyclust.core.moments import Moments
from anyclust.rows import Rows


class Estimate(NamedTuple):
    """A model, and how the rows fall under it."""

    model: Mixture
    score: float  # the mean log likelihood
    moments: Moments | None  # None once the model is final: rounded to the type that it is stored in
    earlier_score: float = -math.inf  # of the model before it
    is_done: bool = False
    history: tuple[float, ...] = ()

    @property
    def found(self) -> Moments:
        assert self.moments is not None
        return self.moments


Observer = Callable[[int, Estimate], bool]


@dataclass(frozen=True)
class EM:
    rows: Rows
    update: Update
    is_hard: bool
    weight: float  # of all rows
    row_count: float  # that they stand for
    # The moments of all rows. A tied covariance follows from them, with no products for each component.
    overall: Moments | None = None

    @staticmethod
    def over(rows: Rows, options: MixtureOptions) -> "EM":
        update = Update(options.covariance_type, options.absolute_floor, rows.dtype, smallest_sizes(rows, options))
        return EM(rows, update, options.assignment == "hard", *weight_and_count(rows))

    def evaluate(self, model: Mixture) -> Estimate:
        if self.overall is not None:
            likelihood, moments = expect(self.rows, model, False, self.is_hard)
            if (pooled := moments.pooled_within(self.overall)) is not None:
                return Estimate(model, likelihood / self.weight, pooled)
        likelihood, moments = expect(self.rows, model, is_full(self.update.covariance_type), self.is_hard)
        return Estimate(model, likelihood / self.weight, moments)

    def finalise(self, model: Mixture) -> Estimate:
        model = model.rounded(self.rows.dtype)
        return Estimate(model, log_likelihood(self.rows, model, self.is_hard) / self.weight, None)

    def run(self, state: Estimate, tol: float, max_iter: int, observe: Observer, *, is_final: bool = False) -> Estimate:
        """As in scikit-learn, a run ends one update after the score changes by less than `tol`."""

        def step(current: Estimate) -> Estimate:
            is_done, model = abs(current.score - current.earlier_score) < tol, self.update(current.found)
            is_last = is_done or len(current.history) + 1 == max_iter
            new = self.finalise(model) if is_final and is_last else self.evaluate(model)
            return Estimate(*new[:3], current.score, is_done, (*current.history, new.score))

        return iterate(step, state._replace(history=(), is_done=False), max_iter, observe)

    def moments_nearest(self, points: HostArray, units: HostArray | None = None) -> Moments:
        """Return the moments of the rows that are nearest to each point, with columns measured in `units`."""
        # Any common unit gives the same rows; this one keeps their squares in range.
        spread = float(np.median(np.abs(points - points[0]).max(axis=1))) or float(self.update.smallest.max())
        unit = np.broadcast_to(1 / (spread if units is None else units), points.shape)
        spheres = Mixture(np.ones(len(points)), points, unit, unit)
        return expect(self.rows, spheres, is_full(self.update.covariance_type), is_hard=True)[1]
