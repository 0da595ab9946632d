"""Reading the caller's rows, and measuring them exactly."""

import numpy as np

from anyclust_cpu.jobs.source import RUN_ROWS, SUM_LANES, Source
from anyclust_cpu.kernels.language import call_kernel, compiled, is_set, pointer_to, prefetch
from anyclust_cpu.kernels.vectors import Vector, convert, full, load, load_first, store, total
from anyclust_cpu.processor import PANEL
from anyclust_cpu.records import Pointer


@compiled
def read_row(source: Source, row: int, buffer: Pointer) -> Pointer:
    """Return a pointer to a row as contiguous reals, using `buffer` if it is not stored so."""
    if source.converter:
        call_kernel(source.converter, source, row, buffer)
        return pointer_to(source.real, buffer)
    return pointer_to(source.real, source.values + row * source.row_step)


@compiled
def read_next_row(source: Source, row: int, begin: int, end: int, buffer: Pointer) -> Pointer:
    """As `read_row`, for each of the rows from `begin` to `end` in turn. A frame's are transposed a run at a time."""
    if not source.is_by_column:
        return read_row(source, row, buffer)
    run, place, width = pointer_to(source.real, buffer), (row - begin) & (RUN_ROWS - 1), source.width
    if place == 0:
        for column in range(width):
            cells = pointer_to(source.real, source.values + column * source.column_step) + row
            for ahead in range(2 * RUN_ROWS, 3 * RUN_ROWS, 8):
                prefetch(cells + ahead)
            for entry in range(min(RUN_ROWS, end - row)):
                run[entry * width + column] = cells[entry]
    return run + place * width


@compiled
def weight_of(weights: Pointer, row: int) -> float:
    return weights[row] if is_set(weights) else 1.0


@compiled
def distance(row: Pointer, point: Pointer, width: int) -> float:
    """Return the sum of squared float64 differences."""
    wide, rest, column = full(0.0, 16), full(0.0, 4), 0
    while column + 16 <= width:
        gaps = convert(load(row + column, 16), np.float64) - load(point + column, 16)
        wide += gaps * gaps
        column += 16
    while column < width:
        left = width - column
        gap = convert(load_first(row + column, left, 4), np.float64) - load_first(point + column, left, 4)
        rest += gap * gap
        column += 4
    result: float = total(rest) + total(wide) if width >= 16 else total(rest)
    return result


@compiled
def add_offsets(sums: Pointer, row: Pointer, point: Pointer, width: int, weight: float) -> float:
    """Add weight * (row - point) to sums that are padded to whole vectors, and return the squared distance."""
    squares, column = full(0.0, SUM_LANES), 0
    while column < width:
        values = convert(load_first(row + column, width - column, SUM_LANES), np.float64)
        gap = values - load_first(point + column, width - column, SUM_LANES)
        store(sums + column, load(sums + column, SUM_LANES) + gap * weight)
        squares += gap * gap
        column += SUM_LANES
    square: float = total(squares)
    return square


@compiled
def read_panel(source: Source, first: int, rows: Vector, room: Pointer) -> Pointer:
    """Return PANEL `rows`, counted from `first`, as the (width, PANEL) array that `gather_panel` writes in `room`."""
    store(pointer_to(np.int32, room), rows)
    call_kernel(source.converter, source, first, room)
    return room + PANEL // 2
