"""The kernel that finds each row's nearest point, skipping what the distance bounds rule out."""

import math
from typing import NamedTuple

import numpy as np

from anyclust_cpu.jobs.centres import Assignment
from anyclust_cpu.jobs.screen import MOST_SPAN
from anyclust_cpu.kernels.engine import (
    GROW,
    INFINITY,
    LARGEST,
    NO_KEY,
    ROOM,
    SHRINK,
    TINY,
    Chunk,
    finish_rows,
    list_rows,
    open_chunk,
    pack_row,
    pad_list,
    score,
    visit_hits,
)
from anyclust_cpu.kernels.language import add_atomically, compiled, is_set, local, pointer_to
from anyclust_cpu.kernels.rows import distance, read_row
from anyclust_cpu.kernels.tiles import REGISTER, ROWS, keep_two, least_two
from anyclust_cpu.kernels.vectors import (
    bits,
    full,
    gather,
    lane_numbers,
    load,
    maximum,
    minimum,
    reinterpret,
    root,
    store,
    where,
)
from anyclust_cpu.processor import PANEL
from anyclust_cpu.records import Pointer

_NUMBER = MOST_SPAN - 1  # the bits of a key that hold a slot's number within its span
_FLOATS, _INTEGERS, _FOUND = 7 * ROOM, 5 * ROOM, 3 * ROOM


class _State(NamedTuple):
    """What is known about the rows of one chunk, by position."""

    first: int
    rows: int  # rounded up to a multiple of 64
    slots: Pointer
    upper: Pointer
    lower: Pointer
    least: Pointer  # the least of a row's lower bounds
    reach: Pointer  # a group is scanned if its lower bound is within this
    best: Pointer  # the least score so far, as the bits of a float32
    rival: Pointer  # the second least
    leader: Pointer  # the slot with the least score


@compiled
def _age_bounds(job: Assignment, state: _State, count: int) -> None:
    """Loosen the bounds by how far the points have moved."""
    for at in range(0, state.rows, PANEL):
        if job.fresh:
            store(state.slots + at, full(np.int32(0), PANEL))
            upper = where(lane_numbers(PANEL) < count - at, full(INFINITY, PANEL), -INFINITY)
        else:
            upper = (load(state.upper + at, PANEL) + gather(job.drifts, load(state.slots + at, PANEL))) * GROW
        store(state.upper + at, upper)
        store(state.least + at, full(INFINITY, PANEL))
    for group in range(job.groups):
        lower = state.lower + group * job.chunk_rows
        drift = np.float32(0) if job.fresh else job.group_drifts[group]
        for at in range(0, state.rows, PANEL):
            aged = full(np.float32(0), PANEL) if job.fresh else (load(lower + at, PANEL) - drift) * SHRINK
            store(lower + at, aged)
            store(state.least + at, minimum(aged, load(state.least + at, PANEL)))


@compiled
def _tighten(job: Assignment, state: _State, chunk: Chunk, listed: Pointer) -> None:
    """Pack the rows that their bounds leave in doubt, and measure each against its own point."""
    screen, apart = job.screen, state.reach
    for entry in range(list_rows(state.least, state.upper, state.rows, listed)):
        position = listed[entry]
        apart[position] = pack_row(job.source, screen, chunk, state.first, listed + entry, state.slots[position])
    for at in range(0, state.rows, PANEL):
        least, upper = load(state.least + at, PANEL), load(state.upper + at, PANEL)
        doubted = least <= upper
        if bits(doubted):
            lengths, usable = finish_rows(screen, chunk, at)
            tight = root(load(apart + at, PANEL) + TINY) * (1 + screen.own_error) + lengths * 2.0**-21
            upper = where(doubted, where(usable, minimum(tight, upper), INFINITY), upper)
            store(state.upper + at, upper)
            store(state.best + at, full(NO_KEY, PANEL))
            store(state.rival + at, full(NO_KEY, PANEL))
        store(state.reach + at, where(least <= upper, upper, full(np.float32(np.nan), PANEL)))


@compiled
def _scan(job: Assignment, state: _State, chunk: Chunk, listed: Pointer, start: int, stop: int, out: Pointer) -> None:
    """Score a tile of listed rows against a span. Write its least keys, next keys and least distances."""
    first = second = full(NO_KEY, REGISTER, ROWS)
    slot, numbers = start, lane_numbers(PANEL)
    while True:
        keys = reinterpret(score(job.screen, chunk, listed, slot), np.int32) & ~_NUMBER | numbers
        first, second = keep_two(first, second, keys)
        slot, numbers = slot + PANEL, numbers + PANEL
        if slot >= stop:
            break
    keys, next_keys = least_two(first, second)
    scores = maximum(keys & ~_NUMBER, 0)
    store(out, scores | (keys & _NUMBER))
    store(out + ROOM, maximum(next_keys & ~_NUMBER, 0))
    store(out + 2 * ROOM, reinterpret(root(reinterpret(scores, np.float32)) * SHRINK, np.int32))


@compiled
def _scan_groups(job: Assignment, state: _State, chunk: Chunk, listed: Pointer, found: Pointer) -> None:
    screen, distances = job.screen, pointer_to(np.float32, found + 2 * ROOM)
    for group in range(job.groups):
        lower = state.lower + group * job.chunk_rows
        count = list_rows(lower, state.reach, state.rows, listed)
        start = begin = group << job.group_shift
        end = min(begin + (1 << job.group_shift), screen.slots)
        while start < end and count:
            stop = min(start + screen.span, end)
            for entry in range(0, count, ROWS):
                _scan(job, state, chunk, listed + entry, start, stop, found + entry)
            for entry in range(count):
                position, key = listed[entry], found[entry]
                best, low = state.best[position], np.int32(key & ~_NUMBER)
                leader = state.leader[position]
                state.leader[position] = start + (key & _NUMBER) if low < best else leader
                state.rival[position] = min(state.rival[position], found[ROOM + entry], max(low, best))
                state.best[position] = min(low, best)
                lower[position] = distances[entry] if start == begin else min(distances[entry], lower[position])
            start = stop


@compiled
def _decide(job: Assignment, state: _State, chunk: Chunk, limits: Pointer, gaps: Pointer) -> None:
    """Give each scanned row an upper bound on its best score, and a lower one on its rival's distance.

    Afterwards `least` <= `reach` only for rows whose two best scores are too close to call.
    """
    screen = job.screen
    for at in range(0, state.rows, PANEL):
        reach = load(state.reach + at, PANEL)
        scanned = reach > -1
        if bits(scanned):
            leader = where(scanned, minimum(load(state.leader + at, PANEL), screen.count - 1), 0)
            lengths, squares = load(chunk.lengths + at, PANEL), load(chunk.squares + at, PANEL)
            far = gather(screen.lengths, maximum(leader, 0))
            error = (squares + far * far) * screen.own_error + lengths * far * screen.cross_error + 2 * TINY
            limit = (reinterpret(load(state.best + at, PANEL) | _NUMBER, np.float32) + error + error) * GROW
            limit = where(squares < LARGEST, minimum(limit, INFINITY), INFINITY)
            rival = reinterpret(load(state.rival + at, PANEL), np.float32)
            store(limits + at, limit)
            store(gaps + at, where(limit < rival, root(rival) * SHRINK, -1))
            store(state.upper + at, where(scanned, root(limit) * GROW, load(state.upper + at, PANEL)))


@compiled
def _settle(
    job: Assignment, state: _State, chunk: Chunk, unsure: Pointer, count: int, limits: Pointer, listed: Pointer
) -> None:
    """Decide the `unsure` rows by exact distances to every point that could be nearest."""
    screen, exact = job.screen, pointer_to(np.float64, state.best)
    for entry in range(count):
        exact[unsure[entry]], state.leader[unsure[entry]] = np.inf, 0
    for group in range(job.groups):
        lower, length = state.lower + group * job.chunk_rows, 0
        for entry in range(count):
            position = listed[length] = unsure[entry]
            if not chunk.squares[position] < LARGEST:
                lower[position] = 0
            length += lower[position] <= state.upper[position]
        pad_list(listed, length)
        start = group << job.group_shift
        end = min(start + (1 << job.group_shift), screen.count)
        while start < end and length:
            stop = min(start + screen.span, end)
            visit_hits(screen, chunk, (listed, length), (start, stop), limits, _challenge, (job, state, chunk))
            start = stop


@compiled
def _challenge(context: tuple[Assignment, _State, Chunk], position: int, slot: int) -> None:
    job, state, chunk = context
    screen, exact = job.screen, pointer_to(np.float64, state.best)
    row, point = read_row(job.source, state.first + position, chunk.buffer), screen.order[slot]
    measured = distance(row, screen.points + point * screen.width, screen.width)
    if measured < exact[position] or (measured == exact[position] and point < screen.order[state.leader[position]]):
        exact[position], state.leader[position] = measured, slot


@compiled
def _report(job: Assignment, state: _State, chunk: Chunk, count: int, unsure: Pointer, unsure_count: int) -> None:
    screen, labels = job.screen, job.labels + state.first
    for position in range(count):
        labels[position] = screen.order[state.slots[position]]
    if is_set(job.distances):
        for position in range(count):
            row = read_row(job.source, state.first + position, chunk.buffer)
            measured = distance(row, screen.points + labels[position] * screen.width, screen.width)
            job.distances[state.first + position] = measured if measured < np.inf else np.inf
    for entry in range(unsure_count):
        if pointer_to(np.float64, state.best)[unsure[entry]] == math.inf:
            labels[unsure[entry]] = -1


@compiled
def assign(job: Assignment, task: int, scratch: Pointer) -> None:
    floats, integers = local(np.float32, _FLOATS), local(np.int32, _INTEGERS)
    first = task * job.chunk_rows
    count = min(job.chunk_rows, job.source.count - first)
    chunk = open_chunk(job.screen, job.chunk_rows, scratch, floats)
    if is_set(job.slots):
        slots, upper, lower = job.slots + first, job.upper + first, job.lower + first * job.groups
    else:
        slots, upper = pointer_to(np.int32, chunk.spare), chunk.spare + job.chunk_rows
        lower = upper + job.chunk_rows
    least, reach, limits, gaps = floats + 3 * ROOM, floats + 4 * ROOM, floats + 5 * ROOM, floats + 6 * ROOM
    # `best` and `rival` lie side by side, so that exact distances can take their place.
    best, rival, leader = integers, integers + ROOM, integers + 2 * ROOM
    active, listed, found = integers + 3 * ROOM, integers + 4 * ROOM, local(np.int32, _FOUND)
    state = _State(first, (count + 63) // 64 * 64, slots, upper, lower, least, reach, best, rival, leader)

    _age_bounds(job, state, count)
    _tighten(job, state, chunk, listed)
    active_count = list_rows(least, reach, state.rows, active)
    for entry in range(active_count):  # A row's own group is always scanned, so that its own point competes.
        lower[(slots[active[entry]] >> job.group_shift) * job.chunk_rows + active[entry]] = 0
    _scan_groups(job, state, chunk, listed, found)
    _decide(job, state, chunk, limits, gaps)
    unsure_count = moved = 0
    for entry in range(active_count):
        position = listed[unsure_count] = active[entry]
        if gaps[position] < 0:
            unsure_count += 1
        else:
            lower[(leader[position] >> job.group_shift) * job.chunk_rows + position] = gaps[position]
    if unsure_count:
        _settle(job, state, chunk, listed, unsure_count, limits, found)
    for entry in range(active_count):
        position = active[entry]
        moved += slots[position] != leader[position]
        slots[position] = leader[position]
    if moved and is_set(job.moved):
        add_atomically(job.moved, moved)
    if is_set(job.labels):
        _report(job, state, chunk, count, listed, unsure_count)
