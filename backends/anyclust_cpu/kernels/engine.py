"""The tile engine: lower bounds on the distances from a few listed rows to a panel of points.

Rows and points are centred, scaled and cut down to float32 or, when wide, to int16. The rounding
bound is folded into each one's floor, so a score never exceeds the true squared distance.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from anyclust.core.rounding import LARGEST_SQUARE, UNDERFLOW
from anyclust_cpu.jobs.screen import MOST_CHUNK_ROWS, MOST_SPAN, QUANTISED_LENGTH, Screen
from anyclust_cpu.jobs.source import Source
from anyclust_cpu.kernels.language import compiled, local, lowest_bit, pointer_to, prefetch
from anyclust_cpu.kernels.rows import read_row
from anyclust_cpu.kernels.tiles import ROWS, pair_products, spread
from anyclust_cpu.kernels.vectors import (
    Vector,
    bits,
    convert,
    full,
    load,
    load_first,
    reinterpret,
    root,
    store,
    store_bits,
    total,
)
from anyclust_cpu.processor import PANEL
from anyclust_cpu.records import Pointer

TINY = np.float32(UNDERFLOW)
LARGEST = np.float32(LARGEST_SQUARE)
INFINITY = np.float32(np.inf)
NO_KEY = np.int32(0x7F000000)  # above any key, which is a score with a point's number in its low bits
# Each covers the rounding of a few float32 operations on a bound.
SHRINK, GROW = np.float32(1 - 2.0**-21), np.float32(1 + 2.0**-21)
ROOM = MOST_CHUNK_ROWS + PANEL  # one value per row of a chunk, and a list's padding
_MASKS = MOST_SPAN * ROWS // 64
_ROUNDER = np.float32(1.5 * 2**23)  # adding it leaves the nearest integer in the low bits


class Chunk(NamedTuple):
    """Packed rows, each at its position in the chunk."""

    words: Pointer  # (chunk rows, tile_stride)
    squares: Pointer  # squared lengths; NaN or above LARGEST for a row that cannot be screened
    floors: Pointer
    lengths: Pointer
    buffer: Pointer  # for a converted row
    centred: Pointer  # for a row on its way to int16
    spare: Pointer  # the rest of the scratch space


@compiled
def open_chunk(screen: Screen, rows: int, scratch: Pointer, per_row: Pointer) -> Chunk:
    """Lay a chunk out in scratch space, and in `per_row`, which has 3 * ROOM places."""
    centred = pointer_to(np.float32, scratch) + 2 * screen.stride
    words = centred + screen.stride
    spare = words + rows * screen.tile_stride
    return Chunk(words, per_row, per_row + ROOM, per_row + 2 * ROOM, scratch, centred, spare)


@compiled
def pack(
    screen: Screen,
    row: Pointer,
    origin: Pointer,
    words: Pointer,
    centred: Pointer,
    other: Pointer,
    ahead: Pointer,
) -> tuple[float, float]:
    """Write a row as tile words. Return its squared length and squared distance from `other`."""
    out = centred if screen.quantised else words
    squares = gaps = full(np.float32(0), screen.lanes)
    column = 0
    while column < screen.width:
        prefetch(ahead + column)
        values = load_first(row + column, screen.width - column, screen.lanes)
        moved = convert((values - load(origin + column, screen.lanes)) * screen.scale, np.float32)
        store(out + column, moved)
        gap = moved - load(other + column, screen.lanes)
        squares, gaps = squares + moved * moved, gaps + gap * gap
        column += screen.lanes
    square = total(squares)
    if screen.quantised:
        factor, column = np.float32(QUANTISED_LENGTH) / math.sqrt(square + TINY), 0
        while column < screen.width:
            rounded = reinterpret(load(centred + column, screen.lanes) * factor + _ROUNDER, np.int32)
            store(pointer_to(np.int16, words) + column, convert(rounded, np.int16))
            column += screen.lanes
    return square, total(gaps)


@compiled
def pack_row(source: Source, screen: Screen, chunk: Chunk, first: int, listed: Pointer, slot: int) -> float:
    """Pack the row at the head of `listed`, and return its squared distance from a slot's point."""
    position = listed[0]
    row = read_row(source, first + position, chunk.buffer)
    ahead = pointer_to(row, source.values + (first + listed[2]) * source.row_step)
    words, other = chunk.words + position * screen.tile_stride, screen.centred + slot * screen.stride
    chunk.squares[position], apart = pack(screen, row, screen.origin, words, chunk.centred, other, ahead)
    return apart


@compiled
def finish_rows(screen: Screen, chunk: Chunk, at: int) -> tuple[Vector, Vector]:
    """Work out the floors of a panel's worth of packed rows. Return their lengths and which are usable."""
    squares = load(chunk.squares + at, PANEL)
    lengths = root(squares + TINY)
    store(chunk.floors + at, squares * (1 - screen.own_error) - TINY)
    store(chunk.lengths + at, lengths)
    return lengths, squares < LARGEST


@compiled
def score(screen: Screen, chunk: Chunk, listed: Pointer, slot: int) -> Vector:
    """Return a tile of scores: the first ROWS listed rows against the panel that starts at `slot`."""
    floors = spread(chunk.floors, listed, 1, PANEL) + load(screen.floors + slot, PANEL)
    panel, step = screen.panels + slot * screen.words, 0
    if screen.quantised:
        words, pairs = pointer_to(np.int32, chunk.words), pointer_to(np.int32, panel)
        products = full(np.int32(screen.margin), PANEL, ROWS)
        while True:
            products += pair_products(
                spread(words + step, listed, screen.tile_stride, PANEL), load(pairs + step * PANEL, PANEL)
            )
            step += 1
            if step == screen.words:
                units = spread(chunk.lengths, listed, 1, PANEL) * load(screen.units + slot, PANEL)
                return floors + convert(products, np.float32) * units
    while True:
        floors += spread(chunk.words + step, listed, screen.tile_stride, PANEL) * load(panel + step * PANEL, PANEL)
        step += 1
        if step == screen.words:
            return floors


@compiled
def scaled_reach(screen: Screen, chunk: Chunk, position: int, reach: float) -> np.float32:
    """Turn a true squared distance into a limit on a packed row's scores."""
    limit = np.float32(reach * screen.scale * screen.scale) * GROW + TINY
    return limit if chunk.squares[position] < LARGEST else INFINITY


@compiled
def pad_list(listed: Pointer, count: int) -> None:
    """Repeat the last entry, so that a whole tile can be read from any entry."""
    store(listed + count, full(listed[max(count - 1, 0)], PANEL))


@compiled
def list_rows(low: Pointer, high: Pointer, rows: int, listed: Pointer) -> int:
    """List the positions at which `low` <= `high`, of a multiple of 64, and return how many."""
    count = at = 0
    while at < rows:
        word = 0
        for part in range(4):
            here = at + part * PANEL
            word |= bits(load(low + here, PANEL) <= load(high + here, PANEL)) << part * PANEL
        while word:
            listed[count] = at + lowest_bit(word)
            count, word = count + 1, word & (word - 1)
        at += 64
    pad_list(listed, count)
    return count


@compiled
def visit_hits(
    screen: Screen,
    chunk: Chunk,
    rows: tuple[Pointer, int],
    span: tuple[int, int],
    limits: Pointer,
    visit: Callable[[Any, int, int], None],
    context: Any,
) -> None:
    """Call `visit(context, position, slot)` for each score that is not above its row's limit.

    `rows` is a padded list and its length, and `span` the start and stop of some slots.
    """
    (listed, count), (start, stop) = rows, span
    masks, panels = local(np.int64, _MASKS), (stop - start + PANEL - 1) // PANEL
    for entry in range(0, count, ROWS):
        # Marks first and visits after, so that the loop over panels has no branch.
        for panel in range(panels):
            beyond = score(screen, chunk, listed + entry, start + panel * PANEL) > spread(
                limits, listed + entry, 1, PANEL
            )
            store_bits(pointer_to(np.uint16, masks) + panel * ROWS, beyond)
        for index in range(panels * PANEL * ROWS // 64):
            word = ~masks[index]
            while word:
                bit = (64 * index + lowest_bit(word)) & 0xFFFF  # so that LLVM divides by shifting
                offset, slot = bit // PANEL % ROWS, start + bit // (PANEL * ROWS) * PANEL + bit % PANEL
                if entry + offset < count and slot < stop:
                    visit(context, listed[entry + offset], slot)
                word &= word - 1
