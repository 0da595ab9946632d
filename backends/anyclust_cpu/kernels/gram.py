"""Kernel values for a tile of points against a panel of rows, which lie one in each lane."""

import numpy as np

from anyclust.core.similarity import LINEAR, POLYNOMIAL, RBF
from anyclust_cpu.jobs.gram import RUN, Combination, Gram
from anyclust_cpu.kernels.language import compiled, is_set, local, pointer_to
from anyclust_cpu.kernels.rows import read_row
from anyclust_cpu.kernels.tiles import ROWS, spread
from anyclust_cpu.kernels.transcendental import exp
from anyclust_cpu.kernels.vectors import (
    Vector,
    convert,
    full,
    lane_numbers,
    load,
    load_first,
    maximum,
    minimum,
    store,
    total,
    where,
)
from anyclust_cpu.processor import PANEL
from anyclust_cpu.records import Pointer

# Smaller values become 0, because their products would be subnormal, which is slow.
_LEAST_EXPONENT = -300.0


@compiled
def _pack(job: Gram, first: int, count: int, panels: Pointer, squares: Pointer, buffer: Pointer) -> None:
    width, moved = job.source.width, local(job.working, 8)
    for position in range((count + job.lanes - 1) // job.lanes * job.lanes):
        row = read_row(job.source, first + min(position, count - 1), buffer)
        out = panels + position // job.lanes * job.lanes * width + position % job.lanes
        square = full(0.0, 8)
        for column in range(0, width, 8):
            left = width - column
            values = convert(load_first(row + column, left, 8), np.float64) - load_first(job.origin + column, left, 8)
            values = values * job.scale
            square += values * values
            store(moved, convert(values, moved))
            for step in range(min(left, 8)):
                out[(column + step) * job.lanes] = moved[step]
        squares[position] = total(square)


@compiled
def _products(job: Gram, panel: Pointer, start: int, count: int, out: Pointer) -> None:
    """Write products, or squared distances if they are taken by differences, for a run of points."""
    width, listed = job.source.width, local(np.int32, ROWS)
    points = pointer_to(panel, job.points) + start * width
    for at in range(0, count, ROWS):
        store(listed, minimum(lane_numbers(ROWS) + at, count - 1))
        sums = convert(full(0.0, job.lanes, ROWS), panel)
        if job.by_differences:
            for column in range(width):
                gaps = spread(points + column, listed, width, job.lanes) - load(panel + column * job.lanes, job.lanes)
                sums += gaps * gaps
        else:
            for column in range(width):
                sums += spread(points + column, listed, width, job.lanes) * load(panel + column * job.lanes, job.lanes)
        store(out + at * job.lanes, convert(sums, np.float64))


@compiled
def _decay(exponents: Vector) -> Vector:
    return where(exponents < _LEAST_EXPONENT, 0, exp(minimum(maximum(exponents, _LEAST_EXPONENT), 0)))


@compiled
def _power(base: Vector, degree: int) -> Vector:
    result = base * 0 + 1
    while degree:
        if degree & 1:
            result = result * base
        base, degree = base * base, degree >> 1
    return result


@compiled
def _tanh(x: Vector) -> Vector:
    decay = _decay(minimum(x * 2, x * -2))
    size = (decay * -1 + 1) / (decay + 1)
    return where(x < 0, size * -1, size)


@compiled
def _apply(job: Gram, row_squares: Vector, start: int, count: int, values: Pointer) -> None:
    """Turn products into kernel values."""
    spoiled = row_squares * 0
    if job.form == RBF:
        for point in range(count):
            products = load(values + point * job.lanes, job.lanes)
            exponents = products * -1 if job.by_differences else products * 2 - row_squares - job.squares[start + point]
            store(values + point * job.lanes, _decay(exponents) + spoiled)
    elif job.form != LINEAR:
        for place in range(0, count * job.lanes, job.lanes):
            shifted = load(values + place, job.lanes) + job.coef0
            store(values + place, (_power(shifted, job.degree) if job.form == POLYNOMIAL else _tanh(shifted)) + spoiled)


@compiled
def _write(job: Gram, row: int, start: int, count: int, values: Pointer) -> None:
    rows = job.source.count
    for point in range(count):
        out = pointer_to(job.working, job.matrix) + (start + point) * rows + row
        if row + job.lanes <= rows:
            store(out, convert(load(values + point * job.lanes, job.lanes), out))
        else:
            for lane in range(rows - row):
                out[lane] = values[point * job.lanes + lane]


@compiled
def _add(job: Gram, sums: Pointer, start: int, count: int, values: Pointer) -> None:
    for output in range(job.outputs):
        out, factors = sums + output * job.padded_rows, job.factors + output * job.count + start
        even, odd = load(out, job.lanes), full(0.0, job.lanes)
        for point in range(0, count - 1, 2):
            even += load(values + point * job.lanes, job.lanes) * factors[point]
            odd += load(values + (point + 1) * job.lanes, job.lanes) * factors[point + 1]
        if count & 1:
            even += load(values + (count - 1) * job.lanes, job.lanes) * factors[count - 1]
        store(out, even + odd)


@compiled
def evaluate(job: Gram, task: int, scratch: Pointer) -> None:
    width, first = job.source.width, task * job.task_rows
    rows, values = min(job.task_rows, job.source.count - first), pointer_to(np.float64, scratch)
    panels = pointer_to(job.working, values + RUN * job.lanes)
    squares = pointer_to(np.float64, panels + job.task_rows * width)
    buffer = pointer_to(np.uint8, squares + job.task_rows)
    if is_set(job.panels):
        panels, squares = pointer_to(panels, job.panels) + first * width, job.row_squares + first
    if not job.is_packed:
        _pack(job, first, rows, panels, squares, buffer)
    for group in range(job.groups):
        for start in range(job.starts[group], job.starts[group + 1], RUN):
            count = min(RUN, job.starts[group + 1] - start)
            for at in range(0, rows, job.lanes):
                _products(job, panels + at * width, start, count, values)
                _apply(job, load(squares + at, job.lanes), start, count, values)
                if is_set(job.matrix):
                    _write(job, first + at, start, count, values)
                else:
                    _add(job, job.sums + group * job.outputs * job.padded_rows + first + at, start, count, values)


@compiled
def combine(job: Combination, task: int, scratch: Pointer) -> None:
    width, first = job.source.width, task * job.task_columns
    for entry in range(job.count):
        row, factor = read_row(job.source, job.chosen[entry], scratch), job.factors[entry]
        for column in range(first, min(first + job.task_columns, width), PANEL):
            values = convert(load_first(row + column, width - column, PANEL), np.float64)
            store(job.total + column, load(job.total + column, PANEL) + values * factor)
