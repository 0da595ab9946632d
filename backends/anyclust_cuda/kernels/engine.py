"""The tile engine: lower bounds on the distances from a tile of rows to a tile of points.

Rows and points are centred and scaled, then multiplied in float16 on tensor cores, or in float32
when they have few columns. The rounding bound is folded into each one's floor, so a score never
exceeds the true squared distance. Whatever a score leaves open is measured in float64.
"""

import triton
import triton.language as tl

from anyclust_cuda.records import Screen, Source

INFINITY = tl.constexpr(float("inf"))
LARGEST = tl.constexpr(2.0**29)  # the squared length up to which twice any entry fits in float16
GROW = tl.constexpr(1 + 2.0**-21)
NO_KEY = tl.constexpr(0x7F000000)


@triton.jit
def read(source: Source, rows: tl.tensor, columns: tl.tensor, mask: tl.tensor, dtype: tl.constexpr) -> tl.tensor:
    """Load the cells at `rows` and `columns`, which broadcast. Cells outside the data are 0."""
    cells = tl.load(
        source.cells + rows * source.row_step + columns * source.column_step, mask & (columns < source.width), other=0
    )
    if source.scales is not None:
        return cells.to(dtype) * tl.load(source.scales + rows, mask, other=0)
    return cells.to(dtype)


@triton.jit
def weights_of(weights: tl.tensor, rows: tl.tensor, mask: tl.tensor) -> tl.tensor:
    if weights is not None:
        return tl.load(weights + rows, mask, other=0)
    return mask.to(tl.float64)


@triton.jit
def centre(
    source: Source, frame: tl.tensor, rows: tl.tensor, columns: tl.tensor, mask: tl.tensor, REAL: tl.constexpr
) -> tl.tensor:
    """Return cells in the screen's frame, which holds the scale and then the origin."""
    origin = tl.load(frame + 1 + columns, columns < source.width, other=0).to(REAL)
    return ((read(source, rows, columns, mask, REAL) - origin) * tl.load(frame).to(REAL)).to(tl.float32)


@triton.jit
def pack(
    source: Source,
    screen: Screen,
    rows: tl.tensor,
    mask: tl.tensor,
    REAL: tl.constexpr,
    COLUMNS: tl.constexpr,
    MORE: tl.constexpr,
) -> tl.tuple:
    """Return the rows' first COLUMNS columns in float16, to be kept on chip, and their squared lengths."""
    columns = tl.arange(0, COLUMNS)[None, :]
    head = centre(source, screen.frame, rows[:, None], columns, mask[:, None], REAL)
    squares = tl.sum(head * head, 1)
    if MORE:
        for start in range(COLUMNS, source.width, COLUMNS):
            rest = centre(source, screen.frame, rows[:, None], start + columns, mask[:, None], REAL)
            squares += tl.sum(rest * rest, 1)
    return head.to(tl.float16), squares


@triton.jit
def score(
    source: Source,
    screen: Screen,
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
    factors = screen.factors + slots.to(tl.int64) * screen.stride
    products = tl.zeros((rows.shape[0], slots.shape[0]), tl.float32)
    if COLUMNS <= 16:
        for column in range(source.width):
            cells = centre(source, screen.frame, rows, tl.zeros_like(rows) + column, mask, REAL)
            products += cells[:, None] * tl.load(factors + column)[None, :]
    else:
        columns = tl.arange(0, COLUMNS)
        products = tl.dot(head, tl.load(factors[None, :] + columns[:, None]), products)
        if MORE:
            for start in range(COLUMNS, source.width, COLUMNS):
                rest = centre(source, screen.frame, rows[:, None], start + columns[None, :], mask[:, None], REAL)
                products = tl.dot(rest.to(tl.float16), tl.load(factors[None, :] + start + columns[:, None]), products)
    return products + ((squares * (1 - screen.error) - screen.tiny)[:, None] + tl.load(screen.floors + slots)[None, :])


@triton.jit
def upper_bound(screen: Screen, scores: tl.tensor, squares: tl.tensor, leaders: tl.tensor) -> tl.tensor:
    """Turn each row's score against its leader into at least their true squared distance."""
    slack = tl.load(screen.slack + leaders) + 2 * (squares * screen.error + screen.tiny)
    limits = (tl.maximum(scores, 0.0) + slack) * GROW
    return tl.where((squares < LARGEST) & (limits < INFINITY), limits, INFINITY)


@triton.jit
def scaled_reach(screen: Screen, reach: tl.tensor, squares: tl.tensor) -> tl.tensor:
    """Turn true squared distances into limits on scores."""
    scale = tl.load(screen.frame)
    return tl.where(squares < LARGEST, (reach * scale * scale).to(tl.float32) * GROW + screen.tiny, INFINITY)


@triton.jit
def hits_of(screen: Screen, scores: tl.tensor, limits: tl.tensor, slots: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """Return each slot whose score is not above its row's limit, and NO_KEY for the others."""
    is_hit = ~(scores > limits[:, None]) & mask[:, None] & (slots < screen.n_points)[None, :]
    return tl.where(is_hit, slots[None, :], NO_KEY)


@triton.jit
def gaps_from(
    source: Source, points: tl.tensor, rows: tl.tensor, picks: tl.tensor, columns: tl.tensor, mask: tl.tensor
) -> tl.tensor:
    """Return each row less its picked point, in float64."""
    width = source.width
    places = points + picks.to(tl.int64)[:, None] * width + columns[None, :]
    picked = tl.load(places, mask[:, None] & (columns < width)[None, :], other=0)
    return read(source, rows[:, None], columns[None, :], mask[:, None], tl.float64) - picked


@triton.jit
def measure(source: Source, points: tl.tensor, rows: tl.tensor, picks: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """Return each row's exact squared distance from its picked point; infinity if masked or not finite."""
    squares = tl.zeros((rows.shape[0], 16), tl.float64)
    for start in range(0, source.width, 16):
        gaps = gaps_from(source, points, rows, picks, start + tl.arange(0, 16), mask)
        squares += gaps * gaps
    distances = tl.sum(squares, 1)
    return tl.where(mask & (distances < INFINITY), distances, INFINITY)


@triton.jit
def next_hit(source: Source, screen: Screen, rows: tl.tensor, hits: tl.tensor) -> tl.tuple:
    """Take each row's lowest hit. Return it, its exact distance, and the hits that are left."""
    picks = tl.min(hits, 1)
    distances = measure(source, screen.points, rows, picks, picks != NO_KEY)
    return picks, distances, tl.where(hits == picks[:, None], NO_KEY, hits)


@triton.jit
def challenge(
    source: Source, screen: Screen, rows: tl.tensor, hits: tl.tensor, best: tl.tensor, leaders: tl.tensor
) -> tl.tuple:
    """Measure every hit, in order of index, against each row's best so far."""
    while tl.min(hits) != NO_KEY:
        picks, distances, hits = next_hit(source, screen, rows, hits)
        leaders = tl.where(distances < best, picks, leaders)
        best = tl.minimum(distances, best)
    return best, leaders
