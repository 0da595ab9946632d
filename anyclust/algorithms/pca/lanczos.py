"""The leading components of sparse rows, by ARPACK.

A product with such rows costs less than keeping a block of vectors orthogonal, so one vector at a time is quickest.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from anyclust.algorithms.pca.options import PCAOptions
from anyclust.algorithms.pca.spectrum import Columns, Spectrum
from anyclust.core.arrays import HostArray
from anyclust.core.checks import check_seed
from anyclust.core.sparse import SparseBlock

Product = Callable[[HostArray], HostArray]

_LEAST_SHARE = 1e-9  # of the first variance, that the iteration resolves
_TOLERANCES = {"float32": 1e-7, "float64": 1e-13}  # of a residual, as a share of its variance
_PROBE_TOLERANCE = 1e-3


def by_lanczos(block: SparseBlock, columns: Columns, count: int, options: PCAOptions, dtype: str) -> Spectrum | None:
    """Return None if an exact solver is needed: for nearly all components, or for columns in far smaller units."""
    total, size = columns.variances.sum(), min(block.n, block.d)
    if not total or count >= size - 1:
        return None
    times, transposed_times = _products(block, columns, total)
    inner, outer = (times, transposed_times) if size == block.d else (transposed_times, times)
    tol, rng = max(options.tol, _TOLERANCES[dtype]), check_seed(options.random_state)
    shares, vectors = _leading(lambda vector: outer(inner(vector)), size, count, tol, rng)
    is_faint = shares[-1] < _LEAST_SHARE * shares[0]
    if is_faint and columns.variances[columns.variances > 0].min() < _LEAST_SHARE * shares[0] * total:
        return None
    if size < block.d:
        vectors = inner(vectors)
        vectors = np.linalg.qr(vectors)[0] if is_faint else vectors / np.linalg.norm(vectors, axis=0)
    return Spectrum(columns, total * np.maximum(shares, 0), vectors.T, is_complete=False)


def _products(block: SparseBlock, columns: Columns, total: float) -> tuple[Product, Product]:
    """Multiply by the centred rows and by their transpose, at a total variance of 1 so that units cannot matter."""
    rows, rest = block.centred(columns.mean)
    roots, divisors = np.sqrt(block.weighted(np.ones(block.n)) / columns.weight), columns.scales * np.sqrt(total)
    rows.data *= np.repeat(roots, np.diff(rows.indptr)) / divisors[rows.indices]
    rest, transposed = rest / divisors, rows.T
    return (
        lambda vectors: rows @ vectors - np.multiply.outer(roots, rest @ vectors),
        lambda vectors: transposed @ vectors - np.multiply.outer(rest, roots @ vectors),
    )


def _leading(
    apply: Product, size: int, count: int, tol: float, rng: np.random.Generator
) -> tuple[HostArray, HostArray]:
    """Return the largest eigenvalues, descending, and their vectors as columns.

    One start can miss copies of a repeated value, which balanced categories have. So a fresh one searches the rest.
    """

    def solve(product: Product, count: int, tol: float) -> tuple[HostArray, HostArray]:
        values, vectors = eigsh(LinearOperator((size, size), product, dtype=np.float64), count, tol=tol, rng=rng)
        return values[::-1], vectors[:, ::-1]

    values, vectors = solve(apply, count, tol)
    while count > 1:
        # The shift keeps ARPACK from a matrix of zeros, which is all that rows of low rank leave.
        shift = _LEAST_SHARE * values[0]
        rest = partial(_apart_from, np.ascontiguousarray(vectors), apply, shift)
        if solve(rest, 1, _PROBE_TOLERANCE)[0][0] <= values[-1] * (1 + 10 * tol) + 2 * shift:
            break
        missed, vector = solve(rest, 1, tol)
        values, vectors = np.append(values, missed - shift), np.hstack([vectors, vector])
        order = np.argsort(-values, stable=True)[:count]
        values, vectors = values[order], vectors[:, order]
    return values, vectors


def _apart_from(known: HostArray, apply: Product, shift: float, vector: HostArray) -> HostArray:
    image = apply(vector) + shift * vector
    return np.asarray(image - known @ (image @ known))
