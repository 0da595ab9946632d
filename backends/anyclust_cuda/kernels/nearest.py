"""Nearest points: one kernel screens every row, and a second decides the rows that it leaves in doubt."""

import triton
import triton.language as tl

from anyclust_cuda.kernels.engine import INFINITY, NO_KEY, challenge, hits_of, measure, pack, score, upper_bound
from anyclust_cuda.records import Screen, Source


@triton.jit
def screen_rows(
    source: Source,
    screen: Screen,
    n: tl.tensor,
    number: tl.tensor,
    labels: tl.tensor,
    unsure: tl.tensor,
    limits: tl.tensor,
    unsure_count: tl.tensor,
    REAL: tl.constexpr,
    ROWS: tl.constexpr,
    POINTS: tl.constexpr,
    COLUMNS: tl.constexpr,
    MORE: tl.constexpr,
) -> None:
    """`number` masks the low bits of a score, which carry the number of its tile of points."""
    rows = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    mask, lanes = rows < n, tl.arange(0, POINTS)
    head, squares = pack(source, screen, rows, mask, REAL, COLUMNS, MORE)
    # The two least keys are kept for each lane, so that threads compare notes only once, at the end.
    first = tl.full((ROWS, POINTS), NO_KEY, tl.int32)
    second = tl.full((ROWS, POINTS), NO_KEY, tl.int32)
    for tile in range(tl.cdiv(screen.n_points, POINTS)):
        scores = score(source, screen, rows, mask, head, squares, tile * POINTS + lanes, REAL, MORE)
        keys = scores.to(tl.int32, bitcast=True) & ~number | tile
        second = tl.minimum(second, tl.maximum(first, keys))
        first = tl.minimum(first, keys)
    key = tl.min(first, 1)
    lane = tl.min(tl.where(first == key[:, None], lanes[None, :], POINTS), 1)
    rival = tl.min(tl.where(lanes[None, :] == lane[:, None], second, first), 1)
    leaders = (key & number) * POINTS + lane
    limit = upper_bound(screen, (key | number).to(tl.float32, bitcast=True), squares, leaders)
    tl.store(labels + rows, leaders, mask)
    is_unsure = mask & ~(limit < (rival & ~number).to(tl.float32, bitcast=True))
    found = tl.sum(is_unsure.to(tl.int64), 0)
    if found > 0:
        # The order of the list varies from run to run, but no result depends on it.
        places = tl.atomic_add(unsure_count, found) + tl.cumsum(is_unsure.to(tl.int64), 0) - 1
        tl.store(unsure + places, rows, is_unsure)
        tl.store(limits + places, limit, is_unsure)


@triton.jit
def settle_rows(
    source: Source,
    screen: Screen,
    labels: tl.tensor,
    unsure: tl.tensor,
    limits: tl.tensor,
    unsure_count: tl.tensor,
    REAL: tl.constexpr,
    ROWS: tl.constexpr,
    POINTS: tl.constexpr,
    COLUMNS: tl.constexpr,
    MORE: tl.constexpr,
) -> None:
    """The length of the list stays on the device, so a fixed number of programs share it out."""
    length = tl.load(unsure_count)
    for start in range(tl.program_id(0).to(tl.int64) * ROWS, length, tl.num_programs(0).to(tl.int64) * ROWS):
        places = start + tl.arange(0, ROWS)
        mask = places < length
        rows, limit = tl.load(unsure + places, mask, other=0), tl.load(limits + places, mask, other=0)
        head, squares = pack(source, screen, rows, mask, REAL, COLUMNS, MORE)
        best, leaders = tl.full((ROWS,), INFINITY, tl.float64), tl.full((ROWS,), -1, tl.int32)
        for first in range(0, screen.n_points, POINTS):
            slots = first + tl.arange(0, POINTS)
            scores = score(source, screen, rows, mask, head, squares, slots, REAL, MORE)
            best, leaders = challenge(source, screen, rows, hits_of(screen, scores, limit, slots, mask), best, leaders)
        tl.store(labels + rows, leaders, mask)


@triton.jit
def measure_rows(
    source: Source, points: tl.tensor, n: tl.tensor, labels: tl.tensor, distances: tl.tensor, ROWS: tl.constexpr
) -> None:
    rows = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    picks = tl.load(labels + rows, rows < n, other=-1)
    tl.store(distances + rows, measure(source, points, rows, picks, picks >= 0), rows < n)
