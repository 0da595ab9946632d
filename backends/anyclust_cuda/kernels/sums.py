"""The sums of a Lloyd pass, in float64 and in a fixed order: no float is ever added atomically.

A table has a row per point: its offset sums, then its scatter, then its weight.
"""

import triton
import triton.language as tl

from anyclust_cuda.kernels.engine import (
    INFINITY,
    NO_KEY,
    challenge,
    gaps_from,
    hits_of,
    pack,
    score,
    upper_bound,
    weights_of,
)
from anyclust_cuda.records import Screen, Source


@triton.jit
def label_and_sum(
    source: Source,
    screen: Screen,
    n: tl.tensor,
    weights: tl.tensor,
    labels: tl.tensor,
    tables: tl.tensor,
    REAL: tl.constexpr,
    ROWS: tl.constexpr,
    POINTS: tl.constexpr,
    COLUMNS: tl.constexpr,
    MORE: tl.constexpr,
) -> None:
    """A whole pass, for points and columns that fit in one tile. Each program writes a table of its own."""
    slots, columns, share = tl.arange(0, POINTS), tl.arange(0, COLUMNS), tl.program_id(0).to(tl.int64)
    offsets = tl.zeros((POINTS, COLUMNS), tl.float64)
    scatter, masses = tl.zeros((POINTS,), tl.float64), tl.zeros((POINTS,), tl.float64)
    for start in range(share * ROWS, n, tl.num_programs(0).to(tl.int64) * ROWS):
        rows = start + tl.arange(0, ROWS).to(tl.int64)
        mask = rows < n
        head, squares = pack(source, screen, rows, mask, REAL, COLUMNS, MORE)
        scores = score(source, screen, rows, mask, head, squares, slots, REAL, MORE)
        least = tl.min(scores, 1)
        leaders = tl.min(tl.where(scores == least[:, None], slots[None, :], POINTS - 1), 1)
        limits = upper_bound(screen, least, squares, leaders)
        hits = hits_of(screen, scores, limits, slots, mask)
        is_unsure = (tl.sum((hits != NO_KEY).to(tl.int32), 1) > 1) | (limits == INFINITY)
        hits, leaders = tl.where(is_unsure[:, None], hits, NO_KEY), tl.where(is_unsure, -1, leaders)
        _best, leaders = challenge(source, screen, rows, hits, tl.full((ROWS,), INFINITY, tl.float64), leaders)
        tl.store(labels + rows, leaders, mask)
        owners = tl.maximum(leaders, 0)
        gaps = gaps_from(source, screen.points, rows, owners, columns, mask)
        shares = tl.where(slots[:, None] == owners[None, :], weights_of(weights, rows, mask)[None, :], 0.0)
        # The sum over nothing hides where `gaps` came from. Triton 3.6 fails on a narrower type there.
        offsets = tl.dot(shares, tl.sum(gaps[:, :, None], 2), offsets, input_precision="ieee", out_dtype=tl.float64)
        scatter += tl.sum(shares * tl.sum(gaps * gaps, 1)[None, :], 1)
        masses += tl.sum(shares, 1)
    width, is_point = source.width, slots < screen.n_points
    out = tables + (share * screen.n_points + slots) * (width + 2)
    tl.store(out[:, None] + columns[None, :], offsets, is_point[:, None] & (columns < width)[None, :])
    tl.store(out + width, scatter, is_point)
    tl.store(out + width + 1, masses, is_point)


@triton.jit
def sum_pieces(
    source: Source,
    points: tl.tensor,
    weights: tl.tensor,
    order: tl.tensor,
    starts: tl.tensor,
    owners: tl.tensor,
    pieces: tl.tensor,
    PIECE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Sum up to PIECE rows of one point. `order` lists the rows by label, and point j's begin at `starts[j]`.

    Point j's pieces are numbered from j + starts[j] // PIECE, which leaves room for all of them.
    """
    piece, width = tl.program_id(0).to(tl.int64), source.width
    owner = tl.load(owners + piece)
    begin = tl.load(starts + owner)
    begin += (piece - owner - begin // PIECE) * PIECE
    end = tl.minimum(tl.load(starts + owner + 1), begin + PIECE)
    picks, out = tl.zeros((ROWS,), tl.int64) + owner, pieces + piece * (width + 2)
    scatter, masses = tl.zeros((ROWS, COLUMNS), tl.float64), tl.zeros((ROWS,), tl.float64)
    for first in range(0, width, COLUMNS):
        columns, offsets = first + tl.arange(0, COLUMNS), tl.zeros((ROWS, COLUMNS), tl.float64)
        for start in range(begin, end, ROWS):
            places = start + tl.arange(0, ROWS).to(tl.int64)
            rows = tl.load(order + places, places < end, other=0)
            gaps = gaps_from(source, points, rows, picks, columns, places < end)
            shares = weights_of(weights, rows, places < end)
            offsets += gaps * shares[:, None]
            scatter += gaps * gaps * shares[:, None]
            masses += tl.where(first == 0, shares, 0.0)
        tl.store(out + columns, tl.sum(offsets, 0), columns < width)
    tl.store(out + width, tl.sum(scatter))
    tl.store(out + width + 1, tl.sum(masses))


@triton.jit
def join_pieces(
    pieces: tl.tensor, firsts: tl.tensor, table: tl.tensor, cells: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr
) -> None:
    """Add up each point's pieces, which run from `firsts[j]` to `firsts[j + 1]`."""
    point, columns = tl.program_id(0).to(tl.int64), tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    end, totals = tl.load(firsts + point + 1), tl.zeros((ROWS, COLUMNS), tl.float64)
    for start in range(tl.load(firsts + point), end, ROWS):
        places = start + tl.arange(0, ROWS).to(tl.int64)[:, None]
        totals += tl.load(
            pieces + places * cells + columns[None, :], (places < end) & (columns < cells)[None, :], other=0
        )
    tl.store(table + point * cells + columns, tl.sum(totals, 0), columns < cells)
