"""Kernels for sums about a point, and for affine maps. Columns lie side by side in the lanes."""

import math

import numpy as np

from anyclust_cpu.buffers import CACHE_LINE
from anyclust_cpu.jobs.moments import COLUMN_LANES, Affine, ColumnSums, ProductSums
from anyclust_cpu.kernels.language import compiled, is_set, local, pointer_to, prefetch
from anyclust_cpu.kernels.rows import read_next_row, weight_of
from anyclust_cpu.kernels.tiles import REGISTER, ROWS, spread, spread_run
from anyclust_cpu.kernels.vectors import (
    convert,
    full,
    lane_numbers,
    load,
    load_first,
    maximum,
    store,
    store_first,
    total,
    where,
)
from anyclust_cpu.records import Pointer

_TILE = ROWS * 2 * REGISTER
_BYTES_AHEAD = 2048


@compiled
def _look_ahead(cells: Pointer, lines: int) -> None:
    for line in range(lines):
        prefetch(pointer_to(np.uint8, cells) + (_BYTES_AHEAD + line * CACHE_LINE))


@compiled
def column_sums(job: ColumnSums, task: int, scratch: Pointer) -> None:
    source, table, begin = job.source, job.tables + task * 3 * job.stride, task * job.task_rows
    end = min(begin + job.task_rows, source.count)
    for index in range(begin, end):
        row, weight = read_next_row(source, index, begin, end, scratch), weight_of(job.weights, index)
        for column in range(0, source.width, COLUMN_LANES):
            _look_ahead(row + column, 1)
            values = convert(load_first(row + column, source.width - column, COLUMN_LANES), np.float64)
            is_present, sums = values <= np.inf, table + 3 * column
            gaps = where(is_present, values - load(job.about + column, COLUMN_LANES), 0)
            weighted, offsets, squares = gaps * weight, sums + COLUMN_LANES, sums + 2 * COLUMN_LANES
            store(sums, load(sums, COLUMN_LANES) + where(is_present, full(weight, COLUMN_LANES), 0))
            store(offsets, load(offsets, COLUMN_LANES) + weighted)
            store(squares, load(squares, COLUMN_LANES) + weighted * gaps)


@compiled
def _pack(job: ProductSums, first: int, length: int, panels: Pointer, roots: Pointer, buffer: Pointer) -> None:
    """Write the rows' gaps, times the roots of their weights, as (panels, chunk_rows, lanes)."""
    source, about = job.source, pointer_to(job.working, job.about)
    for entry in range(length):
        row = read_next_row(source, first + entry, first, first + length, buffer)
        roots[entry] = root = math.sqrt(job.weights[first + entry]) if is_set(job.weights) else 1.0
        for column in range(0, source.width, job.lanes):
            _look_ahead(row + column, 2)
            values = convert(load_first(row + column, source.width - column, job.lanes), panels)
            store(
                panels + column * job.chunk_rows + entry * job.lanes, (values - load(about + column, job.lanes)) * root
            )


@compiled
def _add_panel(job: ProductSums, panels: Pointer, column: int, length: int, sums: Pointer, tile: Pointer) -> None:
    right = panels + column * job.chunk_rows
    for line in range(0, min(column + job.lanes, job.source.width), ROWS):
        left = panels + (line & -job.lanes) * job.chunk_rows + (line & (job.lanes - 1))
        products, out = convert(full(0.0, job.lanes, ROWS), panels), sums + line * job.lanes
        for place in range(0, length * job.lanes, job.lanes):
            products += spread_run(left + place, job.lanes, ROWS) * load(right + place, job.lanes)
        store(tile, convert(products, np.float64))
        for place in range(0, ROWS * job.lanes, job.lanes):
            store(out + place, load(out + place, job.lanes) + load(tile + place, job.lanes))


@compiled
def product_sums(job: ProductSums, task: int, scratch: Pointer) -> None:
    band, tile, panels = task // job.stripes, local(np.float64, _TILE), pointer_to(job.working, scratch)
    roots = pointer_to(np.float64, panels + job.chunk_rows * job.stride)
    table, begin = job.tables + band * job.table_size, job.first_row + band * job.band_rows
    end = min(begin + job.band_rows, job.source.count)
    for first in range(begin, end, job.chunk_rows):
        length = min(job.chunk_rows, end - first)
        _pack(job, first, length, panels, roots, roots + job.chunk_rows)
        for column in range(task % job.stripes * job.lanes, job.stride, job.stripes * job.lanes):
            offsets, gaps = full(0.0, job.lanes), panels + column * job.chunk_rows
            for entry in range(length):
                offsets += convert(load(gaps + entry * job.lanes, job.lanes), np.float64) * roots[entry]
            store(table + column, load(table + column, job.lanes) + offsets)
            _add_panel(job, panels, column, length, table + job.stride + column * (column + job.lanes) // 2, tile)


@compiled
def rescale(job: Affine, task: int, scratch: Pointer) -> None:
    source, begin, largest = job.source, task * job.task_rows, full(0.0, COLUMN_LANES)
    origin, factors = pointer_to(np.float64, job.origin), pointer_to(np.float64, job.factors)
    shifts = pointer_to(np.float64, job.shifts)
    end = min(begin + job.task_rows, source.count)
    for index in range(begin, end):
        row, out = (
            read_next_row(source, index, begin, end, scratch),
            pointer_to(source.real, job.out) + index * source.width,
        )
        for column in range(0, source.width, COLUMN_LANES):
            _look_ahead(row + column, 1)
            values = convert(load_first(row + column, source.width - column, COLUMN_LANES), np.float64)
            gaps = values - load(origin + column, COLUMN_LANES)
            cells = convert(gaps * load(factors + column, COLUMN_LANES) + load(shifts + column, COLUMN_LANES), out)
            store_first(out + column, source.width - column, cells)
            stored = convert(cells, np.float64)
            largest = maximum(maximum(stored, stored * -1), largest)
    job.faults[task] = total(largest * 0)


@compiled
def _centre(job: Affine, first: int, length: int, gaps: Pointer, buffer: Pointer) -> None:
    source, origin = job.source, pointer_to(job.source.real, job.origin)
    for entry in range(length):
        row = read_next_row(source, first + entry, first, first + length, buffer)
        for column in range(0, source.width, REGISTER):
            _look_ahead(row + column, 2)
            values = load_first(row + column, source.width - column, REGISTER)
            store(gaps + entry * job.stride + column, values - load(origin + column, REGISTER))


@compiled
def project(job: Affine, task: int, scratch: Pointer) -> None:
    source, begin, listed = job.source, task * job.task_rows, local(np.int32, ROWS)
    gaps, tile = pointer_to(source.real, scratch), local(source.real, _TILE)
    end, faults = min(begin + job.task_rows, source.count), convert(full(0.0, job.lanes), gaps)
    zeros = convert(full(0.0, job.lanes, ROWS), gaps)
    store(listed, lane_numbers(ROWS))
    for first in range(begin, end, job.chunk_rows):
        length = min(job.chunk_rows, end - first)
        _centre(job, first, length, gaps, gaps + job.chunk_rows * job.stride)
        for output in range(0, job.outputs, job.lanes):
            panel = pointer_to(gaps, job.factors) + output * source.width
            shifts = load(pointer_to(gaps, job.shifts) + output, job.lanes)
            for entry in range(0, length, ROWS):
                sums, rows = zeros, gaps + entry * job.stride
                for column in range(source.width):
                    _look_ahead(panel + column * job.lanes, 2)
                    cells = spread(rows + column, listed, job.stride, job.lanes)
                    sums += cells * load(panel + column * job.lanes, job.lanes)
                store(tile, sums + shifts)
                out = pointer_to(gaps, job.out) + (first + entry) * job.outputs + output
                for line in range(min(ROWS, length - entry)):
                    mapped = load(tile + line * job.lanes, job.lanes)
                    store_first(out + line * job.outputs, job.outputs - output, mapped)
                    faults += mapped * 0
    job.faults[task] = total(faults)
