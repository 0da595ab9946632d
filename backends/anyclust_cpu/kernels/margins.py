"""Hinge losses: a chunk of centred rows against planes that lie one in each lane."""

import math
from typing import NamedTuple

import numpy as np

from anyclust_cpu.jobs.margins import LANES, PRODUCTS, SCORES, SUMS, Margins
from anyclust_cpu.kernels.language import compiled, is_set, local, pointer_to
from anyclust_cpu.kernels.rows import read_row, weight_of
from anyclust_cpu.kernels.tiles import ROWS, spread, spread_run
from anyclust_cpu.kernels.vectors import (
    Vector,
    bits,
    convert,
    full,
    lane_numbers,
    load,
    load_first,
    maximum,
    minimum,
    store,
    where,
)
from anyclust_cpu.records import Pointer

_TILE = ROWS * 16


class _Chunk(NamedTuple):
    first: int
    length: int
    rows: Pointer  # (length, stride)
    scores: Pointer  # (length, LANES), as are the rest
    forces: Pointer
    band_forces: Pointer
    bends: Pointer


@compiled
def _centre(job: Margins, row: int, factor: float, out: Pointer, buffer: Pointer) -> None:
    values, width, column = read_row(job.source, row, buffer), job.source.width, 0
    store(out + (job.stride - LANES), full(0.0, LANES))
    while column + LANES <= width:
        gaps = convert(load(values + column, LANES), np.float64) - load(job.origin + column, LANES)
        store(out + column, gaps * factor)
        column += LANES
    left = width - column
    gaps = convert(load_first(values + column, left, LANES), np.float64) - load_first(job.origin + column, left, LANES)
    store(out + column, where(lane_numbers(LANES) != left, gaps, full(1.0, LANES)) * factor)


@compiled
def _score(job: Margins, chunk: _Chunk, planes: Pointer, out: Pointer) -> None:
    listed = local(np.int32, ROWS)
    for at in range(0, chunk.length, ROWS):
        store(listed, minimum(lane_numbers(ROWS) + at, chunk.length - 1))
        sums = full(0.0, LANES, ROWS)
        for column in range(job.source.width + 1):
            sums += spread(chunk.rows + column, listed, job.stride, LANES) * load(planes + column * LANES, LANES)
        store(out + at * LANES, sums)


@compiled
def _accumulate(job: Margins, chunk: _Chunk, factors: Pointer, out: Pointer, is_squared: bool) -> None:
    tile = local(np.float64, _TILE)
    for column in range(0, job.source.width + 1, ROWS):
        sums = full(0.0, LANES, ROWS)
        for at in range(chunk.length):
            values = spread_run(chunk.rows + at * job.stride + column, LANES, ROWS)
            sums += (values * values if is_squared else values) * load(factors + at * LANES, LANES)
        store(tile, sums)
        for place in range(0, ROWS * LANES, LANES):
            store(out + column * LANES + place, load(out + column * LANES + place, LANES) + load(tile + place, LANES))


@compiled
def _read(job: Margins, chunk: _Chunk, at: int, table: Pointer) -> tuple[Vector, Vector, Vector]:
    """Return a row's signs, costs and shortfalls."""
    is_other = load(table, LANES) != job.targets[chunk.first + at]
    signs = where(is_other, full(-1.0, LANES), 1)
    costs = where(is_other, load(table + 2 * LANES, LANES), load(table + LANES, LANES))
    weight = weight_of(job.weights, chunk.first + at)
    return signs, costs * weight, load(chunk.scores + at * LANES, LANES) * signs * -1 + 1


@compiled
def _sum(job: Margins, chunk: _Chunk, group: int, table: Pointer, out: Pointer) -> None:
    softness, losses, slack = load(table + 3 * LANES, LANES), full(0.0, LANES), full(0.0, LANES)
    stiffness = full(1.0, LANES) / softness
    for at in range(chunk.length):
        signs, costs, shortfalls = _read(job, chunk, at, table)
        forces = minimum(maximum(shortfalls * stiffness, 0), job.ceiling)
        band_costs = where((forces > 0) & (forces < job.ceiling), costs, 0)
        losses += costs * forces * (shortfalls - softness * forces * 0.5)
        slack += band_costs * (shortfalls - shortfalls * forces)
        store(chunk.forces + at * LANES, costs * forces * signs)
        store(chunk.band_forces + at * LANES, band_costs * forces * signs)
        store(chunk.bends + at * LANES, band_costs * stiffness)
        if is_set(job.bands):
            job.bands[group * job.source.count + chunk.first + at] = bits(band_costs > 0)
    store(out, load(out, LANES) + losses)
    _accumulate(job, chunk, chunk.forces, out + 2 * LANES, False)
    if job.ceiling == 1:
        store(out + LANES, load(out + LANES, LANES) + slack)
        _accumulate(job, chunk, chunk.band_forces, out + (2 + job.stride) * LANES, False)
    if not is_set(job.bands):
        _accumulate(job, chunk, chunk.bends, out + (2 + 2 * job.stride) * LANES, True)


@compiled
def _multiply(job: Margins, chunk: _Chunk, table: Pointer, out: Pointer) -> None:
    stiffness = full(1.0, LANES) / load(table + 3 * LANES, LANES)
    for at in range(chunk.length):
        _, costs, shortfalls = _read(job, chunk, at, table)
        bends = where((shortfalls > 0) & (shortfalls * stiffness < job.ceiling), costs * stiffness, 0)
        store(chunk.forces + at * LANES, load(chunk.forces + at * LANES, LANES) * bends)
    _accumulate(job, chunk, chunk.forces, out, False)


@compiled
def _slope(job: Margins, chunk: _Chunk, table: Pointer, out: Pointer) -> None:
    stiffness = full(1.0, LANES) / load(table + 3 * LANES, LANES)
    for at in range(chunk.length):
        signs, costs, shortfalls = _read(job, chunk, at, table)
        gains = load(chunk.forces + at * LANES, LANES) * signs
        start, rate, worth = shortfalls * stiffness, gains * stiffness, gains * costs
        if bits(maximum(start, start - rate * job.lengths[job.lines - 1]) * costs > 0):
            for line in range(job.lines):
                forces = minimum(maximum(start - rate * job.lengths[line], 0), job.ceiling)
                store(out + line * LANES, load(out + line * LANES, LANES) - forces * worth)


@compiled
def _finish(job: Margins, chunk: _Chunk, group: int, out: Pointer) -> None:
    planes = job.planes + group * (2 * job.stride + 4) * LANES
    table = planes + job.stride * LANES
    _score(job, chunk, planes, chunk.scores)
    if job.ending == SCORES:
        for at in range(chunk.length):
            for lane in range(min(LANES, job.count - group * LANES)):
                job.scores[(chunk.first + at) * job.count + group * LANES + lane] = chunk.scores[at * LANES + lane]
    elif job.ending == SUMS:
        _sum(job, chunk, group, table, out)
    else:
        _score(job, chunk, table + 4 * LANES, chunk.forces)
        if job.ending == PRODUCTS:
            _multiply(job, chunk, table, out)
        else:
            _slope(job, chunk, table, out)


@compiled
def evaluate(job: Margins, task: int, scratch: Pointer) -> None:
    rows, step = pointer_to(np.float64, scratch), job.chunk_rows * LANES
    scores = rows + job.chunk_rows * job.stride
    end = min((task + 1) * job.task_rows, job.source.count)
    for first in range(task * job.task_rows, end, job.chunk_rows):
        length = min(job.chunk_rows, end - first)
        chunk = _Chunk(first, length, rows, scores, scores + step, scores + 2 * step, scores + 3 * step)
        for at in range(length):
            _centre(job, first + at, 1.0, rows + at * job.stride, pointer_to(np.uint8, scores + 4 * step))
        for group in range(job.groups):
            _finish(job, chunk, group, job.tables + (task * job.groups + group) * job.lines * LANES)


@compiled
def _add_products(job: Margins, rows: Pointer, length: int, products: Pointer) -> None:
    """Add to the upper triangle, and to a little below it. The last lanes may read into the next row, unused."""
    width, tile = job.source.width + 1, local(np.float64, _TILE)
    for column in range(0, width, job.lanes):
        for line in range(0, min(column + job.lanes, width), ROWS):
            sums = full(0.0, job.lanes, ROWS)
            for place in range(0, length * job.stride, job.stride):
                sums += spread_run(rows + place + line, job.lanes, ROWS) * load(rows + place + column, job.lanes)
            store(tile, sums)
            for at in range(ROWS):
                for lane in range(0, min(job.lanes, width - column), 4):
                    out = products + (line + at) * job.stride + column + lane
                    store(out, load(out, 4) + load(tile + at * job.lanes + lane, 4))


@compiled
def sum_curvatures(job: Margins, task: int, scratch: Pointer) -> None:
    """Sum one plane's curvature over part of the rows, a batch of its band at a time."""
    plane, begin = task // job.parts, job.first_row + task % job.parts * job.part_rows
    table = job.planes + (plane // LANES * (2 * job.stride + 4) + job.stride) * LANES + plane % LANES
    own, other = math.sqrt(table[LANES] / table[3 * LANES]), math.sqrt(table[2 * LANES] / table[3 * LANES])
    rows, products = pointer_to(np.float64, scratch), job.curvatures + task * job.stride * job.stride
    buffer = pointer_to(np.uint8, rows + (job.batch + 1) * job.stride)
    bands = job.bands + plane // LANES * job.source.count
    listed, row, end = local(np.int64, 128), begin, min(begin + job.part_rows, job.source.count)
    while row < end:
        length = 0
        while row < end and length < job.batch:
            listed[length] = row
            length, row = length + (int(bands[row]) >> plane % LANES & 1), row + 1
        for at in range(length):
            factor = own if job.targets[listed[at]] == table[0] else other
            factor *= math.sqrt(job.weights[listed[at]]) if is_set(job.weights) else 1.0
            _centre(job, listed[at], factor, rows + at * job.stride, buffer)
        store(rows + length * job.stride, full(0.0, LANES))
        if length:
            _add_products(job, rows, length, products)
