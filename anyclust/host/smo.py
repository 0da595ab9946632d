"""Sequential minimal optimisation of a support vector machine's dual, on a small kernel matrix.

A row's coefficient is its multiplier times its label, and lies between `low` and `high`. Its residual
is its label less its decision value without the intercept. At the optimum, no row whose coefficient
can rise has a greater residual than one whose coefficient can fall; the excess is the gap.

Searches take the greatest of integer keys that end in the row's number, since only such loops vectorise.
"""

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.host.compiled import sequential

_ROW = (1 << 20) - 1  # Dropping this many bits also keeps rounding from deciding ties.
_WORD = (1 << 32) - 1
_SCRAMBLE = 2654435761  # spreads tied rows over the data, which may be sorted
_UNSCRAMBLE = pow(_SCRAMBLE, -1, 1 << 32)
_LEAST_KEY = -(1 << 63)
_FLAT = 1e-12  # the curvature assumed where the kernel is not positive definite


@sequential
def _ordered(value: float) -> int:
    """Return an integer that sorts as `value` does. It is its own inverse for values above 0."""
    word: int = np.float64(value).view(np.int64)  # type: ignore[assignment]
    return word ^ ((word >> 63) & ~_LEAST_KEY)


@sequential
def _highest(coefs: HostArray, residuals: HostArray, high: HostArray, about: float) -> int:
    best = _LEAST_KEY
    for row in range(len(coefs)):
        key = _ordered(residuals[row] - about) & ~_ROW | row
        best = max(best, key if coefs[row] < high[row] else _LEAST_KEY)
    return -1 if best == _LEAST_KEY else best & _ROW


@sequential
def _partner(
    first: int, line: HostArray, diagonal: HostArray, coefs: HostArray, residuals: HostArray, low: HostArray
) -> tuple[int, float]:
    """Return the row with which `first` gains most, and the gap."""
    best = widest = 0
    top, own = residuals[first], diagonal[first]
    for row in range(len(coefs)):
        gap, curvature = top - residuals[row], own + diagonal[row] - 2 * line[row]
        gain = gap * gap / (curvature if curvature > 0 else _FLAT)
        is_open = (coefs[row] > low[row]) & (gap > 0)
        best = max(best, _ordered(gain) & ~_ROW | row if is_open else 0)
        widest = max(widest, _ordered(gap) if is_open else 0)
    return best & _ROW, np.int64(widest).view(np.float64)


@sequential
def _descend(
    gram: HostArray, coefs: HostArray, residuals: HostArray, low: HostArray, high: HostArray, tol: float, limit: int
) -> int:
    """Move pairs of coefficients until the gap is below `tol`, and return the number of steps."""
    diagonal, floor = np.empty(len(coefs)), 0.0
    for row in range(len(coefs)):
        diagonal[row] = gram[row, row]
    for step in range(limit):
        i = _highest(coefs, residuals, high, floor)
        if i < 0:
            return step
        j, gap = _partner(i, gram[i], diagonal, coefs, residuals, low)
        if not gap >= tol:
            return step
        floor, curvature = residuals[i] - gap, diagonal[i] + diagonal[j] - 2 * gram[i, j]
        rise, fall = high[i] - coefs[i], coefs[j] - low[j]
        amount = min((residuals[i] - residuals[j]) / (curvature if curvature > 0 else _FLAT), rise, fall)
        coefs[i] = high[i] if amount == rise else coefs[i] + amount
        coefs[j] = low[j] if amount == fall else coefs[j] - amount
        rising, falling = gram[i], gram[j]
        for row in range(len(coefs)):
            residuals[row] -= amount * (rising[row] - falling[row])
    return limit


@sequential
def improve(gram: HostArray, chosen: HostArray, state: HostArray, tol: float, limit: int) -> tuple[int, HostArray]:
    """Optimise the chosen columns of `state`, whose lines are coefficients, residuals, `low` and `high`.

    Return the number of steps and each coefficient's change. The residuals are left for the caller to update.
    """
    part, changes = np.empty((4, len(chosen))), np.empty(len(chosen))
    for line in range(4):
        for at in range(len(chosen)):
            part[line, at] = state[line, chosen[at]]
    steps = _descend(gram, part[0], part[1], part[2], part[3], tol, limit)
    for at in range(len(chosen)):
        changes[at] = part[0, at] - state[0, chosen[at]]
        state[0, chosen[at]] = part[0, at]
    return steps, changes


@sequential
def extremes(state: HostArray) -> tuple[float, float, float]:
    """Return the greatest residual that can rise, the least that can fall, and the intercept."""
    top, bottom, total, free = -np.inf, np.inf, 0.0, 0
    for row in range(state.shape[1]):
        residual, can_rise, can_fall = state[1, row], state[0, row] < state[3, row], state[0, row] > state[2, row]
        top, bottom = max(top, residual if can_rise else -np.inf), min(bottom, residual if can_fall else np.inf)
        total, free = total + residual * (can_rise & can_fall), free + (can_rise & can_fall)
    return top, bottom, total / free if free or total != total else (top + bottom) / 2


@sequential
def violations(state: HostArray, top: float, bottom: float) -> HostArray:
    """Return two lines of keys, for rising and for falling: greatest for the worst rows, negative for sound ones."""
    keys = np.empty((2, state.shape[1]), np.int64)
    coefs, residuals, low, high = state[0], state[1], state[2], state[3]
    for row in range(len(coefs)):
        tag, above, below = row * _SCRAMBLE & _WORD, residuals[row] - bottom, top - residuals[row]
        keys[0, row] = _ordered(above) & ~_WORD | tag if (coefs[row] < high[row]) & (above > 0) else ~tag
        keys[1, row] = _ordered(below) & ~_WORD | tag if (coefs[row] > low[row]) & (below > 0) else ~tag
    return keys


@sequential
def renew(keys: HostArray, previous: HostArray, state: HostArray, size: int) -> HostArray:
    """Return a working set: the rows of `keys`, then the previous set's unbounded rows, newest first."""
    chosen, is_chosen, count = np.empty(size, np.int64), np.zeros(state.shape[1], np.bool_), 0
    for key in keys:
        row = (key & _WORD) * _UNSCRAMBLE & _WORD
        if key >= 0 and not is_chosen[row]:
            chosen[count], is_chosen[row], count = row, True, count + 1
    for row in previous:
        if count < size and not is_chosen[row] and state[2, row] < state[0, row] < state[3, row]:
            chosen[count], count = row, count + 1
    return chosen[:count]


@sequential
def solve_pairs(
    gram: HostArray,
    classes: HostArray,
    starts: HostArray,
    caps: HostArray,
    tol: float,
    limit: int,
    coefs: HostArray,
    results: HostArray,
) -> None:
    """Solve each untried pair of some `classes` in at most `limit` steps. `gram` has only their rows, in order.

    Fill the (all classes - 1, rows) `coefs`, and a column of `results` per pair: intercept, steps and gap.
    """
    edges = np.zeros(len(classes) + 1, np.int64)
    for at, a in enumerate(classes):
        edges[at + 1] = edges[at] + starts[a + 1] - starts[a]
    for first, a in enumerate(classes):
        for second in range(first + 1, len(classes)):
            b = classes[second]
            pair = a * (2 * len(coefs) + 1 - a) // 2 + b - a - 1
            if results[1, pair] < np.inf:
                continue
            split = starts[a + 1] - starts[a]
            size = split + starts[b + 1] - starts[b]
            members, state, part = np.empty((2, size), np.int64), np.zeros((4, size)), np.empty((size, size))
            for at in range(size):
                members[0, at] = edges[first] + at if at < split else edges[second] + at - split
                members[1, at] = starts[a] + at if at < split else starts[b] + at - split
                state[1, at] = 1.0 if at < split else -1.0
                state[3 if at < split else 2, at] = state[1, at] * caps[members[1, at]]
            for at in range(size):
                for other in range(size):
                    part[at, other] = gram[members[0, at], members[0, other]]
            results[1, pair] = _descend(part, state[0], state[1], state[2], state[3], tol, limit)
            top, bottom, results[0, pair] = extremes(state)
            results[2, pair] = top - bottom
            for at in range(size):
                coefs[b - 1 if at < split else a, members[1, at]] = state[0, at]
