"""Updating a mixture from one batch of rows, by stepwise EM (Cappé and Moulines, 2009)."""

from typing import Any

import numpy as np

from anyclust.algorithms.mixture.em import EM, Estimate
from anyclust.algorithms.mixture.fit import MixtureResult, result_of
from anyclust.algorithms.mixture.model import Mixture, parameter_count
from anyclust.algorithms.mixture.options import MixtureOptions
from anyclust.core.inputs import home_of
from anyclust.core.moments import Moments, diagonals
from anyclust.rows import open_rows

_ROWS_PER_PARAMETER = 50  # that are remembered in full
_MEMORY_POWER = 0.6  # beyond those, the rows that are remembered grow as this power of the rows seen


def update_mixture(
    X: object, sample_weight: object, device: object, options: MixtureOptions, model: Mixture, seen: dict[str, Any]
) -> tuple[MixtureResult, dict[str, Any]]:
    """Return the new model, and what has been seen: a weight, a count of rows and, after a batch, their moments."""
    with open_rows(X, sample_weight, device) as rows:
        em = EM.over(rows, options)
        past = Moments(*seen["moments"]) if "moments" in seen else _moments_behind(model, options)
        batch = em.evaluate(model)
        weight, count = seen["weight"] + em.weight, seen["rows"] + em.row_count
        share = _new_share(em.weight / weight, count, model, options)
        past = past._replace(weights=past.weights * ((1 - share) / past.weights.sum()))
        moments = past.merge(batch.found._replace(weights=batch.found.weights * (share / em.weight)))
        state = Estimate(em.update(moments).rounded(rows.dtype), batch.score, None, history=(batch.score,))
        result = result_of(state, None, em, home_of(X))
    return result, {"weight": weight, "rows": count, "moments": list(moments)}


def _new_share(share: float, rows: float, model: Mixture, options: MixtureOptions) -> float:
    """Let a batch count for more than its share of the weight, since old rows were shared out by poorer models."""
    enough = _ROWS_PER_PARAMETER * parameter_count(options.covariance_type, *model.means.shape)
    boost: float = max(rows / enough, 1.0) ** (1 - _MEMORY_POWER) if model.k > 1 else 1.0
    return boost * share / (1 + (boost - 1) * share)


def _moments_behind(model: Mixture, options: MixtureOptions) -> Moments:
    """Return moments whose M-step gives `model`."""
    count, width = model.means.shape
    covariances = np.broadcast_to(model.covariances, (count, width, width)[: model.covariances.ndim]).copy()
    diagonals(covariances)[:] -= options.absolute_floor or 0.0
    return Moments(model.weights, model.means, covariances)
