"""The kernels that keep each point's sums up to date as rows change label and points move.

A point's totals are its weight and scatter, then the same with every term counted as positive.
The second pair shows how much the first has lost to cancellation.
"""

import math

from anyclust_cpu.jobs.centres import Summation
from anyclust_cpu.jobs.source import SUM_LANES
from anyclust_cpu.kernels.language import compiled, lowest_bit
from anyclust_cpu.kernels.rows import add_offsets, distance, read_row, weight_of
from anyclust_cpu.kernels.vectors import bits, full, load, load_first, store, total
from anyclust_cpu.processor import PANEL
from anyclust_cpu.records import Pointer

_LEAST_SHARE = 1e-4  # a total keeps 12 of its 16 digits, or is summed afresh


@compiled
def _add_row(job: Summation, table: Pointer, row: Pointer, label: int, weight: float) -> None:
    width = job.source.width
    point, sums = job.points + label * width, table + label * job.stride
    scatter, column = weight * add_offsets(sums, row, point, width, weight), job.stride - SUM_LANES
    sums[column] += weight
    sums[column + 1] += scatter
    sums[column + 2] += abs(weight)
    sums[column + 3] += abs(scatter)


@compiled
def sum_directly(job: Summation, task: int, scratch: Pointer) -> None:
    """Measure every pair, and add each row to its nearest point's sums."""
    source = job.source
    for index in range(source.count):
        row, label, least = read_row(source, index, scratch), 0, math.inf
        for point in range(job.count):
            square = distance(row, job.points + point * source.width, source.width)
            label, least = point if square < least else label, min(least, square)
        _add_row(job, job.tables, row, label, weight_of(job.weights, index))


@compiled
def move_rows(job: Summation, task: int, scratch: Pointer) -> None:
    """Take each row whose label has changed out of its old sums and put it in the new."""
    source, table = job.source, job.tables + task * job.count * job.stride
    end = min((task + 1) * job.task_rows, source.count)
    for at in range(task * job.task_rows, end, PANEL):
        word = bits(load(job.slots + at, PANEL) != load(job.summed + at, PANEL)) & ((1 << min(end - at, PANEL)) - 1)
        while word:
            index = at + lowest_bit(word)
            word &= word - 1
            row, weight = read_row(source, index, scratch), weight_of(job.weights, index)
            if job.summed[index] >= 0:
                _add_row(job, table, row, job.order[job.summed[index]], -weight)
            _add_row(job, table, row, job.order[job.slots[index]], weight)
            job.summed[index] = job.slots[index]


@compiled
def move_points(job: Summation, task: int, scratch: Pointer) -> None:
    """Turn sums about the previous points into sums about the new."""
    width, totals = job.source.width, job.stride - SUM_LANES
    for label in range(job.count):
        sums, start = job.tables + label * job.stride, label * width
        weight, squares, products = sums[totals], full(0.0, SUM_LANES), full(0.0, SUM_LANES)
        for column in range(0, width, SUM_LANES):
            left = width - column
            step = load_first(job.points + start + column, left, SUM_LANES) - load_first(
                job.previous + start + column, left, SUM_LANES
            )
            offsets = load(sums + column, SUM_LANES)
            store(sums + column, offsets - step * weight)
            squares, products = squares + step * step, products + step * offsets
        sums[totals + 1] += weight * total(squares) - 2 * total(products)
        sums[totals + 3] += sums[totals + 2] * total(squares)


@compiled
def report(job: Summation, task: int, scratch: Pointer) -> None:
    """Copy the sums out, and mark the points whose totals have lost too much to cancellation."""
    width, count, spoiled_count = job.source.width, job.count, 0
    weights = job.report + count * width
    for label in range(count):
        sums = job.tables + label * job.stride
        for column in range(width):
            job.report[label * width + column] = sums[column]
        totals = sums + (job.stride - SUM_LANES)
        weights[label], weights[count + label] = totals[0], totals[1]
        is_sound = totals[0] >= _LEAST_SHARE * totals[2] and totals[1] >= _LEAST_SHARE * totals[3]
        job.spoiled[label] = not is_sound
        spoiled_count += not is_sound
    weights[2 * count] = spoiled_count
