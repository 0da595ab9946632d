"""The kernel for a mixture's pass: log densities, their normaliser and the sums, a chunk of rows at a time.

Rows lie one in each lane, as in `narrow`. Differences are taken before any product, so nothing cancels.
"""

from typing import NamedTuple

import numpy as np

from anyclust.core.gaussians import DIAGONAL, FULL
from anyclust_cpu.jobs.mixture import LEAST_EXPONENT, MOST_MIXTURE_ROWS, Mixture
from anyclust_cpu.kernels.language import compiled, is_set, local, lowest_bit, pointer_to
from anyclust_cpu.kernels.rows import read_panel
from anyclust_cpu.kernels.tiles import ROWS, spread_run, sum_rows
from anyclust_cpu.kernels.transcendental import exp, log
from anyclust_cpu.kernels.vectors import (
    bits,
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

_HEIGHT = ROWS // 2  # of a float64 tile
_TILE = _HEIGHT * PANEL


class _Chunk(NamedTuple):
    first: int
    length: int
    gathered: Pointer  # room for `read_panel`
    panels: Pointer  # (panels, width, PANEL) reals
    gaps: Pointer  # (width, PANEL) reals
    shares: Pointer  # (panels, slots, PANEL): squared Mahalanobis distances, then weighted responsibilities
    rows: Pointer  # (length, stride)
    listed_gaps: Pointer  # (length, stride), for one component's rows
    weighted_gaps: Pointer


@compiled
def _read(job: Mixture, chunk: _Chunk) -> None:
    width = job.source.width
    for at in range(0, chunk.length, PANEL):
        panel = read_panel(job.source, chunk.first, minimum(lane_numbers(PANEL) + at, chunk.length - 1), chunk.gathered)
        for place in range(0, width * PANEL, PANEL):
            store(chunk.panels + at * width + place, convert(load(panel + place, PANEL), chunk.panels))
        for lane in range(PANEL if job.products else 0):
            row = chunk.rows + (at + lane) * job.stride
            store(row + (job.stride - PANEL), full(0.0, PANEL))
            for column in range(width):
                row[column] = panel[column * PANEL + lane]


@compiled
def _diagonal_distances(job: Mixture, chunk: _Chunk) -> None:
    width = job.source.width
    for at in range(0, chunk.length, PANEL):
        for slot in range(0, job.slots, job.height):
            squares = full(job.heads[0] - job.heads[0], PANEL, job.height)
            for column in range(width):
                place = slot * width + column * job.height
                gaps = load(chunk.panels + at * width + column * PANEL, PANEL) - spread_run(
                    job.heads + place, PANEL, job.height
                )
                whitened = gaps * spread_run(job.factors + place, PANEL, job.height) + spread_run(
                    job.shifts + place, PANEL, job.height
                )
                squares += whitened * whitened
            store(chunk.shares + at * job.slots + slot * PANEL, convert(squares, np.float64))


@compiled
def _full_distances(job: Mixture, chunk: _Chunk) -> None:
    width, outputs = job.source.width, (job.source.width + job.height - 1) // job.height * job.height
    for component in range(job.count):
        heads, factors = job.heads + component * width, job.factors + component * outputs * width
        for at in range(0, chunk.length, PANEL):
            for column in range(width):
                store(
                    chunk.gaps + column * PANEL, load(chunk.panels + at * width + column * PANEL, PANEL) - heads[column]
                )
            squares = full(heads[0] - heads[0], PANEL)
            for output in range(0, outputs, job.height):
                whitened = spread_run(job.shifts + component * outputs + output, PANEL, job.height)
                for column in range(min(output + job.height, width)):  # The factor is upper triangular.
                    run = spread_run(factors + output * width + column * job.height, PANEL, job.height)
                    whitened += run * load(chunk.gaps + column * PANEL, PANEL)
                squares += sum_rows(whitened * whitened)
            store(chunk.shares + at * job.slots + component * PANEL, convert(squares, np.float64))


@compiled
def _normalise(job: Mixture, chunk: _Chunk, at: int, lanes: Pointer) -> float:
    """Turn a panel's distances into weighted responsibilities, and return its weighted log likelihood."""
    shares, first, count = chunk.shares + at * job.slots, chunk.first + at, min(chunk.length - at, PANEL)
    best, leader = full(-np.inf, PANEL), full(0.0, PANEL)
    for component in range(job.count):
        density = load(shares + component * PANEL, PANEL) * -0.5 + job.log_offsets[component]
        store(shares + component * PANEL, density)
        leader, best = where(density > best, component, leader), maximum(density, best)
    sums = full(0.0, PANEL)
    for component in range(job.count):
        behind = load(shares + component * PANEL, PANEL) - best
        is_lost = behind < job.cutoff  # not so for NaN, which must reach the result
        share = full(0.0, PANEL)
        if bits(is_lost) != (1 << PANEL) - 1:
            share = where(is_lost, 0, exp(maximum(behind, LEAST_EXPONENT)) + behind * 0)
        if job.is_hard:
            share = where(leader != component, share * 0, share)
        store(shares + component * PANEL, share)
        sums += share
    scores = best + log(sums) + sums * 0
    weights = where(lane_numbers(PANEL) < count, full(1.0, PANEL), 0)
    if is_set(job.weights):
        weights = load_first(job.weights + first, count, PANEL)
    scale = weights / sums
    for place in range(0, job.count * PANEL, PANEL):
        store(shares + place, load(shares + place, PANEL) * scale)
    store(lanes, scores)
    store(lanes + PANEL, leader)
    for lane in range(count if is_set(job.scores) else 0):
        job.scores[first + lane], job.labels[first + lane] = lanes[lane], np.int32(lanes[PANEL + lane])
        for component in range(job.count if is_set(job.singles) else 0):
            job.singles[(first + lane) * job.count + component] = shares[component * PANEL + lane]
        for component in range(job.count if is_set(job.doubles) else 0):
            job.doubles[(first + lane) * job.count + component] = shares[component * PANEL + lane]
    likelihood: float = total(scores * weights)
    return likelihood


@compiled
def _add_products(job: Mixture, chunk: _Chunk, length: int, products: Pointer, tile: Pointer) -> None:
    """Add to the upper triangle, and to a little below it."""
    for row in range(0, job.source.width, _HEIGHT):
        for column in range(row & -PANEL, job.stride, PANEL):
            sums = full(0.0, PANEL, _HEIGHT)
            for entry in range(length):
                place = entry * job.stride
                sums += spread_run(chunk.weighted_gaps + place + row, PANEL, _HEIGHT) * load(
                    chunk.listed_gaps + place + column, PANEL
                )
            store(tile, sums)
            for line in range(min(_HEIGHT, job.source.width - row)):
                out = products + (row + line) * job.stride + column
                store(out, load(out, PANEL) + load(tile + line * PANEL, PANEL))


@compiled
def _add_sums(
    job: Mixture, chunk: _Chunk, component: int, sums: Pointer, listed: Pointer, weights: Pointer, tile: Pointer
) -> None:
    length, weight = 0, full(0.0, PANEL)
    for at in range(0, chunk.length, PANEL):
        shares = chunk.shares + at * job.slots + component * PANEL
        word, weight = bits(load(shares, PANEL) > 0), weight + load(shares, PANEL)
        while word:
            lane = lowest_bit(word)
            listed[length], weights[length] = (at + lane) * job.stride, shares[lane]
            length, word = length + 1, word & (word - 1)
    if not length:
        return
    sums[0] += total(weight)
    for column in range(0, job.stride, PANEL):
        mean = load(job.means + component * job.stride + column, PANEL)
        offsets = squares = full(0.0, PANEL)
        for entry in range(length):
            gaps = load(chunk.rows + listed[entry] + column, PANEL) - mean
            weighted = gaps * weights[entry]
            offsets += weighted
            if job.products == DIAGONAL:
                squares += weighted * gaps
            else:
                store(chunk.listed_gaps + entry * job.stride + column, gaps)
                store(chunk.weighted_gaps + entry * job.stride + column, weighted)
        out = sums + PANEL + column
        store(out, load(out, PANEL) + offsets)
        store(out + job.stride, load(out + job.stride, PANEL) + squares)
    if job.products == FULL:
        _add_products(job, chunk, length, sums + PANEL + job.stride, tile)


@compiled
def evaluate(job: Mixture, task: int, scratch: Pointer) -> None:
    listed, weights = local(np.int64, MOST_MIXTURE_ROWS), local(np.float64, MOST_MIXTURE_ROWS)
    tile, width, cells = local(np.float64, _TILE), job.source.width, job.chunk_rows * job.stride
    rows = pointer_to(np.float64, scratch)
    shares = rows + 3 * cells
    gathered = shares + job.chunk_rows * job.slots
    gaps = pointer_to(job.heads, gathered + (width + 1) * PANEL)
    table, begin = job.tables + task * job.table_size, job.first_row + task * job.task_rows
    end = min(begin + job.task_rows, job.source.count)
    for first in range(begin, end, job.chunk_rows):
        count = min(job.chunk_rows, end - first)
        chunk = _Chunk(first, count, gathered, gaps + width * PANEL, gaps, shares, rows, rows + cells, rows + 2 * cells)
        _read(job, chunk)
        if job.is_full:
            _full_distances(job, chunk)
        else:
            _diagonal_distances(job, chunk)
        for at in range(0, count, PANEL):
            table[0] += _normalise(job, chunk, at, tile)
        for component in range(job.count if job.products else 0):
            _add_sums(job, chunk, component, table + PANEL + component * job.component_size, listed, weights, tile)
