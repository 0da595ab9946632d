"""How much each column of numbers counts against the categories."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from anyclust.algorithms.faults import explain_non_finite
from anyclust.algorithms.prototypes.options import PrototypeOptions
from anyclust.core.arrays import Array, HostArray, to_host
from anyclust.core.prototypes import Blend, MixedBlock
from anyclust.core.statistics import Listing, Total
from anyclust.core.tiling import tiles
from anyclust.rows import Rows

_GAMMA_PER_DEVIATION = 0.5  # Huang (1997) suggests a third to two thirds


def balanced(rows: Rows, plain: Blend, options: PrototypeOptions) -> tuple[Rows, Blend]:
    """Return the rows under the blend that the options ask for, and that blend."""
    if not len(plain.factors):
        blend = replace(plain, gamma=1.0 if options.gamma is None else options.gamma)
    else:
        means, deviations = _means_and_deviations(rows)
        factors = 1 / np.where(deviations > 0, deviations, 1.0) if options.standardises else plain.factors
        gamma = options.gamma
        if gamma is None:
            spreads = (factors * deviations)[deviations > 0]
            gamma = _GAMMA_PER_DEVIATION * float(spreads.mean()) if spreads.size else 1.0
        # Nothing is known of a column whose numbers are all missing, so later rows are not judged by it.
        blend = Blend(plain.sizes, np.where(np.isnan(means), 0.0, factors), np.nan_to_num(means), gamma)

    def change(block: Any) -> Any:
        return replace(block, blend=blend)

    return rows.view(change), blend


def _means_and_deviations(rows: Rows) -> tuple[HostArray, HostArray]:
    """Leave out missing numbers. Working in shares of each column's range keeps squares from overflowing."""
    ends = np.array(rows.reduce(_ends).items)
    least = ends[:, 0].min(axis=0)
    spans = ends[:, 1].max(axis=0) - least
    if np.isposinf(spans).any():
        raise explain_non_finite(rows)
    units = np.where(spans > 0, spans, 1.0)
    weights, sums, _ = rows.reduce(lambda block: _powers(block, least, units)).amount
    means = least + units * (sums / weights)
    squares = rows.reduce(lambda block: _powers(block, means, units)).amount[2]
    return means, units * np.sqrt(squares / weights)


def _tiles(block: MixedBlock) -> list[tuple[Array, Array]]:
    """Return tiles of the numbers, a column in each row, with their weights."""
    parts = tiles(block, 8 * block.numbers.shape[1])
    return [(part.numbers.T, part.weighted(part.space.full(part.n, 1.0))) for _, part in parts]


def _ends(block: Any) -> Listing[HostArray]:
    xp, ends = block.space.xp, []
    for numbers, weights in _tiles(block):
        is_absent = xp.isnan(numbers) | (weights == 0)
        least = xp.min(xp.where(is_absent, math.inf, numbers), axis=1)
        ends.append(xp.stack([least, xp.max(xp.where(is_absent, -math.inf, numbers), axis=1)]))
    return Listing(list(to_host(xp.stack(ends))))


def _powers(block: Any, origin: HostArray, units: HostArray) -> Total:
    """Sum the powers 0, 1 and 2 of (x - origin) / units by weight."""
    space, xp, sums = block.space, block.space.xp, block.space.full((3, len(origin)), 0.0)
    start, scale = space.put(origin[:, None]), space.put(units[:, None])
    for numbers, weights in _tiles(block):
        counted = xp.where(xp.isnan(numbers), 0.0, weights)
        gaps = xp.where(counted > 0, (numbers - start) / scale, 0.0)
        terms = counted * gaps
        sums += xp.stack([xp.sum(part, axis=1) for part in (counted, terms, terms * gaps)])
    return Total(to_host(sums))
