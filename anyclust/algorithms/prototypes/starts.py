"""The starting prototypes for each kind of `init`."""

from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from anyclust import primitives
from anyclust.algorithms import seeding
from anyclust.algorithms.prototypes.intake import point_order
from anyclust.algorithms.prototypes.update import PrototypeLloyd
from anyclust.algorithms.sampling import Chosen, top_rows
from anyclust.core.arrays import Array, HostArray, to_host
from anyclust.core.block import Block
from anyclust.core.prototypes import Blend, PrototypeSums
from anyclust.frames.mixed import Schema, encode_table


def starting_points(lloyd: PrototypeLloyd, method: str, count: int, rng: np.random.Generator) -> Array:
    lloyd.rows.forget()
    if method == "cao":
        return _cao(lloyd, count)
    if method == "huang":
        return _huang(lloyd, count, rng)
    return (seeding.random_rows if method == "random" else seeding.plus_plus)(lloyd.rows, count, rng)


def given_points(init: Any, count: int, schema: Schema, blend: Blend) -> HostArray:
    """Return a table of prototypes, laid out as the data is, as points."""
    order, p = point_order(schema), len(blend.factors)
    points = to_host(encode_table(init, schema, "init"))[:, order]
    if len(points) != count:
        raise ValueError(f"init has {len(points)} rows, but n_clusters is {count}. Pass one row for each cluster.")
    for row, place in np.argwhere(points[:, p:] >= blend.sizes)[:1]:
        raise ValueError(f"init has a category at row {row}, column {order[p + place]}, that is not in X.")
    points[:, :p] = np.where(np.isnan(points[:, :p]), blend.fills, points[:, :p])
    return points


def _shares(lloyd: PrototypeLloyd) -> HostArray:
    """Return each category's share of the rows' weight, column after column."""
    blend = lloyd.blend
    middle = lloyd.rows.space.put(np.concatenate([blend.fills, np.zeros(len(blend.sizes))])[None])
    sums, shares = cast(PrototypeSums, lloyd.evaluate(middle).sums), np.zeros(blend.starts[-1])
    shares[sums.tally.keys] = sums.tally.weights / to_host(sums.weights)
    return shares


def _huang(lloyd: PrototypeLloyd, count: int, rng: np.random.Generator) -> Array:
    """Draw each category by its frequency, then take the nearest row that is new (Huang, 1998)."""
    rows, blend, shares = lloyd.rows, lloyd.blend, _shares(lloyd)
    drawn = to_host(seeding.random_rows(rows, count, rng)).copy()
    for column, (start, size) in enumerate(zip(blend.starts, blend.sizes, strict=False), len(blend.factors)):
        drawn[:, column] = rng.choice(size, count, p=shares[start : start + size])

    def closeness(target: Array, chosen: Chosen, block: Block) -> Array:
        return _if_new(block, chosen, 1 / (1 + primitives.nearest(block, target)[1][:, 0]))

    chosen = Chosen(rows.space.full((0, rows.d), 0.0))
    for target in drawn:
        if (index := top_rows(rows, partial(closeness, rows.space.put(target[None]), chosen), 1)).size:
            chosen = chosen.extended(rows, rows.take(index).exact())
    return seeding.padded(rows, chosen.points, count)


class _Density(NamedTuple):
    """A block's memo."""

    amounts: Array


def _cao(lloyd: PrototypeLloyd, count: int) -> Array:
    """Take rows whose categories are common, and that are far from those before (Cao, Liang and Bai, 2009)."""
    rows, starts, shares = lloyd.rows, lloyd.blend.starts, lloyd.rows.space.put(_shares(lloyd))

    def merit(chosen: Chosen, block: Block) -> Array:
        density = block.memo.get(_Density) or block.memo.keep(_density(block, starts, shares))
        return _if_new(block, chosen, density.amounts * chosen.reach(block) if chosen.count else density.amounts)

    chosen = Chosen(rows.space.full((0, rows.d), 0.0))
    while chosen.count < count and (index := top_rows(rows, partial(merit, chosen), 1)).size:
        chosen = chosen.extended(rows, rows.take(index).exact())
    return seeding.padded(rows, chosen.points, count)


def _density(block: Block, starts: HostArray, shares: Array) -> _Density:
    space = block.space
    amounts = space.full(block.n, float(len(starts) == 1))
    for column, start in enumerate(starts[:-1].tolist()):
        amounts += space.take(shares, space.put(block.values[:, column], "int64") + start)
    return _Density(amounts)


def _if_new(block: Block, chosen: Chosen, scores: Array) -> Array:
    """Make 0 the scores of rows that have no weight, or that are the same as a chosen point."""
    xp = block.space.xp
    return xp.where(block.weighted(xp.sign(chosen.reach(block))) > 0, scores, 0.0)
