"""Updating centres from one batch of rows (Sculley, "Web-Scale K-Means Clustering", 2010)."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from anyclust import primitives
from anyclust.algorithms.faults import explain_non_finite
from anyclust.algorithms.geometry import Euclidean
from anyclust.algorithms.sampling import Chosen, draw_by_distance
from anyclust.core.arrays import Array, HostArray, space_of, squared_lengths, to_host
from anyclust.core.block import Block, Memo
from anyclust.core.statistics import ClusterSums
from anyclust.rows import Rows

_STEPS_PER_REVIEW = 8
_SPLIT_GAIN = 0.3  # the share of one cluster's inertia that another centre is reckoned to save
_NUDGE = 0.02  # of the way from a centre to one of its rows


class Running(NamedTuple):
    """Running means. A cosine centre is its mean at unit length."""

    means: Array
    centres: Array
    counts: HostArray  # (k,) the weight behind each mean
    ages: HostArray  # (k,) the weight of all rows since each centre was placed
    steps: int
    seed: int
    squares: float = math.inf  # the mean squared distance of the last batch, before it moved the centres

    @staticmethod
    def at(centres: Array, rng: np.random.Generator) -> "Running":
        nothing = np.zeros(centres.shape[0])
        return Running(centres, centres, nothing, nothing, 0, int(rng.integers(2**63)))


@dataclass(frozen=True)
class Online:
    geometry: Euclidean
    reassignment_ratio: float
    spares: Memo | None = None  # for batches that are each one block, in this thread

    def absorb(self, state: Running, batch: Rows, kept: float = 1.0) -> Running:
        """Add a batch to the means, in which the earlier rows keep the share `kept` of their weight."""
        space, centres, spares = batch.space, state.centres, self.spares

        def sum_once(block: Block) -> ClusterSums:
            return primitives.lloyd(replace(block, memo=Memo(block.memo.budget, spares or Memo())), centres)

        sums = batch.reduce(sum_once)
        weights, squares = to_host(sums.weights), float(to_host(sums.scatter).sum())
        if not math.isfinite(squares):
            raise explain_non_finite(batch)
        weight, counts, means = float(weights.sum()), kept * state.counts + weights, sums.offsets
        if centres is not state.means:
            means += sums.weights[:, None] * (centres - state.means)
        means *= space.put(1 / np.where(counts > 0, counts, np.inf))[:, None]
        means += state.means
        centres, ages = self.geometry.centres(means, centres), kept * state.ages + weight
        state = Running(means, centres, counts, ages, state.steps + 1, state.seed, squares / weight)
        is_due = state.steps % _STEPS_PER_REVIEW == 1
        return self._reassigned(state, batch, weight / batch.n) if is_due else state

    def _starved(self, state: Running, batch: Rows, row_weight: float) -> HostArray:
        """Return the centres that get few rows, unless those lie so far from all others that they earn their place."""
        shares = state.counts / state.ages
        few = np.flatnonzero(shares < self.reassignment_ratio * shares.max())
        if not few.size or len(shares) == 1:
            return few[:0]
        gaps = to_host(primitives.nearest(Block(batch.space.take(state.centres, few)), state.centres, 2)[1])[:, 1]
        # One row more than it has had, so that a centre is not judged before its rows could have come.
        losses = (state.counts[few] + row_weight) / state.ages[few] * gaps
        starved: HostArray = few[losses <= _SPLIT_GAIN * state.squares / len(shares)]
        return starved

    def _reassigned(self, state: Running, batch: Rows, row_weight: float) -> Running:
        """Move starved centres to rows of the batch, drawn as k-means++ would."""
        starved = self._starved(state, batch, row_weight)[: batch.n // 2]
        if not starved.size:
            return state
        rng, chosen = np.random.default_rng([state.seed, state.steps]), Chosen(state.centres)
        indices = np.unique(draw_by_distance(batch, chosen, len(starved), rng))
        if not indices.size:
            return state
        drawn = batch.take(indices)
        points = drawn.exact()
        gains = chosen.gains(batch, points)
        is_lonely = gains / (row_weight * batch.n) <= _SPLIT_GAIN * state.squares / len(state.counts)
        owners = to_host(primitives.labels(drawn, state.centres))
        return self._placed(state, starved[: len(indices)], points, owners, is_lonely)

    def _placed(
        self, state: Running, moved: HostArray, points: Array, owners: HostArray, is_lonely: HostArray
    ) -> Running:
        """Put centres on points. Where one would starve again, it splits the point's cluster in that direction.

        In many dimensions, as with text, a row is nearer to any broad mean than to another row.
        """
        space, places = space_of(points), np.arange(len(state.counts))
        back = space.put(np.where(is_lonely, 1 - _NUDGE, 0.0))[:, None]
        points = points + back * (space.take(state.means, owners) - points)
        places[moved] = len(places) + np.arange(len(moved))
        means = space.take(space.xp.concat([state.means, points]), places)
        counts, ages = state.counts / (1 + np.bincount(owners, is_lonely, len(places))), state.ages.copy()
        counts[moved], ages[moved] = is_lonely * counts[owners], is_lonely * ages[owners]
        centres = self.geometry.centres(means, state.centres)
        return state._replace(means=means, centres=centres, counts=counts, ages=ages)


def shift_between(state: Running, earlier: Running, rows: Rows) -> float:
    return rows.space.read(rows.space.xp.sum(squared_lengths(state.centres - earlier.centres)))[0]
