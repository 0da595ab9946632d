"""The starting medoids for each kind of `init`: different rows, which have weight if enough do."""

import math
from typing import Any

import numpy as np

from anyclust.algorithms.medoids.columns import Columns
from anyclust.algorithms.medoids.swaps import ROUNDING
from anyclust.algorithms.sampling import draw_distinct
from anyclust.core.arrays import HostArray, to_host
from anyclust.core.block import Block
from anyclust.core.inputs import as_numbers
from anyclust.primitives.medoids import swap_changes
from anyclust.rows import ResidentRows


def starting_medoids(columns: Columns, method: str, count: int, rng: np.random.Generator) -> HostArray:
    if method == "random":
        chosen = draw_distinct(ResidentRows(columns.block), count, rng)
    elif method == "heuristic":
        chosen = np.argsort(_losses_with_each(columns, np.full(columns.n, math.inf)), stable=True)[:count]
    else:
        chosen = _build(columns, count) if method == "build" else _plus_plus(columns, count, rng)
    return _filled(columns, chosen, count)


def given_medoids(columns: Columns, init: Any, count: int) -> HostArray:
    """Check row numbers."""
    chosen = to_host(as_numbers(init, "init"))
    if chosen.shape != (count,) or chosen.dtype.kind not in "iu" or len(set(chosen.tolist())) < count:
        raise ValueError(f"init must hold {count} different row numbers, or {count} rows, but is {init!r:.100}.")
    if chosen.min() < 0 or chosen.max() >= columns.n:
        raise ValueError(f"init holds row numbers from {chosen.min()} to {chosen.max()}, but X has {columns.n} rows.")
    return chosen.astype(np.int64)


def nearest_rows(columns: Columns, distances: HostArray) -> HostArray:
    """Return a different row for each column of distances: the nearest that is left."""
    penalties, chosen = np.where(columns.weights > 0, 0, distances.max() + 1), []
    for column in distances.T:
        chosen.append(np.argmin(column + penalties))
        penalties[chosen[-1]] = math.inf
    return np.array(chosen)


def _filled(columns: Columns, chosen: HostArray, count: int) -> HostArray:
    """Add rows if the distinct ones ran out. They own no rows."""
    if len(chosen) == count:
        return chosen
    spare = np.argsort(columns.weights == 0, stable=True)[:count]
    return np.concatenate([chosen, spare[~np.isin(spare, chosen)]])[:count]


def _plus_plus(columns: Columns, count: int, rng: np.random.Generator) -> HostArray:
    """Each is the best of a few rows that are drawn by weight times distance."""
    masses, reach = columns.weights, np.full(columns.n, math.inf)
    chosen: list[int] = []
    while len(chosen) < count and (running := masses.cumsum())[-1] > 0:
        shares = rng.random(2 + int(math.log(count))) * math.nextafter(running[-1], 0)
        drawn = running.searchsorted(shares, side="right")
        reaches = np.minimum(columns.at(drawn).T, reach, order="C")
        best = _first_least((reaches * columns.weights).sum(axis=1))
        chosen.append(drawn[best])
        reach = np.maximum(reaches[best], 0)
        reach[drawn[best]] = 0
        masses = columns.weights * reach
    return np.array(chosen, np.int64)


def _build(columns: Columns, count: int) -> HostArray:
    """Each is the best of all rows, as in PAM (Kaufman and Rousseeuw, 1990)."""
    reach, chosen = np.full(columns.n, math.inf), np.empty(0, np.int64)
    while len(chosen) < count and np.any(reach[columns.weights > 0] > 0):
        losses = _losses_with_each(columns, reach)
        losses[chosen] = math.inf
        chosen = np.append(chosen, _first_least(losses))
        reach = np.minimum(reach, columns.at(chosen[-1:])[:, 0])
        reach[chosen] = 0
    return chosen


def _losses_with_each(columns: Columns, reach: HostArray) -> HostArray:
    """Return the loss if each row joined the medoids: the price of its replacing one that is 0 from all rows."""
    space = columns.space
    owners, first, second = space.full(columns.n, 0, "int32"), space.full(columns.n, 0.0), space.put(reach)
    blocks = (Block(columns.slab(span), columns.block.weights, targets=owners) for span in columns.spans)
    losses = to_host(space.xp.concat([swap_changes(block, first, second, 1)[0, :] for block in blocks]))
    return np.where(columns.weights > 0, losses, math.inf)


def _first_least(losses: HostArray) -> int:
    return int(np.argmax(losses <= losses.min() + ROUNDING * abs(losses.min())))
