"""The engine turned on its side, for rows of few columns: one row in each lane, and points spread.

Such a row takes so little arithmetic that the work between lanes would cost more than the rest.
"""

import numpy as np

from anyclust_cpu.jobs.centres import GAIN, NARROW_WIDTH, Assignment, Neighbourhood, Sweep
from anyclust_cpu.kernels.engine import GROW, LARGEST, NO_KEY, ROOM, SHRINK, TINY, list_rows, pad_list
from anyclust_cpu.kernels.language import add_atomically, address, compiled, is_set, local, lowest_bit, pointer_to
from anyclust_cpu.kernels.rows import read_panel
from anyclust_cpu.kernels.tiles import ROWS, keep_two_across, load_across, spread_run, unstack
from anyclust_cpu.kernels.vectors import (
    Vector,
    bits,
    convert,
    fold,
    full,
    gather,
    lane_numbers,
    load,
    load_first,
    maximum,
    minimum,
    reinterpret,
    root,
    store,
    total,
    where,
)
from anyclust_cpu.processor import PANEL
from anyclust_cpu.records import Pointer

_PANEL_ROOM = NARROW_WIDTH * PANEL
_GATHERED_ROOM = _PANEL_ROOM + PANEL
_LISTS, _RESULTS = 2 * ROOM, 3 * ROOM
_TABLE = 3 * PANEL
_RADIUS = 5.0  # of a neighbourhood, in root mean square distances of the point's own rows
_UNUSABLE = -1e36  # only a point that is too far to screen scores below this


@compiled
def _distances(panel: Pointer, point: Pointer, width: int) -> Vector:
    gaps = load(panel, PANEL) - point[0]
    squares, column = gaps * gaps, 1
    while column < width:
        gaps = load(panel + column * PANEL, PANEL) - point[column]
        squares, column = squares + gaps * gaps, column + 1
    return squares


@compiled
def _screen_panel(job: Assignment, words: Pointer, found: Pointer) -> int:
    """Write each lane's nearest point, upper bound and lower bound. Return the lanes left in doubt."""
    screen, number, width = job.screen, (1 << job.group_shift) - 1, job.source.fixed_width or job.source.width
    squares, column = full(np.float32(0), PANEL), 0
    while column < width:
        moved = load(words + column * PANEL, PANEL)
        squares, column = squares + moved * moved, column + 1
    floors = squares * (1 - screen.own_error) - TINY
    first = second = full(NO_KEY, PANEL)
    slot = 0
    while slot < screen.count:
        factors, column = screen.panels + (slot & -PANEL) * width + (slot & (PANEL - 1)), 0
        scores = spread_run(screen.floors + slot, PANEL, ROWS) + floors
        while True:
            scores += spread_run(factors + column * PANEL, PANEL, ROWS) * load(words + column * PANEL, PANEL)
            column += 1
            if column == width:
                break
        keys = reinterpret(scores, np.int32) & ~number | spread_run(screen.order + slot, PANEL, ROWS)
        first, second = keep_two_across(first, second, keys)
        slot += ROWS
    best, rival = reinterpret(first | number, np.float32), reinterpret(second & ~number, np.float32)
    # The point's squared length is at most twice the sum of the row's and their squared distance.
    limit = (maximum(best, 0) + squares * (6 * screen.own_error) + 4 * TINY) * (1 + 5 * screen.own_error)
    store(pointer_to(np.int32, found), first & number)
    store(found + ROOM, root(limit) * GROW)
    store(found + 2 * ROOM, root(rival) * SHRINK)
    sure: int = bits((limit < rival) & (squares < LARGEST) & (best > _UNUSABLE))
    return ~sure


@compiled
def _settle_panel(job: Assignment, panel: Pointer, found: Pointer) -> None:
    """As `_screen_panel`, by exact distances. A lane with no finite distance gets the point -1."""
    screen, width = job.screen, job.source.fixed_width or job.source.width
    best = rival = full(np.inf, PANEL)
    leader = full(-1.0, PANEL)
    for point in range(screen.count):
        squares = _distances(panel, screen.points + point * width, width)
        leader = where(squares < best, point, leader)
        rival, best = minimum(maximum(best, squares), rival), minimum(squares, best)
    store(pointer_to(np.int32, found), convert(leader, np.int32))
    store(found + ROOM, convert(root(best) * screen.scale, np.float32) * GROW + TINY)
    store(found + 2 * ROOM, convert(minimum(root(rival) * screen.scale, LARGEST), np.float32) * SHRINK - TINY)


@compiled
def fill_neighbourhoods(job: Neighbourhood, task: int, scratch: Pointer) -> None:
    """Each task takes a panel's worth of points. Any radius gives true bounds."""
    screen, first = job.screen, task * PANEL
    panel, own, table = local(np.float64, _PANEL_ROOM), lane_numbers(PANEL) + first, local(np.float32, _TABLE)
    points = minimum(own, screen.count - 1)
    for column in range(screen.width):
        store(panel + column * PANEL, gather(screen.points + column, points * screen.width))
    square_scale = screen.scale * screen.scale
    weights = gather(job.totals, points * job.totals_stride)
    scatter = gather(job.totals + 1, points * job.totals_stride)
    radii = convert(scatter / weights * (_RADIUS**2 * square_scale), np.float32)
    near_drift = full(np.float32(0), PANEL)
    far = nearest = full(LARGEST, PANEL)
    for other in range(screen.count):
        exact = _distances(panel, screen.points + other * screen.width, screen.width) * square_scale
        # An overflow says nothing of how far the point is in the screen's scale.
        squares = convert(where(exact < np.inf, exact, 0), np.float32)
        is_near = squares < radii
        squares = where(own != other, squares, LARGEST)
        near_drift = maximum(where(is_near & (own != other), full(job.drifts[other], PANEL), 0), near_drift)
        far, nearest = minimum(where(is_near, LARGEST, squares), far), minimum(squares, nearest)
    store(table, near_drift)
    store(table + PANEL, root(far) * SHRINK - TINY)
    store(table + 2 * PANEL, root(nearest) * SHRINK - TINY)
    for lane in range(min(PANEL, screen.count - first)):
        out = job.table + 4 * (first + lane)
        out[0], out[1], out[2], out[3] = (
            job.drifts[first + lane],
            table[lane],
            table[PANEL + lane],
            table[2 * PANEL + lane],
        )


@compiled
def _list_doubted(job: Assignment, first: int, count: int, listed: Pointer, offsets: Pointer) -> int:
    """Loosen the bounds by how far the points have moved, and list the rows whose bounds then cross."""
    if job.fresh:
        for at in range(0, count, PANEL):
            store(listed + at, minimum(lane_numbers(PANEL) + at, count - 1))
        return count
    slots, upper, lower = job.slots + first, job.upper + first, job.lower + first
    rows = (count + 63) & -64
    for at in range(0, rows, PANEL):
        present = lane_numbers(PANEL) < count - at
        store(offsets, convert(where(present, load(slots + at, PANEL), 0) << 4, np.int64))
        drift, near_drift, far, nearest = unstack(load_across(np.float32, offsets, address(job.neighbourhoods), 4))
        high = (load(upper + at, PANEL) + drift) * GROW
        low = maximum(nearest - high, minimum(far - high, load(lower + at, PANEL) - near_drift))
        store(upper + at, where(present, high, np.nan))
        store(lower + at, low * SHRINK)
    return list_rows(lower, upper, rows, listed)


@compiled
def _keep(job: Assignment, first: int, listed: Pointer, count: int, found: Pointer) -> int:
    """Record what was found for the listed rows, and return how many changed their label."""
    leaders, moved = pointer_to(np.int32, found), 0
    if not is_set(job.slots):
        for entry in range(count):
            job.labels[first + listed[entry]] = leaders[entry]
        return 0
    for entry in range(count):
        row, leader = first + listed[entry], max(leaders[entry], 0)
        moved += job.slots[row] != leader
        job.slots[row], job.upper[row], job.lower[row] = leader, found[ROOM + entry], found[2 * ROOM + entry]
        if is_set(job.labels):
            job.labels[row] = leaders[entry]
    return moved


@compiled
def _measure_leaders(job: Assignment, first: int, count: int, room: Pointer) -> None:
    screen = job.screen
    for at in range(0, count, PANEL):
        panel = read_panel(job.source, first, minimum(lane_numbers(PANEL) + at, count - 1), room)
        for lane in range(min(PANEL, count - at)):
            label, squares = job.labels[first + at + lane], 0.0
            for column in range(screen.width):
                gap = panel[column * PANEL + lane] - screen.points[max(label, 0) * screen.width + column]
                squares += gap * gap
            job.distances[first + at + lane] = squares if squares < np.inf else np.inf


@compiled
def assign(job: Assignment, task: int, scratch: Pointer) -> None:
    """As `assign.assign`, for one group of points in their own order."""
    room = local(np.float64, _GATHERED_ROOM)
    listed, found = local(np.int32, _LISTS), local(np.float32, _RESULTS)
    first, unsure, unsure_count = task * job.chunk_rows, listed + ROOM, 0
    count = min(job.chunk_rows, job.source.count - first)
    doubted = _list_doubted(job, first, count, listed, pointer_to(np.int64, room))
    if is_set(job.labels) and not job.fresh:
        for row in range(first, first + count):
            job.labels[row] = job.slots[row]
    for entry in range(0, doubted, PANEL):
        words = pointer_to(np.float32, read_panel(job.centred_source, first, load(listed + entry, PANEL), room))
        lanes = _screen_panel(job, words, found + entry) & (1 << min(doubted - entry, PANEL)) - 1
        while lanes:
            unsure[unsure_count] = listed[entry + lowest_bit(lanes)]
            unsure_count, lanes = unsure_count + 1, lanes & (lanes - 1)
    moved = _keep(job, first, listed, doubted, found)
    pad_list(unsure, unsure_count)
    for entry in range(0, unsure_count, PANEL):
        _settle_panel(job, read_panel(job.source, first, load(unsure + entry, PANEL), room), found + entry)
    _keep(job, first, unsure, unsure_count, found)
    if moved:
        add_atomically(job.moved, moved)
    if is_set(job.distances):
        _measure_leaders(job, first, count, room)


@compiled
def sweep(job: Sweep, task: int, scratch: Pointer) -> None:
    """As `sweep.sweep`, measuring every pair, to shorten or to sum gains."""
    room, width = local(np.float64, _GATHERED_ROOM), job.source.fixed_width or job.source.width
    sums = pointer_to(np.float64, scratch)
    for place in range(job.count * 4 if job.ending == GAIN else 0):
        sums[place] = 0
    end = min((task + 1) * job.task_rows, job.source.count)
    for first in range(task * job.task_rows, end, PANEL):
        count = min(end - first, PANEL)
        panel = read_panel(job.source, first, minimum(lane_numbers(PANEL), count - 1), room)
        reach = load_first(job.reach + first, count, PANEL)
        if job.ending == GAIN:
            weights = load_first(job.weights + first, count, PANEL) if is_set(job.weights) else full(1.0, PANEL)
            for point in range(job.count):
                saved = reach - minimum(_distances(panel, job.points + point * width, width), reach)
                store(sums + 4 * point, load(sums + 4 * point, 4) + fold(saved * weights, 4))
        else:
            for point in range(job.count):
                reach = minimum(_distances(panel, job.points + point * width, width), reach)
            store(job.reach + first if count == PANEL else panel, reach)
            for lane in range(count % PANEL):
                job.reach[first + lane] = panel[lane]
    for point in range(job.count if job.ending == GAIN else 0):
        job.gains[task * job.gains_stride + point] = total(load(sums + 4 * point, 4))
