"""Hinge losses of many planes, from matrix products over each tile of rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from anyclust.core.arrays import Array, HostArray, Space, to_host
from anyclust.core.block import Block
from anyclust.core.planes import Hinges, HingeSums
from anyclust.core.sparse import SparseBlock
from anyclust.core.tiling import tiles


class _Tile(NamedTuple):
    rows: Array  # (m, d + 1)
    signs: Array  # (k, m), as are the rest
    costs: Array
    shortfalls: Array
    forces: Array
    bends: Array  # cost / softness in the band, and 0 outside it


def scores(block: Block, planes: HostArray) -> Array:
    if isinstance(block, SparseBlock):
        return block.scaled() @ planes[:, :-1].T + planes[:, -1]
    wide = block.space.wide
    result, normals, offsets = (
        wide.full((block.n, len(planes)), 0.0),
        wide.put(planes[:, :-1].T),
        wide.put(planes[:, -1]),
    )
    for rows, tile in tiles(block, 8 * max(planes.shape)):
        result[rows, :] = tile.exact() @ normals + offsets
    return result


def _clipped(wide: Space, values: Array, ceiling: float) -> Array:
    return wide.xp.minimum(wide.xp.maximum(values, 0.0), ceiling)


def _tiles(block: Block, model: Hinges) -> Iterator[_Tile]:
    wide = block.space.wide
    xp, origin, planes = wide.xp, wide.put(model.origin), wide.put(model.planes)
    positive, own_cost, other_cost, softness = (wide.put(line[:, None]) for line in model.table)
    for _, tile in tiles(block, 8 * max(model.planes.shape)):
        rows = xp.concat([tile.exact() - origin, wide.full((tile.n, 1), 1.0)], axis=1)
        is_own = wide.put(tile.targets, "float64") == positive
        signs, costs = 2 * wide.put(is_own, "float64") - 1, tile.weighted(xp.where(is_own, own_cost, other_cost))
        shortfalls = 1 - signs * (planes @ rows.T)
        forces = _clipped(wide, shortfalls / softness, model.ceiling)
        bends = xp.where((forces > 0) & (forces < model.ceiling), costs / softness, 0.0)
        yield _Tile(rows, signs, costs, shortfalls, forces, bends)


def hinge_sums(block: Block, model: Hinges, is_full: bool) -> HingeSums:
    wide, (count, width) = block.space.wide, model.planes.shape
    xp, softness = wide.xp, wide.put(model.softness[:, None])
    shapes = count, count, (count, width), (count, width), (count, width, width)[: 2 + is_full]
    sums = HingeSums(*(wide.full(shape, 0.0) for shape in shapes))
    for rows, signs, costs, shortfalls, forces, bends in _tiles(block, model):
        sums.losses += xp.sum(costs * forces * (shortfalls - softness / 2 * forces), axis=1)
        sums.pull += (costs * forces * signs) @ rows
        if model.ceiling == 1:
            sums.slack += xp.sum(bends * softness * shortfalls * (1 - forces), axis=1)
            sums.band_pull += (bends * shortfalls * signs) @ rows
        if is_full:
            _add_products(wide, sums.curvature, rows, bends)
        else:
            sums.curvature += bends @ (rows * rows)
    return sums


def _add_products(wide: Space, curvature: Array, rows: Array, bends: Array) -> None:
    """Few rows are in a band, so they are gathered first. That takes one read from the device."""
    roots = wide.xp.sqrt(bends)
    for plane, is_bent in enumerate(to_host(bends > 0)):
        if len(listed := np.flatnonzero(is_bent)):
            band = wide.take(rows, listed) * wide.take(roots[plane, :], listed)[:, None]
            curvature[plane, ...] += band.T @ band


def hinge_products(block: Block, model: Hinges, directions: HostArray) -> Array:
    wide = block.space.wide
    products, vectors = wide.full(directions.shape, 0.0), wide.put(directions)
    for tile in _tiles(block, model):
        products += (tile.bends * (vectors @ tile.rows.T)) @ tile.rows
    return products


def hinge_slopes(block: Block, model: Hinges, directions: HostArray, lengths: HostArray) -> Array:
    wide = block.space.wide
    slopes, vectors = wide.full((len(lengths), len(directions)), 0.0), wide.put(directions)
    softness = wide.put(model.softness[:, None])
    for tile in _tiles(block, model):
        gains = tile.signs * (vectors @ tile.rows.T)
        start, rate, worth = tile.shortfalls / softness, gains / softness, gains * tile.costs
        for at, length in enumerate(lengths.tolist()):
            slopes[at, :] -= wide.xp.sum(_clipped(wide, start - length * rate, model.ceiling) * worth, axis=1)
    return slopes
