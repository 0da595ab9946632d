"""Sums of sparse rows about a point, and their projections, with their zeros left unstored."""

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.sparse import SparseBlock
from anyclust.primitives.portable import moments as dense

_MOST_FILLED = 0.04  # fuller rows are multiplied sooner as dense tiles
_SAMPLED_ROWS, _MOST_CANCELLING = 32, 1e4

triangle = dense.triangle


def column_sums(block: SparseBlock, about: HostArray) -> HostArray:
    rows, rest = block.centred(about)
    weights = block.weighted(np.ones(block.n))
    weight, sums = weights.sum(), weights @ rows
    rows.data *= rows.data
    squares = weights @ rows
    offsets = sums - weight * rest
    return np.column_stack([np.full(block.d, weight), offsets, squares - rest * (sums + offsets)])


def product_sums(block: SparseBlock, about: HostArray, real: str) -> HostArray:
    if block.values.nnz > _MOST_FILLED * block.n * block.d:
        return np.asarray(dense.product_sums(block, about, "float64"))
    rows, rest = block.centred(about)
    weights = block.weighted(np.ones(block.n))
    sums = weights @ rows
    offsets = sums - weights.sum() * rest
    products = (rows.T @ (rows if block.weights is None else rows * weights[:, None])).toarray()
    products -= np.outer(rest, sums)
    products -= np.outer(offsets, rest)
    return np.vstack([offsets, products])


def project(
    block: SparseBlock, origin: HostArray, matrix: HostArray, shifts: HostArray, dtype: str
) -> tuple[HostArray, np.bool_]:
    result = (block.values if block.scales is None else block.scaled()) @ matrix
    result += shifts - origin @ matrix
    # Centring takes longer than the product, so it is done only where that has cancelled.
    typical = np.median(np.abs(result[:: block.n // _SAMPLED_ROWS + 1] - shifts), axis=0)
    if (np.square(_MOST_CANCELLING * typical) < origin @ origin * np.einsum("ij,ij->j", matrix, matrix)).any():
        rows, rest = block.centred(origin)
        result = rows @ matrix + (shifts - rest @ matrix)
    result = result.astype(dtype, copy=False)
    return result, np.isfinite(result).all()
