"""The seeding passes: exact distances to the few points that may be within each row's reach."""

import triton
import triton.language as tl

from anyclust_cuda.kernels.engine import NO_KEY, challenge, hits_of, next_hit, pack, scaled_reach, score, weights_of
from anyclust_cuda.records import Screen, Source


@triton.jit
def shorten_rows(
    source: Source,
    screen: Screen,
    n: tl.tensor,
    reach: tl.tensor,
    REAL: tl.constexpr,
    ROWS: tl.constexpr,
    POINTS: tl.constexpr,
    COLUMNS: tl.constexpr,
    MORE: tl.constexpr,
) -> None:
    rows = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    mask = rows < n
    head, squares = pack(source, screen, rows, mask, REAL, COLUMNS, MORE)
    best, unused = tl.load(reach + rows, mask, other=0), tl.zeros((ROWS,), tl.int32)
    for first in range(0, screen.n_points, POINTS):
        slots = first + tl.arange(0, POINTS)
        scores = score(source, screen, rows, mask, head, squares, slots, REAL, MORE)
        hits = hits_of(screen, scores, scaled_reach(screen, best, squares), slots, mask)
        best, unused = challenge(source, screen, rows, hits, best, unused)
    tl.store(reach + rows, best, mask)


@triton.jit
def sum_gains(
    source: Source,
    screen: Screen,
    n: tl.tensor,
    reach: tl.tensor,
    weights: tl.tensor,
    totals: tl.tensor,
    REAL: tl.constexpr,
    ROWS: tl.constexpr,
    POINTS: tl.constexpr,
    COLUMNS: tl.constexpr,
    MORE: tl.constexpr,
) -> None:
    """Program (i, j) writes row j of `totals` for the points of tile i, from its own share of the rows."""
    slots, share = tl.program_id(0) * POINTS + tl.arange(0, POINTS), tl.program_id(1).to(tl.int64)
    gains = tl.zeros((POINTS,), tl.float64)
    for start in range(share * ROWS, n, tl.num_programs(1).to(tl.int64) * ROWS):
        rows = start + tl.arange(0, ROWS).to(tl.int64)
        mask = rows < n
        head, squares = pack(source, screen, rows, mask, REAL, COLUMNS, MORE)
        own = tl.load(reach + rows, mask, other=0)
        scores = score(source, screen, rows, mask, head, squares, slots, REAL, MORE)
        hits = hits_of(screen, scores, scaled_reach(screen, own, squares), slots, mask)
        while tl.min(hits) != NO_KEY:
            picks, distances, hits = next_hit(source, screen, rows, hits)
            saved = (own - tl.minimum(distances, own)) * weights_of(weights, rows, mask)
            gains += tl.sum(tl.where(picks[:, None] == slots[None, :], saved[:, None], 0.0), 0)
    tl.store(totals + share * screen.n_points + slots, gains, slots < screen.n_points)
