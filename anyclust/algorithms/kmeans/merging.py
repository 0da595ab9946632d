"""Merging the clusters whose union adds least inertia. That is Ward's cost, which needs no pass over the rows."""

import numpy as np

from anyclust import primitives
from anyclust.algorithms.kmeans.lloyd import Clustering, Lloyd
from anyclust.core.arrays import Array, HostArray, squared_lengths, to_host
from anyclust.core.block import Block

_PARTNERS = 8
_FEW_GAPS = 80_000  # up to which tables of all pairs are quicker than a search for partners


def shrunk(lloyd: Lloyd, state: Clustering, count: int) -> Array:
    """Return at most `count` centres, made from those of `state`."""
    means = _merged(to_host(lloyd.means(state)), to_host(state.sums.weights), count)
    return lloyd.geometry.centres(lloyd.rows.space.put(means), state.centres[: len(means), :])


def has_merge_below(means: HostArray, weights: HostArray, cost: float) -> bool:
    """The lightest cluster mostly has one, and is quick to try."""
    lightest = weights.argmin()
    costs = squared_lengths(means - means[lightest]) / (1 / weights + 1 / weights[lightest])
    return bool(np.count_nonzero(costs < cost) > 1 or _merge_costs(means, weights)[2].min() < cost)


def _merge_costs(means: HostArray, weights: HostArray) -> tuple[HostArray, HostArray, HostArray]:
    """Return each cluster's nearest few, their shares of each union's weight, and the inertia that it adds."""
    partners, squares = primitives.nearest(Block(means), means, min(_PARTNERS, len(means)))
    shares = weights[partners] / np.maximum(weights[:, None] + weights[partners], np.finfo(float).tiny)
    costs = np.where(partners == np.arange(len(means))[:, None], np.inf, weights[:, None] * shares * squares)
    return partners, shares, costs


def _merged(means: HostArray, weights: HostArray, count: int) -> HostArray:
    """Merge the clusters whose union adds least inertia, until `count` are left. It overwrites `means`."""
    weights = weights.copy()
    while (surplus := len(means) - count) > 0:
        if len(means) * means.size * surplus <= _FEW_GAPS:
            means, weights = _merged_once(means, weights)
            continue
        partners, shares, costs = _merge_costs(means, weights)
        cheapest = costs.argmin(axis=1)
        is_free, is_kept = np.ones((2, len(means)), bool)
        # Only the cheapest few at once, since a merge changes the costs around it.
        for one in np.argsort(costs.min(axis=1), stable=True)[:surplus]:
            other, share = partners[one, cheapest[one]], shares[one, cheapest[one]]
            if is_free[one] and is_free[other]:
                # The lower index stays, since rounding decides which of the two comes first.
                kept, gone = sorted((one, other))
                means[kept] = means[one] + share * (means[other] - means[one])
                weights[kept] += weights[gone]
                is_free[kept] = is_free[gone] = is_kept[gone] = False
        means, weights = means[is_kept], weights[is_kept]
    return means


def _merged_once(means: HostArray, weights: HostArray) -> tuple[HostArray, HostArray]:
    inverses = 1 / np.maximum(weights, 1e-300)
    costs = squared_lengths(means[:, None] - means) / (inverses[:, None] + inverses)
    costs.flat[:: len(means) + 1] = np.inf
    kept, gone = divmod(int(costs.argmin()), len(means))
    means[kept] += (means[gone] - means[kept]) * (inverses[kept] / (inverses[kept] + inverses[gone]))
    weights[kept] += weights[gone]
    means[gone:-1], weights[gone:-1] = means[gone + 1 :], weights[gone + 1 :]
    return means[:-1], weights[:-1]
