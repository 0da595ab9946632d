"""Sparse rows against dense points. Each value of a row meets all points at once, one in each lane."""

import math
from typing import Any

import numpy as np

from anyclust_cpu.jobs.sparse import LANES, SparsePass, SparseRows
from anyclust_cpu.kernels.language import compiled, is_set, pointer_to, prefetch
from anyclust_cpu.kernels.rows import distance, weight_of
from anyclust_cpu.kernels.vectors import full, load, load_first, load_strided, maximum, store, total, where
from anyclust_cpu.records import Pointer

_AHEAD, _ROWS_AHEAD = 24, 4  # how far ahead to fetch


@compiled
def survey(rows: SparseRows, task: int, scratch: Pointer) -> None:
    """Measure each row's length, and look for what the other kernels cannot bear."""
    last_rows = pointer_to(np.int32, scratch)
    for column in range(rows.width):
        last_rows[column] = -1
    for row in range(rows.count):
        square = 0.0
        for at in range(rows.starts[row], rows.starts[row + 1]):
            column, value = rows.columns[at], np.float64(rows.values[at])
            if column < 0 or column >= rows.width:
                rows.faults[1] = 1
                return
            if last_rows[column] == row:
                rows.faults[0] = 1
            last_rows[column] = row
            square += value * value
        rows.squares[row] = square


@compiled
def measure_points(job: SparsePass, task: int, scratch: Pointer) -> None:
    width = job.rows.width
    point, squares = job.points + task * width, full(0.0, 32)
    for column in range(0, width, 32):
        values = load_first(point + column, width - column, 32)
        squares += values * values
    job.point_squares[task] = total(squares)


@compiled
def transpose(job: SparsePass, task: int, scratch: Pointer) -> None:
    width = job.rows.width
    for first in range(0, job.count, LANES):
        for column in range(task * job.task_columns, min((task + 1) * job.task_columns, width)):
            values = load_strided(job.points + first * width + column, 8 * width, job.count - first, LANES)
            store(job.table + column * job.stride + first, values)


def _multiplier(lanes: int, has_tail: bool) -> Any:
    """A tail is LANES more, apart, since LLVM would keep a vector of 24 in scalar registers."""

    @compiled
    def multiply(job: SparsePass, row: int, first: int, products: Pointer) -> None:
        rows, sums, tail = job.rows, full(0.0, lanes), full(0.0, LANES)
        last = rows.starts[rows.count] - 1
        for at in range(rows.starts[row], rows.starts[row + 1]):
            # Short rows leave the processor no time to see the next misses coming.
            coming = job.table + (rows.columns[min(at + _AHEAD, last)] * job.stride + first)
            for line in range(0, lanes + LANES * has_tail, LANES):
                prefetch(coming + line)
            entries, value = job.table + (rows.columns[at] * job.stride + first), np.float64(rows.values[at])
            sums += load(entries, lanes) * value
            if has_tail:
                tail += load(entries + lanes, LANES) * value
        store(products + first, sums)
        if has_tail:
            store(products + first + lanes, tail)

    return multiply


_multiply_8, _multiply_16, _multiply_32 = (_multiplier(lanes, False) for lanes in (8, 16, 32))
_multiply_24 = _multiplier(16, True)


@compiled
def _multiply(job: SparsePass, row: int, products: Pointer) -> None:
    rows = job.rows
    for first in range(0, job.count, 32):
        left = job.count - first
        if not is_set(job.table):
            for label in range(first, first + min(left, 32)):
                point, product = job.points + label * rows.width, 0.0
                for at in range(rows.starts[row], rows.starts[row + 1]):
                    product += point[rows.columns[at]] * rows.values[at]
                products[label] = product
        elif left > 24:
            _multiply_32(job, row, first, products)
        elif left > 16:
            _multiply_24(job, row, first, products)
        elif left > 8:
            _multiply_16(job, row, first, products)
        else:
            _multiply_8(job, row, first, products)


@compiled
def _by_differences(job: SparsePass, row: int, label: int, scale: float, room: Pointer) -> float:
    """Measure the row's own columns, and the point's other columns by subtraction unless that cancels too."""
    rows, point, square = job.rows, job.points + label * job.rows.width, job.point_squares[label]
    inside = covered = 0.0
    for at in range(rows.starts[row], rows.starts[row + 1]):
        entry = point[rows.columns[at]]
        gap = rows.values[at] * scale - entry
        inside, covered = inside + gap * gap, covered + entry * entry
    if inside + (square - covered) >= job.least_share * square:
        return inside + (square - covered)  # type: ignore[no-any-return]
    for column in range(0, rows.width, LANES):
        store(room + column, full(0.0, LANES))
    for at in range(rows.starts[row], rows.starts[row + 1]):
        room[rows.columns[at]] = rows.values[at] * scale
    return distance(room, point, rows.width)


@compiled
def _measure(job: SparsePass, row: int, distances: Pointer) -> None:
    """Write the row's distance from each point, with infinity for any that is not finite."""
    scale = job.rows.scales[row] if is_set(job.rows.scales) else 1.0
    square, least, label = job.rows.squares[row] * scale * scale, math.inf, -1
    _multiply(job, row, distances)
    for other in range(job.count):
        both = square + job.point_squares[other]
        found = both - 2 * scale * distances[other]
        if found < job.least_share * both:
            found = _by_differences(job, row, other, scale, distances + job.stride)
        distances[other] = found if found < math.inf else math.inf
        if found < least:
            least, label = found, other
    if is_set(job.labels):
        job.labels[row], job.least[row] = label, least


@compiled
def sweep(job: SparsePass, task: int, scratch: Pointer) -> None:
    rows, distances = job.rows, pointer_to(np.float64, scratch)
    for row in range(task * job.task_rows, min((task + 1) * job.task_rows, rows.count)):
        _measure(job, row, distances)
        if is_set(job.gains):
            gains, weight = job.gains + task * job.stride, weight_of(rows.weights, row)
            for at in range(0, job.count, LANES):
                savings = maximum(full(job.reach[row], LANES) - load(distances + at, LANES), 0.0)
                store(gains + at, load(gains + at, LANES) + savings * weight)
        elif not is_set(job.labels):
            for label in range(job.count):
                found = math.sqrt(distances[label]) if job.rooted else distances[label]
                if is_set(job.singles):
                    job.singles[row * job.count + label] = found
                else:
                    job.doubles[row * job.count + label] = found


@compiled
def _fetch_row(rows: SparseRows, row: int) -> None:
    for at in range(rows.starts[row], min(rows.starts[row + 1], rows.starts[row] + 64), LANES):
        prefetch(rows.columns + at)
        prefetch(rows.values + at)


@compiled
def _add_rows(job: SparsePass, label: int, members: Pointer, count: int) -> None:
    rows, sums = job.rows, job.offsets + label * job.rows.width
    weight = scatter = 0.0
    for place in range(count):
        row = members[place]
        _fetch_row(rows, members[min(place + _ROWS_AHEAD, count - 1)])
        amount = weight_of(rows.weights, row)
        weight, scatter = weight + amount, scatter + amount * job.least[row]
        factor = amount * rows.scales[row] if is_set(rows.scales) else amount
        for at in range(rows.starts[row], rows.starts[row + 1]):
            sums[rows.columns[at]] += factor * rows.values[at]
    job.totals[label], job.totals[job.count + label] = weight, scatter


@compiled
def _centre_sums(job: SparsePass, label: int, tail: Pointer) -> None:
    """Turn sums about 0 into sums about the point."""
    width, weight = job.rows.width, job.totals[label]
    sums, point = job.offsets + label * width, job.points + label * width
    rounding = job.rounding if job.totals[job.count + label] > 0 else math.inf
    for column in range(0, width, LANES):
        left = width - column
        found = load_first(sums + column, left, LANES)
        offsets = found - load_first(point + column, left, LANES) * weight
        is_real = maximum(offsets, offsets * -1.0) > maximum(found, found * -1.0) * rounding
        store(sums + column if left >= LANES else tail, where(is_real, offsets, 0.0))
    for lane in range(width % LANES):
        sums[width - width % LANES + lane] = tail[lane]


@compiled
def add_up(job: SparsePass, task: int, scratch: Pointer) -> None:
    """Sum one point's rows. Point 0 also takes those that have no label, so that they spoil its scatter."""
    members, count = pointer_to(np.int64, scratch), 0
    for row in range(job.rows.count):
        members[count] = row
        count += max(job.labels[row], 0) == task
    for column in range(job.rows.width):
        job.offsets[task * job.rows.width + column] = 0.0
    _add_rows(job, task, members, count)
    _centre_sums(job, task, pointer_to(np.float64, scratch))
