"""Comparing mixtures without rewarding components that starve or collapse, whose likelihood has no limit."""

import math
from typing import NamedTuple

import numpy as np

from anyclust.algorithms.mixture.em import EM, Estimate
from anyclust.algorithms.mixture.model import Mixture, information_criterion, parameter_count
from anyclust.algorithms.mixture.moments import Moments
from anyclust.core.arrays import HostArray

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
        self._em, self._root = em, root

    def __call__(self, state: Estimate) -> Judged:
        em, model, coming = self._em, state.model, self._em.update(state.found)
        scales = model.log_scales()
        suspects = self.suspects(state.found, coming) | (coming.log_scales() - scales > _COLLAPSING)
        sound = ~suspects * model.weights[:, None]
        # Where no component is sound, the whole data is the measure.
        typical = ((sound * scales).sum(axis=0) + 1e-9 * self._root.log_scales()[0]) / (sound.sum(axis=0) + 1e-9)
        # The half is what a row of a sound component loses, on average, by lying off its mean.
        excess = np.where(suspects & (scales > typical), scales - typical + 0.5, 0)
        score, rows = state.score - float(np.vecdot(model.weights, excess.sum(axis=1))), em.weight / em.row_weight
        parameters = parameter_count(em.update.covariance_type, model.k, em.rows.d)
        return Judged(state, score, information_criterion(score * rows, parameters, rows), np.any(suspects, axis=1))

    def suspects(self, moments: Moments, model: Mixture) -> HostArray:
        """Mark the (k, d) variances that rest on too few rows, or sit on a floor that the whole data is clear of."""
        is_shared = len(model.factors) < model.k
        least_rows = 0 if is_shared else 2 * self._em.rows.d + 2 if moments.is_full else 4
        is_starved = moments.weights < least_rows * self._em.row_weight
        return np.broadcast_to(is_starved[:, None] | (model.floored & ~self._root.floored), moments.means.shape)
