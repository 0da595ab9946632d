"""The only kernels that are compiled for each stored type. The others call them to read rows."""

import numpy as np

from anyclust_cpu.buffers import CACHE_LINE
from anyclust_cpu.jobs.source import Source
from anyclust_cpu.kernels.language import address, compiled, local, pointer_to, prefetch
from anyclust_cpu.kernels.tiles import height_of, load_across, spread_run
from anyclust_cpu.kernels.vectors import (
    Vector,
    convert,
    full,
    gather,
    load,
    load_strided,
    reinterpret,
    store,
    swap_bytes,
    where,
)
from anyclust_cpu.processor import PANEL
from anyclust_cpu.records import Pointer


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
def _decode(source: Source, stored: Vector, out: Pointer) -> Vector:
    native = swap_bytes(stored) if source.swapped else stored
    return convert(_widen_halves(native), out) if source.half else convert(native, out)


@compiled
def convert_row(source: Source, row: int, buffer: Pointer) -> None:
    """Write a row as reals, and up to a whole vector beyond its end."""
    out, start = pointer_to(source.real, buffer), source.values + row * source.row_step
    scale = source.scales[row] if source.scaled else 1.0
    is_packed = source.column_step == source.item_size
    if source.row_step == source.item_size:  # A stream for each column is more than the processor follows.
        for column in range(row & 7, source.width, 8):
            prefetch(start + column * source.column_step + 4 * CACHE_LINE)
    for column in range(0, source.width, 8):
        place, left = pointer_to(source.stored, start + column * source.column_step), source.width - column
        if left < 8:
            stored = load_strided(place, source.column_step, left, 8)
        else:
            stored = load(place, 8) if is_packed else load_strided(place, source.column_step, 8, 8)
        store(out + column, _decode(source, stored, out) * scale)


@compiled
def _write_columns(source: Source, stored: Vector, scales: Vector, panel: Pointer, column: int) -> None:
    values = _decode(source, stored, pointer_to(source.real, panel)) * scales
    if source.is_centred:
        origin = spread_run(source.origin + column, PANEL, height_of(stored))
        store(pointer_to(np.float32, panel) + column * PANEL, convert((values - origin) * source.scale, np.float32))
    else:
        store(panel + column * PANEL, convert(values, np.float64))


@compiled
def gather_panel(source: Source, first: int, scratch: Pointer) -> None:
    """Read PANEL int32 row numbers, counted from `first`, and write those rows after them, one in each lane.

    They are float64, or float32 in a screen's frame if the source `is_centred`.
    """
    rows, panel = load(pointer_to(np.int32, scratch), PANEL), pointer_to(np.float64, scratch) + PANEL // 2
    addresses, width, column = local(np.int64, PANEL), source.width, 0
    store(addresses, convert(rows, np.int64) * source.row_step + address(source.values + first * source.row_step))
    scales = convert(gather(source.scales + first, rows) if source.scaled else full(1.0, PANEL), source.origin)
    if width >= 4 and source.column_step == source.item_size:
        while column < width:
            column = min(column, width - 4)  # The last four overlap the previous, and stay inside the row.
            stored = load_across(source.stored, addresses, column * source.column_step, 4)
            _write_columns(source, stored, scales, panel, column)
            column += 4
    while column < width:
        single = load_across(source.stored, addresses, column * source.column_step, 1)
        _write_columns(source, single, scales, panel, column)
        column += 1
