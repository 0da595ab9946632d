"""The tile engine: lower bounds on the distances from a tile of rows to a tile of points.

Rows and points are centred and scaled, then multiplied in float16 on tensor cores, or in float32
when they have few columns. The rounding bound is folded into each one's floor, so a score never
exceeds the true squared distance. Whatever a score leaves open is measured in float64.

A `source` is (values, row_step, column_step, width, scales), and a `screen` is
(points, count, frame, factors, stride, floors, slack, error, tiny). See `anyclust_cuda.screen`.
"""

import triton
import triton.language as tl

INFINITY = tl.constexpr(float("inf"))
LARGEST = tl.constexpr(2.0**29)  # the squared length up to which twice any entry fits in float16
GROW = tl.constexpr(1 + 2.0**-21)
NO_KEY = tl.constexpr(0x7F000000)


@triton.jit
def read(source: tl.tuple, rows: tl.tensor, columns: tl.tensor, mask: tl.tensor, dtype: tl.constexpr) -> tl.tensor:
    """Load the cells at `rows` and `columns`, which broadcast. Cells outside the data are 0."""
    cells = tl.load(source[0] + rows * source[1] + columns * source[2], mask & (columns < source[3]), other=0)
    if source[4] is not None:
        return cells.to(dtype) * tl.load(source[4] + rows, mask, other=0)
    return cells.to(dtype)


@triton.jit
def weights_of(weights: tl.tensor, rows: tl.tensor, mask: tl.tensor) -> tl.tensor:
    if weights is not None:
        return tl.load(weights + rows, mask, other=0)
    return mask.to(tl.float64)


@triton.jit
def centre(
    source: tl.tuple, frame: tl.tensor, rows: tl.tensor, columns: tl.tensor, mask: tl.tensor, REAL: tl.constexpr
) -> tl.tensor:
    """Return cells in the screen's frame, which holds the scale and then the origin."""
    origin = tl.load(frame + 1 + columns, columns < source[3], other=0).to(REAL)
    return ((read(source, rows, columns, mask, REAL) - origin) * tl.load(frame).to(REAL)).to(tl.float32)


@triton.jit
def pack(
    source: tl.tuple,
    screen: tl.tuple,
    rows: tl.tensor,
    mask: tl.tensor,
    REAL: tl.constexpr,
    COLUMNS: tl.constexpr,
    MORE: tl.constexpr,
) -> tl.tuple:
    """Return the rows' first COLUMNS columns in float16, to be kept on chip, and their squared lengths."""
    columns = tl.arange(0, COLUMNS)[None, :]
    head = centre(source, screen[2], rows[:, None], columns, mask[:, None], REAL)
    squares = tl.sum(head * head, 1)
    if MORE:
        for start in range(COLUMNS, source[3], COLUMNS):
            rest = centre(source, screen[2], rows[:, None], start + columns, mask[:, None], REAL)
            squares += tl.sum(rest * rest, 1)
    return head.to(tl.float16), squares


@triton.jit
def score(
    source: tl.tuple,
    screen: tl.tuple,
    rows: tl.tensor,
    mask: tl.tensor,
    head: tl.tensor,
    squares: tl.tensor,
    slots: tl.tensor,
    REAL: tl.constexpr,
    MORE: tl.constexpr,
) -> tl.tensor:
    """Return the scores of packed rows against the points in `slots`."""
    COLUMNS: tl.constexpr = head.shape[1]
    factors = screen[3] + slots.to(tl.int64) * screen[4]
    products = tl.zeros((rows.shape[0], slots.shape[0]), tl.float32)
    if COLUMNS <= 16:
        for column in range(source[3]):
            cells = centre(source, screen[2], rows, tl.zeros_like(rows) + column, mask, REAL)
            products += cells[:, None] * tl.load(factors + column)[None, :]
    else:
        columns = tl.arange(0, COLUMNS)
        products = tl.dot(head, tl.load(factors[None, :] + columns[:, None]), products)
        if MORE:
            for start in range(COLUMNS, source[3], COLUMNS):
                rest = centre(source, screen[2], rows[:, None], start + columns[None, :], mask[:, None], REAL)
                products = tl.dot(rest.to(tl.float16), tl.load(factors[None, :] + start + columns[:, None]), products)
    return products + ((squares * (1 - screen[7]) - screen[8])[:, None] + tl.load(screen[5] + slots)[None, :])


@triton.jit
def upper_bound(screen: tl.tuple, scores: tl.tensor, squares: tl.tensor, leaders: tl.tensor) -> tl.tensor:
    """Turn each row's score against its leader into at least their true squared distance."""
    slack = tl.load(screen[6] + leaders) + 2 * (squares * screen[7] + screen[8])
    limits = (tl.maximum(scores, 0.0) + slack) * GROW
    return tl.where((squares < LARGEST) & (limits < INFINITY), limits, INFINITY)


@triton.jit
def scaled_reach(screen: tl.tuple, reach: tl.tensor, squares: tl.tensor) -> tl.tensor:
    """Turn true squared distances into limits on scores."""
    scale = tl.load(screen[2])
    return tl.where(squares < LARGEST, (reach * scale * scale).to(tl.float32) * GROW + screen[8], INFINITY)


@triton.jit
def hits_of(screen: tl.tuple, scores: tl.tensor, limits: tl.tensor, slots: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """Return each slot whose score is not above its row's limit, and NO_KEY for the others."""
    is_hit = ~(scores > limits[:, None]) & mask[:, None] & (slots < screen[1])[None, :]
    return tl.where(is_hit, slots[None, :], NO_KEY)


@triton.jit
def gaps_from(
    source: tl.tuple, points: tl.tensor, rows: tl.tensor, picks: tl.tensor, columns: tl.tensor, mask: tl.tensor
) -> tl.tensor:
    """Return each row less its picked point, in float64."""
    width = source[3]
    places = points + picks.to(tl.int64)[:, None] * width + columns[None, :]
    picked = tl.load(places, mask[:, None] & (columns < width)[None, :], other=0)
    return read(source, rows[:, None], columns[None, :], mask[:, None], tl.float64) - picked


@triton.jit
def measure(source: tl.tuple, points: tl.tensor, rows: tl.tensor, picks: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """Return each row's exact squared distance from its picked point; infinity if masked or not finite."""
    squares = tl.zeros((rows.shape[0], 16), tl.float64)
    for start in range(0, source[3], 16):
        gaps = gaps_from(source, points, rows, picks, start + tl.arange(0, 16), mask)
        squares += gaps * gaps
    distances = tl.sum(squares, 1)
    return tl.where(mask & (distances < INFINITY), distances, INFINITY)


@triton.jit
def next_hit(source: tl.tuple, screen: tl.tuple, rows: tl.tensor, hits: tl.tensor) -> tl.tuple:
    """Take each row's lowest hit. Return it, its exact distance, and the hits that are left."""
    picks = tl.min(hits, 1)
    distances = measure(source, screen[0], rows, picks, picks != NO_KEY)
    return picks, distances, tl.where(hits == picks[:, None], NO_KEY, hits)


@triton.jit
def challenge(
    source: tl.tuple, screen: tl.tuple, rows: tl.tensor, hits: tl.tensor, best: tl.tensor, leaders: tl.tensor
) -> tl.tuple:
    """Measure every hit, in order of index, against each row's best so far."""
    while tl.min(hits) != NO_KEY:
        picks, distances, hits = next_hit(source, screen, rows, hits)
        leaders = tl.where(distances < best, picks, leaders)
        best = tl.minimum(distances, best)
    return best, leaders
