"""The launches that make up the primitives of k-means. None of them waits for the device."""

from collections.abc import Hashable

import numpy as np

from anyclust.core.arrays import Array
from anyclust.core.block import Block, LastLabels
from anyclust.core.statistics import ClusterSums
from anyclust_cuda.compiler import Fixed
from anyclust_cuda.kernels.nearest import measure_rows, screen_rows, settle_rows
from anyclust_cuda.kernels.seeding import shorten_rows, sum_gains
from anyclust_cuda.kernels.sums import join_pieces, label_and_sum, sum_pieces
from anyclust_cuda.launcher import Launcher
from anyclust_cuda.screen import screen_of
from anyclust_cuda.tiles import SHARES, measuring_tiles, one_pass_tiles, screening_tiles, tiles_in

_PIECE = 512


def labels(block: Block, points: Array) -> Array:
    known = LastLabels.recall(block, points)
    return _label(Launcher(block), points) if known is None else known


def _label(launcher: Launcher, points: Array) -> Array:
    block, n, screen = launcher.block, launcher.block.n, screen_of(launcher, points)
    found, length = launcher.empty(n, "int32"), launcher.space.full(1, 0, "int64")
    unsure = (
        launcher.pointer(found),
        launcher.scratch(n, np.int64),
        launcher.scratch(n, np.float32),
        launcher.dense(length),
    )
    tiles = screening_tiles(block, launcher.architecture)
    number = (1 << (tiles_in(points.shape[0], tiles.points) - 1).bit_length()) - 1
    launcher.launch_tiled(screen_rows, (tiles_in(n, tiles.rows),), tiles, screen, launcher.n, number, *unsure)
    tiles = measuring_tiles(block, launcher.architecture)
    launcher.launch_tiled(settle_rows, (min(tiles_in(n, tiles.rows), 2 * SHARES),), tiles, screen, *unsure)
    return found


def nearest(block: Block, points: Array) -> tuple[Array, Array]:
    launcher, found, rows = Launcher(block), labels(block, points), 64
    distances = launcher.empty((block.n, 1), "float64")
    arguments = launcher.dense(points), launcher.n, launcher.pointer(found), launcher.pointer(distances), Fixed(rows)
    launcher.launch(measure_rows, (tiles_in(block.n, rows),), launcher.source, *arguments)
    return found[:, None], distances


def lloyd(block: Block, points: Array) -> ClusterSums:
    launcher, count = Launcher(block), points.shape[0]
    tiles = one_pass_tiles(block, count, launcher.architecture)
    if tiles is None:
        found = _label(launcher, points)
        table = _sum_in_order(launcher, points, found)
    else:
        shares = min(tiles_in(block.n, tiles.rows), SHARES)
        found, tables = launcher.empty(block.n, "int32"), launcher.empty((shares, count, block.d + 2), "float64")
        arguments = launcher.n, launcher.dense(block.weights), launcher.pointer(found), launcher.pointer(tables)
        launcher.launch_tiled(label_and_sum, (shares,), tiles, screen_of(launcher, points), *arguments)
        table = block.space.xp.sum(tables, axis=0)
    block.memo.keep(LastLabels(points, found))
    return ClusterSums.from_table(table)


def _sum_in_order(launcher: Launcher, points: Array, found: Array) -> Array:
    block, space, count = launcher.block, launcher.space, points.shape[0]
    xp, cells, piece_count = space.xp, block.d + 2, count + block.n // _PIECE
    # Rows with no label go to point 0, and spoil its scatter.
    keys = xp.maximum(found, 0)
    order, numbers = xp.argsort(keys, stable=True), space.arange(count + 1)
    starts = xp.searchsorted(xp.take(keys, order), space.put(numbers, "int32"))
    firsts = numbers + starts // _PIECE
    owners = xp.searchsorted(firsts, space.arange(piece_count), side="right") - 1
    pieces, table = launcher.scratch(piece_count * cells, np.float64), launcher.empty((count, cells), "float64")
    shape = (Fixed(64), Fixed(16)) if block.d <= 16 else (Fixed(16), Fixed(64))
    inputs = map(launcher.dense, (points, block.weights, order, starts, owners))
    launcher.launch(sum_pieces, (piece_count,), launcher.source, *inputs, pieces, Fixed(_PIECE), *shape)
    arguments = pieces, launcher.dense(firsts), launcher.pointer(table), cells, Fixed(16), Fixed(32)
    launcher.launch(join_pieces, (count, tiles_in(cells, 32)), *arguments)
    return table


def shorten(block: Block, points: Array, reach: Array) -> Array:
    launcher = Launcher(block)
    tiles, reach = measuring_tiles(block, launcher.architecture), launcher.contiguous(reach)
    arguments = screen_of(launcher, points), launcher.n, launcher.pointer(reach)
    launcher.launch_tiled(shorten_rows, (tiles_in(block.n, tiles.rows),), tiles, *arguments)
    return reach


def gains(block: Block, points: Array, reach: Array) -> Array:
    launcher, count = Launcher(block), points.shape[0]
    tiles = measuring_tiles(block, launcher.architecture)
    shares = min(tiles_in(block.n, tiles.rows), SHARES)
    totals = launcher.empty((shares, count), "float64")
    arguments = launcher.n, launcher.dense(reach), launcher.dense(block.weights), launcher.pointer(totals)
    launcher.launch_tiled(
        sum_gains, (tiles_in(count, tiles.points), shares), tiles, screen_of(launcher, points), *arguments
    )
    return block.space.xp.sum(totals, axis=0)


def variant_of(block: Block, points: Array, *_: object) -> Hashable:
    """Return a value that two calls of a primitive share only if they run the same kernels."""
    launcher = Launcher(block)
    tiles, architecture = measuring_tiles(block, launcher.architecture), launcher.architecture
    one_pass = one_pass_tiles(block, points.shape[0], architecture)
    return launcher.variant, tiles, screening_tiles(block, architecture), block.d > tiles.columns, one_pass
