"""Reading the caller's rows, and measuring them exactly."""

import numpy as np

from anyclust_cpu.jobs import Source
from anyclust_cpu.kernels.language import call_kernel, compiled, is_set, pointer_to
from anyclust_cpu.kernels.vectors import (
    Vector,
    convert,
    full,
    load,
    load_first,
    load_strided,
    reinterpret,
    store,
    swap_bytes,
    total,
    where,
)
from anyclust_cpu.records import Pointer


@compiled
def read_row(source: Source, row: int, buffer: Pointer) -> Pointer:
    """Return a pointer to a row as contiguous reals, using `buffer` if it is not stored so."""
    if source.converter:
        call_kernel(source.converter, source, row, buffer)
        return pointer_to(source.real, buffer)
    return pointer_to(source.real, source.start + row * source.row_step)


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
def _widen_halves(halves: Vector) -> Vector:
    """Turn the bits of float16 into float32 by arithmetic, since not every processor can convert."""
    words = convert(halves, np.int32)
    size = words & 0x7FFF
    normal = reinterpret((size << 13) + (112 << 23), np.float32)
    finite = where(size < 0x400, convert(size, np.float32) * 2.0**-24, normal)
    magnitude = where(size < 0x7C00, reinterpret(finite, np.int32), (size << 13) | 0x7F800000)
    return reinterpret(magnitude | ((words & 0x8000) << 16), np.float32)


@compiled
def convert_row(source: Source, row: int, buffer: Pointer) -> None:
    """The converter kernel. It writes up to a whole vector beyond the row's end."""
    out, start = pointer_to(source.real, buffer), source.start + row * source.row_step
    scale = source.scales[row] if is_set(source.scales) else 1.0
    is_packed = source.column_step == source.item_size
    for column in range(0, source.width, 8):
        place, left = pointer_to(source.stored, start + column * source.column_step), source.width - column
        stored = load(place, 8) if is_packed and left >= 8 else load_strided(place, source.column_step, left, 8)
        if source.swapped:
            stored = swap_bytes(stored)
        if source.half:
            store(out + column, convert(_widen_halves(stored), out) * scale)
        else:
            store(out + column, convert(stored, out) * scale)
