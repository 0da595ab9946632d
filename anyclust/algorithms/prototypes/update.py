"""What k-prototypes changes in k-means's loop and in its refinement."""

from dataclasses import dataclass, field
from typing import cast

import numpy as np

from anyclust import primitives
from anyclust.algorithms.kmeans.lloyd import Clustering, Lloyd
from anyclust.algorithms.kmeans.refine import Refiner
from anyclust.algorithms.sampling import Chosen
from anyclust.algorithms.seeding import add_farthest
from anyclust.core.arrays import Array, HostArray, squared_lengths, to_host
from anyclust.core.prototypes import Blend, PrototypeSums, Tally

_TIE = 1 - 1e-12  # weights that differ only by rounding tie, so that every device takes the same


@dataclass(frozen=True)
class PrototypeLloyd(Lloyd):
    blend: Blend = field(kw_only=True)

    def means(self, state: Clustering) -> Array:
        """Return each cluster's mean numbers and commonest categories. What it has no rows for stays."""
        sums, points, p = cast(PrototypeSums, state.sums), to_host(state.centres).copy(), len(self.blend.factors)
        if p:
            present = to_host(sums.present)
            points[:, :p] += to_host(sums.offsets) / np.where(present > 0, present, np.inf)
        points[:, p:] = _modes(sums.tally, self.blend.starts, points[:, p:])
        return self.rows.space.put(points)

    def squared_steps(self, centres: Array, previous: Array) -> Array:
        space, p = self.rows.space, len(self.blend.factors)
        changes = space.put(space.xp.count_nonzero(centres[:, p:] != previous[:, p:], axis=1), "float64")
        moves = (centres[:, :p] - previous[:, :p]) * space.put(self.blend.factors)
        return changes * self.blend.gamma + squared_lengths(moves)

    def _relocate(self, state: Clustering) -> Array | None:
        """Take the farthest rows one at a time, since such tables are full of repeated rows."""
        space, means, is_empty = self.rows.space, self.means(state), to_host(state.sums.weights) == 0
        kept = Chosen(space.take(means, np.flatnonzero(~is_empty)))
        found = to_host(add_farthest(self.rows, kept, state.k).points)[kept.count :]
        if not len(found):
            return None
        points = to_host(means).copy()
        points[np.flatnonzero(is_empty)[: len(found)]] = found
        return space.put(points)


def _modes(tally: Tally, starts: HostArray, previous: HostArray) -> HostArray:
    """Return the commonest code of each cluster and column. A tie keeps the previous one, else the lowest."""
    firsts = (np.arange(len(previous))[:, None] * starts[-1] + starts[:-1]).ravel()
    groups, most = firsts.searchsorted(tally.keys, side="right") - 1, np.zeros(len(firsts))
    np.maximum.at(most, groups, tally.weights)
    is_best = tally.weights >= most[groups] * _TIE
    groups, modes = groups[is_best], np.where(most > 0, np.inf, previous.ravel())
    codes = (tally.keys[is_best] - firsts[groups]).astype(np.float64)
    np.minimum.at(modes, groups, codes)
    is_kept = codes == previous.ravel()[groups]
    modes[groups[is_kept]] = codes[is_kept]
    return modes.reshape(previous.shape)


class PrototypeRefiner(Refiner):
    def _may_gain(self, state: Clustering) -> bool:
        return state.squares > 0

    def _shrunk(self, grown: Clustering, best: Clustering) -> Array:
        """Remove the centres whose rows lose least by going elsewhere. Modes have no cheap cost of merging."""
        lloyd, state = cast(PrototypeLloyd, self._lloyd), grown
        while state.k > best.k:
            means = lloyd.means(state)
            gaps = to_host(primitives.pairwise(lloyd.blend.rows_at(means), means))
            utility = to_host(cast(PrototypeSums, state.sums).utility)
            state = lloyd.evaluate(lloyd.rows.space.take(means, _survivors(utility, gaps, -((best.k - state.k) // 2))))
        return lloyd.means(state)


def _survivors(utility: HostArray, gaps: HostArray, count: int) -> HostArray:
    """Remove up to `count` centres, sparing the nearest to each, since that one takes over its rows."""
    neighbours = np.where(np.eye(len(gaps), dtype=bool), np.inf, gaps).argmin(axis=1)
    is_kept, is_spared = np.ones(len(gaps), bool), np.zeros(len(gaps), bool)
    # Single precision makes ties of utilities that differ only by rounding.
    for centre in np.argsort((utility / (utility.max() or 1)).astype(np.float32), stable=True):
        if count and not is_spared[centre]:
            is_kept[centre], is_spared[neighbours[centre]], count = False, True, count - 1
    return np.flatnonzero(is_kept)
