"""The leading components of sparse rows, by ARPACK.

A product with such rows costs less than keeping a block of vectors orthogonal, so one vector at a time is quickest.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from anyclust.algorithms.pca.options import PCAOptions
from anyclust.algorithms.pca.spectrum import RESOLVED, Columns, Spectrum
from anyclust.core.arrays import HostArray
from anyclust.core.checks import check_seed
from anyclust.core.sparse import SparseBlock

Product = Callable[[HostArray], HostArray]

_FAINTEST = 1e-22  # of the first variance of all: less cannot be told from nothing
_TOLERANCES = {"float32": 1e-7, "float64": 1e-13}  # of a residual, as a share of its variance
_PROBE_TOLERANCE, _SHIFT = 1e-3, 1e-12


def by_lanczos(block: SparseBlock, columns: Columns, count: int, options: PCAOptions, dtype: str) -> Spectrum | None:
    """Return None if an exact solver is needed: for nearly all components, or for columns in far smaller units."""
    total, size = columns.variances.sum(), min(block.n, block.d)
    if not total or count >= size - 1:
        return None
    times, transposed_times = _products(block, columns, total)
    inner, outer = (times, transposed_times) if size == block.d else (transposed_times, times)
    tol, rng = max(options.tol, _TOLERANCES[dtype]), check_seed(options.random_state)
    shares, vectors = _in_stages(lambda vector: outer(inner(vector)), size, count, tol, rng)
    if not shares[-1] and columns.variances[columns.variances > 0].min() < _FAINTEST * total / RESOLVED["float64"]:
        return None
    if size < block.d:
        vectors = inner(vectors)
        is_graded = shares[-1] < RESOLVED["float64"] * shares[0]
        vectors = np.linalg.qr(vectors)[0] if is_graded else vectors / np.linalg.norm(vectors, axis=0)
    return Spectrum(columns, total * shares, vectors.T, is_complete=False)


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


def _in_stages(
    apply: Product, size: int, count: int, tol: float, rng: np.random.Generator
) -> tuple[HostArray, HostArray]:
    """Return the largest eigenvalues, descending, and their vectors as columns.

    Those that rounding swamps, as beside one unscaled column, are sought again at right angles to the larger ones.
    """
    values, vectors = np.empty(0), np.empty((size, 0))
    while missing := count - len(values):
        rest = partial(_apart_from, vectors, apply) if len(values) else apply
        unit = float(np.linalg.norm(rest(rng.standard_normal(size)))) if len(values) else 1.0
        if unit < _FAINTEST:
            filled = np.linalg.qr(np.hstack([vectors, rng.standard_normal((size, missing))]))[0]
            return np.append(values, np.zeros(missing)), filled
        # ARPACK's tolerance is absolute for tiny values.
        more, axes = _leading(partial(_rescaled, rest, 1 / unit, 0.0), size, missing, tol, rng)
        is_kept = more >= RESOLVED["float64"] * more[0]
        values, vectors = np.append(values, unit * more[is_kept]), np.hstack([vectors, axes[:, is_kept]])
    return values, vectors


def _leading(
    apply: Product, size: int, count: int, tol: float, rng: np.random.Generator
) -> tuple[HostArray, HostArray]:
    """One start can miss copies of a repeated value, which balanced categories have. So a fresh one tries the rest."""

    def solve(product: Product, count: int, tol: float) -> tuple[HostArray, HostArray]:
        values, vectors = eigsh(LinearOperator((size, size), product, dtype=np.float64), count, tol=tol, rng=rng)
        return values[::-1], vectors[:, ::-1]

    values, vectors = solve(apply, count, tol)
    # The shift keeps ARPACK from a matrix of zeros, which is all that rows of low rank leave.
    shift = _SHIFT * values[0]
    while count > 1:
        rest = partial(_rescaled, partial(_apart_from, np.ascontiguousarray(vectors), apply), 1.0, shift)
        if solve(rest, 1, _PROBE_TOLERANCE)[0][0] <= values[-1] * (1 + 10 * tol) + 2 * shift:
            break
        missed, vector = solve(rest, 1, tol)
        values, vectors = np.append(values, missed - shift), np.hstack([vectors, vector])
        order = np.argsort(-values, stable=True)[:count]
        values, vectors = values[order], vectors[:, order]
    return values, vectors


def _apart_from(known: HostArray, apply: Product, vector: HostArray) -> HostArray:
    image = apply(vector - known @ (vector @ known))
    return np.asarray(image - known @ (image @ known))


def _rescaled(apply: Product, factor: float, shift: float, vector: HostArray) -> HostArray:
    return np.asarray(factor * apply(vector) + shift * vector)
