"""The mean of each given group of rows, and how far its rows lie from that."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from anyclust.algorithms.faults import explain_non_finite
from anyclust.algorithms.geometry import Euclidean
from anyclust.core.arrays import HostArray, to_host
from anyclust.core.statistics import GroupSums
from anyclust.primitives.groups import group_sums
from anyclust.rows import Rows

_MOST_PASSES = 4
_MOST_CANCELLED = 0.99
_NEGLIGIBLE_STEP = 1e-20  # squared, as a share of a group's mean squared radius


class Spread(NamedTuple):
    """On the host. A mean is a point near it plus a step, which keeps the digits that their sum would lose."""

    weights: HostArray  # (k,)
    points: HostArray  # (k, d)
    steps: HostArray  # (k, d)
    scatter: HostArray  # (k,) weighted sum of squared distances from the mean
    lengths: HostArray  # (k,) weighted sum of distances from the point

    @property
    def means(self) -> HostArray:
        means: HostArray = self.points + self.steps
        return means

    @property
    def centred_means(self) -> HostArray:
        """The means, less that of all rows."""
        gaps: HostArray = self.points - self.points[self.weights.argmax()] + self.steps
        gaps -= np.einsum("k,ki->i", self.weights / self.weights.sum(), gaps)
        return gaps

    def squares(self, geometry: Euclidean) -> float:
        """Return the sum of squared distances from the best centres that `geometry` allows."""
        means = self.means
        gaps = geometry.centres(means, np.broadcast_to(np.eye(1, means.shape[1]), means.shape)) - means
        return float(self.scatter.sum() + np.einsum("k,ki,ki->", self.weights, gaps, gaps))


def sums_about(rows: Rows, points: HostArray) -> GroupSums:
    """Return the sums by target, on the host."""
    sums = GroupSums(*map(to_host, rows.reduce(partial(group_sums, points=rows.space.put(points)))))
    if not math.isfinite(sums.scatter.sum()):
        raise explain_non_finite(rows)
    return sums


def spread_of(rows: Rows, count: int, *, with_lengths: bool = False) -> Spread:
    """Sum about the origin, then about the means found, until little is lost to cancellation.

    Distances cannot be corrected afterwards as their squares can, so `with_lengths` goes on until the
    points are the means.
    """
    means = np.zeros((count, rows.d))
    for _ in range(_MOST_PASSES):
        points, sums = means, sums_about(rows, means)
        steps = sums.offsets / np.where(sums.weights > 0, sums.weights, np.inf)[:, None]
        means, excess = points + steps, np.vecdot(steps, sums.offsets)
        if with_lengths:
            is_settled = (excess <= _NEGLIGIBLE_STEP * sums.scatter).all()
        else:
            is_settled = excess.sum() <= _MOST_CANCELLED * sums.scatter.sum()
        if is_settled or np.array_equal(means, points):
            break
    return Spread(sums.weights, points, steps, np.maximum(sums.scatter - excess, 0), sums.lengths)
