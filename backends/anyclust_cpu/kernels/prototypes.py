"""The kernel for rows of numbers and categories, with a row in each lane."""

import math

import numpy as np

from anyclust_cpu.jobs.prototypes import LANES, Matching
from anyclust_cpu.kernels.language import compiled, is_set, local, pointer_to
from anyclust_cpu.kernels.rows import weight_of
from anyclust_cpu.kernels.vectors import Vector, convert, full, load, load_first, maximum, minimum, store, where
from anyclust_cpu.records import Pointer

_MOST_IN_A_BYTE = 255


@compiled
def _read_panel(job: Matching, first: int, left: int, numbers: Pointer, codes: Pointer) -> None:
    for column in range(job.number_width):
        store(numbers + column * LANES, load_first(job.numbers + column * job.rows + first, left, LANES))
    for column in range(job.code_width):
        store(codes + column * LANES, load_first(job.codes + column * job.rows + first, left, LANES))


@compiled
def _distances(job: Matching, point: int, numbers: Pointer, codes: Pointer) -> Vector:
    wanted, mismatches = job.point_codes + point * job.code_width, full(0.0, LANES)
    for start in range(0, job.code_width, _MOST_IN_A_BYTE):
        counts = convert(full(0, LANES), codes)
        for column in range(start, min(start + _MOST_IN_A_BYTE, job.code_width)):
            counts = where(load(codes + column * LANES, LANES) != wanted[column], counts + 1, counts)
        mismatches += convert(counts, np.float64)
    centre, distances = job.points + point * (job.number_width + job.code_width), mismatches * job.gamma
    for column in range(job.number_width):
        gaps = (load(numbers + column * LANES, LANES) - centre[column]) * job.factors[column]
        distances += maximum(gaps * gaps, 0.0)  # which turns the NaN of a missing number into 0
    return distances


@compiled
def _write(out: Pointer, vector: Vector, left: int) -> None:
    if left == LANES:
        store(out, vector)
        return
    lanes = local(out, LANES)
    store(lanes, vector)
    for lane in range(left):
        out[lane] = lanes[lane]


@compiled
def _add_row(job: Matching, sums: Pointer, point: int, weight: float, numbers: Pointer, codes: Pointer) -> None:
    centre = job.points + point * (job.number_width + job.code_width)
    for column in range(job.number_width):
        gap = numbers[column * LANES] - centre[column]
        if gap == gap:
            sums[3 + column] += weight * gap
            sums[3 + job.number_width + column] += weight
    for at in range(job.tallied_count):
        sums[job.tallied[2 * at + 1] + np.int64(codes[job.tallied[2 * at] * LANES])] += weight


@compiled
def _match_panel(job: Matching, task: int, first: int, left: int, numbers: Pointer, codes: Pointer) -> None:
    least, second, found = full(math.inf, LANES), full(math.inf, LANES), full(np.int32(0), LANES)
    for point in range(job.count):
        distances = _distances(job, point, numbers, codes)
        found = where(distances < least, point, found)
        second, least = minimum(maximum(distances, least), second), minimum(distances, least)
        if is_set(job.distances):
            _write(job.distances + point * job.rows + first, distances, left)
        if is_set(job.gains):
            savings = maximum(load_first(job.reach + first, left, LANES) - distances, 0.0)
            if is_set(job.weights):
                savings = savings * load_first(job.weights + first, left, LANES)
            gains = job.gains + (task * job.count + point) * LANES
            store(gains, load(gains, LANES) + savings)
    if is_set(job.labels):
        _write(job.labels + first, found, left)
        _write(job.least + first, least, left)
    if is_set(job.tables):
        owners, scatter, utility = local(np.int32, LANES), local(np.float64, LANES), local(np.float64, LANES)
        store(owners, found)
        store(scatter, least)
        store(utility, second - least)
        for lane in range(left):
            weight = weight_of(job.weights, first + lane)
            sums = job.tables + (task * job.count + owners[lane]) * job.table_width
            sums[0] += weight
            sums[1] += weight * scatter[lane]
            sums[2] += weight * utility[lane]
            _add_row(job, sums, owners[lane], weight, numbers + lane, codes + lane)


@compiled
def match(job: Matching, task: int, scratch: Pointer) -> None:
    numbers = pointer_to(np.float64, scratch)
    codes = pointer_to(job.real, numbers + job.number_width * LANES)
    end = min((task + 1) * job.task_rows, job.rows)
    for first in range(task * job.task_rows, end, LANES):
        left = min(LANES, end - first)
        _read_panel(job, first, left, numbers, codes)
        _match_panel(job, task, first, left, numbers, codes)
