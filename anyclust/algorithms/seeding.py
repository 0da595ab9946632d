"""Ways to choose starting points from the rows. Each returns `count` float64 points.

When the rows run out of distinct places, the first point is repeated. Repeats own no rows.
"""

import math

import numpy as np

from anyclust import primitives
from anyclust.algorithms.faults import explain_non_finite
from anyclust.algorithms.sampling import (
    Chosen,
    draw_by_distance,
    draw_by_weight,
    draw_distinct,
    farthest_rows,
)
from anyclust.core.arrays import Array, HostArray, to_host
from anyclust.core.block import Block
from anyclust.rows import Rows

_MOST_CANDIDATES = 512
_CHOSEN_PER_NEW = 8


def padded(rows: Rows, points: Array, count: int) -> Array:
    if points.shape[0] == count:
        return points
    return rows.space.take(points, np.where(np.arange(count) < points.shape[0], np.arange(count), 0))


def first_point(rows: Rows, rng: np.random.Generator) -> Chosen:
    return Chosen(points_at(rows, draw_by_weight(rows, rng)))


def points_at(rows: Rows, indices: HostArray) -> Array:
    points = rows.take(indices).exact()
    if not to_host(rows.space.xp.all(rows.space.xp.isfinite(points))):
        raise explain_non_finite(rows)
    return points


def random_rows(rows: Rows, count: int, rng: np.random.Generator) -> Array:
    return padded(rows, points_at(rows, draw_distinct(rows, count, rng)), count)


def farthest_first(rows: Rows, count: int, rng: np.random.Generator) -> Array:
    return padded(rows, add_farthest(rows, first_point(rows, rng), count).points, count)


def add_farthest(rows: Rows, chosen: Chosen, count: int) -> Chosen:
    """Add the row that is farthest from all points so far, until there are `count` or no row lies apart."""
    while chosen.count < count and (index := farthest_rows(rows, chosen.reach, 1)).size:
        chosen = chosen.extended(rows, rows.take(index).exact())
    return chosen


def plus_plus(rows: Rows, count: int, rng: np.random.Generator) -> Array:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007)."""
    return padded(rows, add_greedily(rows, first_point(rows, rng), count, rng).points, count)


def add_greedily(
    rows: Rows, chosen: Chosen, count: int, rng: np.random.Generator, per_new: int = _CHOSEN_PER_NEW
) -> Chosen:
    """Add points, each the best of a few rows drawn by squared distance, until there are `count`.

    One pass scores the candidates for several points, one for every `per_new` already chosen.
    """
    trials = 2 + int(math.log(count))
    while chosen.count < count:
        wanted = min(count - chosen.count, max(chosen.count // per_new, 1), _MOST_CANDIDATES // trials)
        # A few spare draws stand in for those that an earlier winner of the batch rejects.
        indices = draw_by_distance(rows, chosen, trials * wanted + (wanted - 1) * 2 // 3, rng)
        if not indices.size:
            break
        pool = rows.take(indices)
        candidates = pool.exact()
        gains = chosen.gains(rows, candidates)
        winners = _first_greatest(gains) if wanted == 1 else _winners(chosen, pool, gains, trials, rng)[:wanted]
        chosen = chosen.extended(rows, rows.space.take(candidates, winners))
    return chosen


def _first_greatest(gains: HostArray) -> HostArray:
    """Take the first of gains that are equal to rounding, so that every device takes the same."""
    return np.flatnonzero(gains >= gains.max() * (1 - 1e-8))[:1]


def _winners(chosen: Chosen, pool: Block, gains: HostArray, trials: int, rng: np.random.Generator) -> HostArray:
    """Play several rounds with candidates that were drawn and scored before the first.

    A candidate stays with probability (its distance now) / (its distance when drawn), which makes
    it an exact draw from the present distribution. Its gain is discounted by the same ratio.
    """
    drawn_at = to_host(primitives.nearest(pool, chosen.points)[1])
    ratios = to_host(primitives.pairwise(pool, pool.exact())) / drawn_at
    ratio, luck = np.ones(len(gains)), rng.random(len(gains))
    winners, start = [], 0
    while len(entrants := start + np.flatnonzero(luck[start:] < ratio[start:])[:trials]) == trials:
        winners.append(entrants[_first_greatest(gains[entrants] * ratio[entrants])[0]])
        ratio, start = np.minimum(ratio, ratios[:, winners[-1]]), entrants[-1] + 1
    return np.array(winners)
