"""A pass of a mixture with diagonal covariances: log densities, their normaliser and the sums."""

import triton
import triton.language as tl

from anyclust_cuda.kernels.engine import INFINITY, NO_KEY, gaps_from, read, weights_of
from anyclust_cuda.records import Model, Source


@triton.jit
def _densities(source: Source, model: Model, rows: tl.tensor, mask: tl.tensor, slots: tl.tensor) -> tl.tensor:
    """Return weighted log densities in float64. Differences come before any product, so nothing cancels."""
    REAL: tl.constexpr = model.heads.dtype.element_ty
    is_component, squares = slots < model.n_components, tl.zeros((rows.shape[0], slots.shape[0]), REAL)
    for column in range(source.width):
        places = slots.to(tl.int64) + column * model.n_components
        cells = read(source, rows, tl.zeros_like(rows) + column, mask, REAL)
        gaps = cells[:, None] - tl.load(model.heads + places, is_component, other=0)[None, :]
        whitened = gaps * tl.load(model.factors + places, is_component, other=0)[None, :]
        whitened += tl.load(model.shifts + places, is_component, other=0)[None, :]
        squares += whitened * whitened
    densities = tl.load(model.log_offsets + slots, is_component, other=0)[None, :] - 0.5 * squares.to(tl.float64)
    return tl.where(is_component[None, :], densities, -INFINITY)


@triton.jit
def _share(behind: tl.tensor, model: Model) -> tl.tensor:
    """Return exp(`behind`), in float32 if the distances are: float64 is slow on most cards."""
    return tl.exp(behind.to(model.heads.dtype.element_ty)).to(tl.float64)


@triton.jit
def _normalise(source: Source, model: Model, rows: tl.tensor, mask: tl.tensor, POINTS: tl.constexpr) -> tl.tuple:
    """Return each row's greatest density, its component, and the sum of all densities over the greatest."""
    best = tl.full(rows.shape, -INFINITY, tl.float64)
    leaders, sums = tl.zeros(rows.shape, tl.int32), tl.zeros(rows.shape, tl.float64)
    for first in range(0, model.n_components, POINTS):
        slots = first + tl.arange(0, POINTS)
        densities = _densities(source, model, rows, mask, slots)
        most = tl.max(densities, 1)
        leaders = tl.where(
            most > best, tl.min(tl.where(densities == most[:, None], slots[None, :], NO_KEY), 1), leaders
        )
        raised = tl.where(most > best, most, best)
        level = tl.where(raised > -INFINITY, raised, 0.0)
        sums = sums * _share(best - level, model) + tl.sum(_share(densities - level[:, None], model), 1)
        best = raised
    return best, leaders, sums


@triton.jit
def score_rows(
    source: Source,
    model: Model,
    n: tl.tensor,
    scores: tl.tensor,
    labels: tl.tensor,
    probabilities: tl.tensor,
    ROWS: tl.constexpr,
    POINTS: tl.constexpr,
) -> None:
    rows = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    mask = rows < n
    best, leaders, sums = _normalise(source, model, rows, mask, POINTS)
    tl.store(scores + rows, best + tl.log(sums) + 0 * best, mask)
    tl.store(labels + rows, leaders, mask)
    if probabilities is not None:
        for first in range(0, model.n_components, POINTS):
            slots = first + tl.arange(0, POINTS)
            shares = _share(_densities(source, model, rows, mask, slots) - best[:, None], model) / sums[:, None]
            places = probabilities + rows[:, None] * model.n_components + slots[None, :]
            tl.store(
                places, shares.to(probabilities.dtype.element_ty), mask[:, None] & (slots < model.n_components)[None, :]
            )


@triton.jit
def _add_to(places: tl.tensor, amounts: tl.tensor, mask: tl.tensor) -> None:
    """Only this program touches its table. The barriers order its own threads' reads and writes."""
    tl.debug_barrier()
    totals = tl.load(places, mask, other=0) + amounts
    tl.debug_barrier()
    tl.store(places, totals, mask)


@triton.jit
def sum_components(
    source: Source,
    model: Model,
    n: tl.tensor,
    weights: tl.tensor,
    is_hard: tl.tensor,
    cutoff: tl.tensor,
    tables: tl.tensor,
    SUMS: tl.constexpr,
    ROWS: tl.constexpr,
    POINTS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Each program adds to a table of its own, which starts at 0 and is laid out as `GaussianSums`."""
    width, share = source.width, tl.program_id(0).to(tl.int64)
    cells = 1 + (2 if SUMS else 1) * width
    table, likelihood = tables + share * (1 + model.n_components * cells), tl.zeros((ROWS,), tl.float64)
    for start in range(share * ROWS, n, tl.num_programs(0).to(tl.int64) * ROWS):
        rows = start + tl.arange(0, ROWS).to(tl.int64)
        mask = rows < n
        best, leaders, sums = _normalise(source, model, rows, mask, POINTS)
        sums = tl.where(is_hard != 0, 1 + 0 * sums, sums)
        row_weights = weights_of(weights, rows, mask)
        likelihood += tl.where(mask, row_weights * (best + tl.log(sums)), 0.0)
        if SUMS:
            for first in range(0, model.n_components, POINTS):
                slots = first + tl.arange(0, POINTS)
                behind = _densities(source, model, rows, mask, slots) - best[:, None]
                counts = mask[:, None] & (behind >= cutoff) & ((is_hard == 0) | (slots[None, :] == leaders[:, None]))
                shares = tl.where(counts, _share(behind, model) * (row_weights / sums)[:, None], 0.0)
                masses = tl.sum(shares, 0)
                _add_to(table + 1 + slots * cells, masses, masses > 0)
                waiting = tl.where(masses > 0, slots, NO_KEY)
                while tl.min(waiting) != NO_KEY:
                    component = tl.min(waiting)
                    own = tl.sum(tl.where(slots[None, :] == component, shares, 0.0), 1)
                    for column in range(0, width, COLUMNS):
                        columns = column + tl.arange(0, COLUMNS)
                        gaps = gaps_from(source, model.means, rows, tl.zeros_like(rows) + component, columns, own > 0)
                        places = table + 2 + component * cells + columns
                        _add_to(places, tl.sum(gaps * own[:, None], 0), columns < width)
                        _add_to(places + width, tl.sum(gaps * gaps * own[:, None], 0), columns < width)
                    waiting = tl.where(slots == component, NO_KEY, waiting)
    tl.store(table, tl.sum(likelihood))
