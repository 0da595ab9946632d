"""The kernels that turn points into a screen."""

import math

import numpy as np

from anyclust_cpu.jobs.screen import QUANTISED_LENGTH, Preparation, Screen
from anyclust_cpu.kernels.engine import GROW, INFINITY, LARGEST, TINY, pack
from anyclust_cpu.kernels.language import compiled, is_set, pointer_to
from anyclust_cpu.kernels.rows import distance
from anyclust_cpu.kernels.vectors import Vector, convert, load_first, maximum, minimum, store
from anyclust_cpu.processor import PANEL
from anyclust_cpu.records import Pointer

_ABOVE_ANY_SCORE = np.float32(1e37)


@compiled
def _median(a: Vector, b: Vector, c: Vector) -> Vector:
    return maximum(minimum(a, b), minimum(maximum(a, b), c))


@compiled
def _median_of_third(screen: Screen, column: int, third: int) -> Vector:
    start, left, count = screen.points + column, screen.width - column, screen.count
    return _median(
        load_first(start + third * count // 9 * screen.width, left, 4),
        load_first(start + (third + 3) * count // 9 * screen.width, left, 4),
        load_first(start + (third + 6) * count // 9 * screen.width, left, 4),
    )


@compiled
def _choose_origin(screen: Screen) -> None:
    """Take a median of nine points. A mean would follow one far point, and blur all the others."""
    for column in range(0, screen.stride, 4):
        middle = _median(
            _median_of_third(screen, column, 0),
            _median_of_third(screen, column, 1),
            _median_of_third(screen, column, 2),
        )
        origin = convert(middle, screen.origin)
        store(screen.origin + column, origin)
        store(screen.exact_origin + column, convert(origin, np.float64))


@compiled
def _fill_slot(screen: Screen, slot: int, words: Pointer, square: float) -> None:
    is_usable = square < LARGEST
    panel = screen.panels + slot // PANEL * PANEL * screen.words + slot % PANEL
    for step in range(screen.words):
        if screen.quantised:
            pointer_to(np.int32, panel)[step * PANEL] = pointer_to(np.int32, words)[step] if is_usable else 0
        else:
            panel[step * PANEL] = -2 * words[step] if is_usable else 0
    length = math.sqrt(square + TINY)
    # A point too far to screen scores below all others and has no upper bound, so rows measure it exactly.
    unusable = -_ABOVE_ANY_SCORE if slot < screen.count else _ABOVE_ANY_SCORE
    screen.floors[slot] = square * (1 - screen.own_error) - TINY if is_usable else unusable
    screen.units[slot] = -2 * length / QUANTISED_LENGTH**2 if is_usable else 0
    screen.lengths[slot] = length if is_usable else INFINITY


@compiled
def prepare(job: Preparation, task: int, scratch: Pointer) -> None:
    """Fill some slots. With `slots_per_task` of 0 it chooses the origin, which has to come first."""
    screen = job.screen
    if job.slots_per_task in (0, screen.slots):
        _choose_origin(screen)
    for slot in range(task * job.slots_per_task, min((task + 1) * job.slots_per_task, screen.slots)):
        centred = screen.centred + slot * screen.stride
        words = pointer_to(np.float32, scratch) if screen.quantised else centred
        square, drift = math.inf, 0.0
        if slot < screen.count:
            start = screen.order[slot] * screen.width
            point = screen.points + start
            square, _ = pack(screen, point, screen.exact_origin, words, centred, centred, point)
            if is_set(job.previous):
                drift = math.sqrt(distance(point, job.previous + start, screen.width)) * screen.scale
        _fill_slot(screen, slot, words, square)
        job.drifts[slot] = drift * GROW + TINY
