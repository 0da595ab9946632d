"""Choosing rows by weight and by their distance from points that are already chosen."""

import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from anyclust import primitives
from anyclust.algorithms.faults import explain_non_finite
from anyclust.core.arrays import Array, HostArray, to_host
from anyclust.core.block import Block
from anyclust.core.statistics import Listing, TopRows, Total
from anyclust.core.tiling import tile_rows
from anyclust.rows import Rows

_SEGMENT = 128
_LEAST_SEGMENTED_ROWS = 16_384


@dataclass
class _Reach:
    """A block's memo: each row's distance from the nearest of the first `absorbed` points of a chain."""

    chain: object
    absorbed: int
    distances: Array


class Chosen:
    """Points that are added to but never changed, so that distances to them can be kept."""

    def __init__(self, points: Array, chain: object = None) -> None:
        self.points = points
        self.count: int = points.shape[0]
        self._chain = chain or uuid.uuid4()

    def extended(self, rows: Rows, points: Array) -> "Chosen":
        return Chosen(rows.space.xp.concat([self.points, points]), self._chain)

    def reach(self, block: Block) -> Array:
        """Return each row's squared distance from the nearest point."""
        memo = block.memo.get(_Reach)
        if memo is None or memo.chain != self._chain or memo.absorbed > self.count:
            if self.count > 16:
                distances = primitives.nearest(block, self.points)[1][:, 0]
                return block.memo.keep(_Reach(self._chain, self.count, distances)).distances
            memo = block.memo.keep(_Reach(self._chain, 0, block.space.wide.full(block.n, math.inf)))
        if memo.absorbed < self.count:
            memo.distances = primitives.shorten(block, self.points[memo.absorbed :, :], memo.distances)
            memo.absorbed = self.count
        return memo.distances

    def gains(self, rows: Rows, candidates: Array) -> HostArray:
        """Return how much adding each candidate would lower the weighted sum of those distances."""
        return to_host(rows.reduce(lambda block: Total(primitives.gains(block, candidates, self.reach(block)))).amount)


def draw_by_weight(rows: Rows, rng: np.random.Generator) -> HostArray:
    """Draw the index of one row."""
    return _at_shares_of_weight(rows, rng.random(1))


def spaced_by_weight(rows: Rows, count: int) -> HostArray:
    """Return `count` indices at equal steps of weight. Heavy rows are repeated."""
    return _at_shares_of_weight(rows, (np.arange(count) + 0.5) / count)


def weight_and_count(rows: Rows) -> tuple[float, float]:
    """Return the sum of the weights, and the rows that they stand for: at least one for each weight above 0."""
    if not rows.is_weighted:
        return rows.n, rows.n
    xp = rows.space.xp
    totals = rows.reduce(lambda block: Total(xp.stack([xp.sum(block.weights), xp.sum(xp.sign(block.weights))])))
    weight, count = to_host(totals.amount).tolist()
    return weight, max(weight, count)


def host_weights(rows: Rows) -> HostArray:
    return np.concatenate(rows.reduce(lambda block: Listing([to_host(block.weights)])).items)


def weighted_draws(rows: Rows) -> Callable[[HostArray], HostArray]:
    """Return a function from uniform numbers to rows drawn by weight, for many calls."""
    if rows.passes_are_dear or not rows.is_weighted:
        return partial(_at_shares_of_weight, rows)
    running = host_weights(rows).cumsum()
    return lambda shares: running.searchsorted(np.minimum(shares * running[-1], np.nextafter(running[-1], 0)), "right")


def _at_shares_of_weight(rows: Rows, shares: HostArray) -> HostArray:
    return _draw(rows, lambda block: block.weights, shares) if rows.is_weighted else (shares * rows.n).astype(np.int64)


def draw_by_distance(rows: Rows, chosen: Chosen, count: int, rng: np.random.Generator) -> HostArray:
    """Draw indices, with replacement, by weight times squared distance. Empty if every such product is 0."""
    return _draw(rows, lambda block: block.weighted(chosen.reach(block)), rng.random(count))


def _draw(rows: Rows, mass: Callable[[Block], Array], shares: HostArray) -> HostArray:
    """Return the rows at which the running total of `mass` passes each of `shares` of the whole."""
    size = _SEGMENT if rows.n > _LEAST_SEGMENTED_ROWS else 1
    if size > 1 and rows.passes_are_dear:  # The totals may have far to travel.
        size = max(size, math.isqrt(rows.n) // 8)
    segments = rows.reduce(lambda block: Listing([_segment_totals(block, mass(block), size)])).items
    running = np.concatenate([totals for _, totals in segments]).cumsum()
    whole = float(running[-1])
    if not math.isfinite(whole):
        raise explain_non_finite(rows)
    if whole == 0:
        return np.empty(0, np.int64)
    targets = np.minimum(shares * whole, math.nextafter(whole, 0))
    hit = running.searchsorted(targets, side="right")
    if size == 1:
        return hit
    starts = np.concatenate([np.arange(span.start, span.stop, size) for span, _ in segments])[hit]
    remainders = targets - np.where(hit > 0, running[hit - 1], 0)
    located: HostArray = rows.reduce(lambda block: Total(_locate(block, mass, starts, size, remainders))).amount
    return located


def _segment_totals(block: Block, masses: Array, size: int) -> tuple[range, HostArray]:
    xp, whole = block.space.wide.xp, block.n // size * size
    if size > 1:
        parts = [xp.sum(xp.reshape(masses[:whole], (whole // size, size)), axis=1)]
        masses = xp.concat([*parts, xp.sum(masses[whole:], keepdims=True)] if whole < block.n else parts)
    return range(block.first, block.first + block.n), to_host(masses)


def _locate(
    block: Block, mass: Callable[[Block], Array], starts: HostArray, size: int, remainders: HostArray
) -> HostArray:
    """Finish the draws that fell in a segment of this block. Others get 0."""
    mine, found = np.flatnonzero((starts >= block.first) & (starts < block.first + block.n)), np.zeros_like(starts)
    masses, step = mass(block) if mine.size else None, tile_rows(block, 8 * size)
    for draws in (mine[at : at + step] for at in range(0, len(mine), step)):
        places = starts[draws, None] - block.first + np.arange(size)
        inside = to_host(block.space.wide.take(masses, np.minimum(places, block.n - 1).ravel()))
        running = np.cumsum(inside.reshape(places.shape) * (places < block.n), axis=1)
        targets = np.minimum(remainders[draws], np.nextafter(running[:, -1], 0))
        found[draws] = starts[draws] + np.sum(running <= targets[:, None], axis=1)
    return found


def draw_distinct(rows: Rows, count: int, rng: np.random.Generator) -> HostArray:
    """Draw up to `count` indices by weight, without replacement."""
    if not rows.is_weighted:
        return rng.choice(rows.n, count, replace=False)
    seed = int(rng.integers(2**63))

    def keys(block: Block) -> Array:
        # Skipping ahead gives each row the same number however the rows are split into blocks.
        uniform = np.random.Generator(np.random.PCG64(seed).advance(block.first)).random(block.n)
        return block.weighted(block.space.wide.put(-1 / np.log(uniform)))

    return top_rows(rows, keys, count)


def farthest_rows(rows: Rows, distances: Callable[[Block], Array], count: int) -> HostArray:
    """Return up to `count` rows that have weight and a distance above 0, farthest first."""

    def scores(block: Block) -> Array:
        measured = distances(block)
        return measured if block.weights is None else measured * block.space.wide.xp.sign(block.weights)

    return top_rows(rows, scores, count)


def top_rows(rows: Rows, score: Callable[[Block], Array], count: int) -> HostArray:
    """Return up to `count` rows whose score is above 0, highest first."""
    top = rows.reduce(lambda block: _top_of(block, score(block), count))
    if not np.isfinite(top.scores).all():
        raise explain_non_finite(rows)
    return top.indices[top.scores > 0]


def _top_of(block: Block, scores: Array, count: int) -> TopRows:
    wide = block.space.wide
    if count == 1:
        best = wide.xp.argmax(scores, keepdims=True)
        return TopRows(1, to_host(wide.take(scores, best)), to_host(best) + block.first)
    host = to_host(scores)
    host = np.where(np.isnan(host), np.inf, host)
    last = np.partition(host, -min(count, block.n))[-min(count, block.n)]
    above = np.flatnonzero(host > last)
    best = np.concatenate([above[np.argsort(-host[above], stable=True)], np.flatnonzero(host == last)[:count]])
    return TopRows(count, host[best[:count]], best[:count] + block.first)


def draw_indices(count: int, size: int, rng: np.random.Generator) -> HostArray:
    """Draw at most `size` of `count` rows, in rising order."""
    return np.arange(count) if count <= size else np.sort(rng.choice(count, size, replace=False))
