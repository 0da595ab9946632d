"""Passes over the rows with a mixture. One that overflows in float32 is made again in float64."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from anyclust.algorithms.faults import explain_non_finite
from anyclust.algorithms.mixture.model import Mixture
from anyclust.core.arrays import Array, HostArray, to_host
from anyclust.core.block import Block
from anyclust.core.gaussians import DIAGONAL, FULL, NO_PRODUCTS, Gaussians
from anyclust.core.memory import require_memory
from anyclust.core.moments import Moments
from anyclust.primitives.mixture import gaussian, log_densities
from anyclust.rows import ResidentRows, Rows

T = TypeVar("T")


def _in_enough_precision(rows: Rows, model: Mixture, attempt: Callable[[Gaussians], tuple[T, object]]) -> T:
    if model.means.shape[1] != rows.d:
        raise ValueError(f"X has {rows.d} features, but the means have {model.means.shape[1]}.")
    for real in dict.fromkeys([rows.dtype, "float64"]):
        result, is_finite = attempt(model.gaussians(rows.space, real))
        if is_finite:
            return result
    raise explain_non_finite(rows)


def _sums(rows: Rows, model: Mixture, products: int, is_hard: bool) -> HostArray:
    def attempt(gaussians: Gaussians) -> tuple[HostArray, object]:
        cells = to_host(rows.reduce(lambda block: gaussian(block, gaussians, products, is_hard)).cells)
        return cells, np.isfinite(cells).all()

    return _in_enough_precision(rows, model, attempt)


def log_likelihood(rows: Rows, model: Mixture, is_hard: bool = False) -> float:
    return float(_sums(rows, model, NO_PRODUCTS, is_hard)[0])


def expect(rows: Rows, model: Mixture, is_full: bool, is_hard: bool) -> tuple[float, Moments]:
    """The E-step: return the total log likelihood, and the moments of each component's share of the rows."""
    cells = _sums(rows, model, FULL if is_full else DIAGONAL, is_hard)
    return float(cells[0]), Moments.from_sums(cells[1:].reshape(model.k, -1), model.means, is_full)


def per_row(rows: Rows, model: Mixture, field: str) -> Array:
    """Return one field of `RowDensities` for all rows."""
    dtype = rows.dtype if field == "probabilities" else None

    def measure(block: Block) -> tuple[Array]:
        if dtype is not None:
            require_memory(block.space.wide, block.n * model.k, dtype, what="The matrix of probabilities")

        def attempt(gaussians: Gaussians) -> tuple[Array, object]:
            found = log_densities(block, gaussians, dtype)
            return getattr(found, field), to_host(block.space.wide.xp.min(found.scores) > -math.inf)

        return (_in_enough_precision(ResidentRows(block), model, attempt),)

    return rows.map(measure)[0]
