"""Passes of a Gaussian mixture. Differences are taken before any product, so nothing cancels."""

from collections.abc import Iterator

from anyclust.core.arrays import Array, squared_lengths
from anyclust.core.block import Block
from anyclust.core.devices import matmul_operand_error
from anyclust.core.gaussians import DIAGONAL, FULL, Gaussians, GaussianSums, RowDensities
from anyclust.core.tiling import tiles


def _densities(block: Block, model: Gaussians) -> Iterator[tuple[slice, Block, Array]]:
    """Yield each tile's (k, m) weighted log densities, in `space.wide`."""
    space = block.space if model.real == "float32" else block.space.wide
    if matmul_operand_error(space) and space.wide is space:
        model = model._replace(real="float64")
    heads, factors, shifts = map(space.put, model.in_working_type())
    for rows, tile in tiles(block, 8 * model.means.shape[0] * (block.d + 1)):
        gaps = space.put(tile.values, model.real) - heads[:, None, :]
        whitened = gaps @ factors if factors.ndim == 3 else gaps * factors[:, None, :]
        whitened += shifts[:, None, :]
        yield rows, tile, model.log_offsets[:, None] - 0.5 * block.space.wide.put(squared_lengths(whitened), "float64")


def _normalised(block: Block, densities: Array, is_hard: bool = False) -> tuple[Array, Array]:
    """Return each row's log likelihood, and the (k, m) responsibilities."""
    wide = block.space.wide
    best = wide.xp.max(densities, axis=0)
    if is_hard:
        is_best = wide.arange(densities.shape[0])[:, None] == wide.xp.argmax(densities, axis=0)
        return best, wide.put(is_best, "float64")
    shares = wide.xp.exp(densities - best)
    totals = wide.xp.sum(shares, axis=0)
    shares /= totals
    return best + wide.xp.log(totals), shares


def gaussian(block: Block, model: Gaussians, products: int, is_hard: bool) -> GaussianSums:
    wide, (count, width) = block.space.wide, model.means.shape
    xp, lines = wide.xp, width if products == FULL else int(products == DIAGONAL)
    likelihood, weights = wide.full((), 0.0), wide.full(count, 0.0)
    offsets, second = wide.full((count, 1, width), 0.0), wide.full((count, lines, width), 0.0)
    for _, tile, densities in _densities(block, model):
        scores, shares = _normalised(tile, densities, is_hard)
        likelihood += xp.sum(tile.weighted(scores))
        if lines:
            gaps, shares = tile.exact() - model.means[:, None, :], tile.weighted(shares)[:, None, :]
            weights += xp.sum(shares, axis=(1, 2))
            offsets += shares @ gaps
            second += (gaps.mT * shares) @ gaps if products == FULL else shares @ (gaps * gaps)
    return GaussianSums.pack(likelihood, weights, offsets[:, 0, :], second)


def log_densities(block: Block, model: Gaussians, dtype: str | None) -> RowDensities:
    wide = block.space.wide
    scores, labels = wide.full(block.n, 0.0), wide.full(block.n, 0, "int32")
    probabilities = None if dtype is None else wide.full((block.n, model.means.shape[0]), 0.0, dtype)
    for rows, tile, densities in _densities(block, model):
        scores[rows], shares = _normalised(tile, densities)
        labels[rows] = wide.put(wide.xp.argmax(densities, axis=0), "int32")
        if probabilities is not None:
            probabilities[rows, :] = wide.put(shares.T, dtype)
    return RowDensities(scores, labels, probabilities)
