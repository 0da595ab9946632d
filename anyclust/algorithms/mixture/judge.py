"""Comparing mixtures without rewarding components that starve or collapse, whose likelihood has no limit."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from anyclust.algorithms.mixture.em import EM, Estimate
from anyclust.algorithms.mixture.model import Mixture, information_criterion, parameter_count
from anyclust.core.arrays import HostArray
from anyclust.core.moments import Moments

LEAST_ROWS = 4  # that make a component's mean and variances worth believing
_COLLAPSING = math.log(2) / 2  # the gain in log scale of a variance that halves in one iteration


class Judged(NamedTuple):
    state: Estimate
    score: float  # with suspect variances credited only as much as a typical sound one
    bic: float  # from that score
    suspects: HostArray  # (k,) which components have such variances

    @property
    def k(self) -> int:
        return self.state.model.k


class Judge:
    def __init__(self, em: EM, root: Mixture) -> None:
        """`root` is the mixture of one component."""
        self._em, self._root_scales = em, root.log_scales()[0]
        self._pooled = replace(em.update, covariance_type="tied" if root.factors.ndim == 3 else "diag")
        # In a column that the others fix, every variance is a floor, which tells nothing about the fit.
        self.is_void = self._on_floor(root)[0]

    def __call__(self, state: Estimate) -> Judged:
        em, model, coming = self._em, state.model, self._em.update(state.found)
        scales = model.log_scales()
        is_collapsing = coming.log_scales() - scales > _COLLAPSING
        suspects = (self.suspects(state.found, coming) | is_collapsing) & ~self.is_void
        credited = np.where(self.is_void, self._root_scales, scales)
        if suspects.any():
            # A row of a sound component loses a half, on average, by lying off its mean. One on the floor does not.
            credited = np.where(suspects, np.minimum(scales, self._typical_scales(state, suspects)), credited)
            credited -= 0.5 * (suspects & self._on_floor(coming))
        score = state.score - float(np.vecdot(model.weights, (scales - credited).sum(axis=1)))
        parameters = parameter_count(em.update.covariance_type, model.k, em.rows.d)
        bic = information_criterion(score * em.row_count, parameters, em.row_count)
        return Judged(state, score, bic, np.any(suspects, axis=1))

    def suspects(self, moments: Moments, model: Mixture) -> HostArray:
        """Mark the (k, d) variances that rest on too few rows, or sit on a floor."""
        rows = moments.weights * (self._em.row_count / self._em.weight)
        if len(model.factors) < model.k:  # Tied: all rows decide it, less one for each mean.
            rows = np.full(model.k, self._em.row_count - model.k + 1)
        marks: HostArray = (rows < self._least_rows(moments))[:, None] | self._on_floor(model)
        return marks

    def _least_rows(self, moments: Moments) -> int:
        return 2 * self._em.rows.d + 2 if moments.is_full else LEAST_ROWS

    def _on_floor(self, model: Mixture) -> HostArray:
        explicit = self._em.update.absolute_floor or 0.0
        marks: HostArray = model.floored | (np.exp(-2 * model.log_scales()) < 2 * explicit)
        return marks

    def _typical_scales(self, state: Estimate, suspects: HostArray) -> HostArray:
        """Average the sound components. Where there is none, pool them all, or failing that take the whole data."""
        found, model, fallback = state.found, state.model, self._root_scales
        if self._em.row_count - model.k + 1 >= self._least_rows(found):
            within = np.einsum("k,k...->...", model.weights, found.covariances)[None]
            pooled = self._pooled(Moments(np.ones(1), np.abs(model.means).min(axis=0)[None], within))
            fallback = np.where(self._on_floor(pooled)[0], fallback, pooled.log_scales()[0])
        sound = ~suspects * model.weights[:, None]
        typical: HostArray = ((sound * model.log_scales()).sum(axis=0) + 1e-9 * fallback) / (sound.sum(axis=0) + 1e-9)
        return typical
