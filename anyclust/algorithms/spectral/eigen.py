"""The smoothest eigenvectors of a connected graph, by whichever of SciPy's solvers suits its shape.

The matrix is the normalised affinity, whose greatest eigenvalue is 1. That one's vector is known.
A `roughness` is 1 less an eigenvalue, which is an eigenvalue of the normalised Laplacian.

Products go through SciPy's BLAS, as ARPACK's do. NumPy has another, and their threads would fight.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import blas
from scipy.sparse.csgraph import breadth_first_order, dijkstra
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh, splu

from anyclust.algorithms.distances.graphs import Sparse
from anyclust.core.arrays import HOST, HostArray
from anyclust.core.memory import require_memory

Product = Callable[[HostArray], HostArray]
Pairs = tuple[HostArray, HostArray]  # values, and vectors as columns

_MOST_DIRECT_ROWS = 250
_DEGREE = 8
_MARGIN = 0.005  # keeps a wanted eigenvalue clear of the polynomial's other peaks
_SHIFT = 1e-7  # makes the Laplacian positive definite
_FEW_RESTARTS = 12
_CROWD_TOLERANCE = 1e-3  # of the shift
_CHECK_TOLERANCE = 0.01  # of the roughness


class _OutOfProductsError(Exception):
    """Lanczos's method has taken longer than a factorisation would."""


@dataclass
class Solver:
    matrix: HostArray | Sparse  # a dense one is overwritten
    known: HostArray  # of unit length
    count: int  # less than the number of rows
    tolerance: float
    rng: np.random.Generator
    restarts: int | None = None  # of ARPACK

    def solve(self) -> Pairs:
        """Return the `count` least roughnesses after the known one, in any order, and their vectors."""
        if len(self.known) <= max(_MOST_DIRECT_ROWS, 8 * self.count):
            return self._directly()
        likely, affordable = _estimate_products(self.matrix, self.count)
        if likely < affordable:
            with suppress(_OutOfProductsError):
                return self._by_products(max(affordable, 4 * likely) if sparse.issparse(self.matrix) else affordable)
        values, vectors = self._by_inverse(self._inverse())
        return 1 / values - _SHIFT, vectors

    def _directly(self) -> Pairs:
        size = len(self.known)
        require_memory(
            HOST, 3 * size * size, "float64", what=f"Finding {self.count:,} eigenvectors", mend="Ask for fewer."
        )
        matrix = self.matrix if isinstance(self.matrix, np.ndarray) else self.matrix.toarray()
        matrix -= np.outer(3 * self.known, self.known)
        # The drivers that find only some vectors can return too few when eigenvalues are equal.
        values, vectors = linalg.eigh(matrix, overwrite_a=True, check_finite=False, driver="evd")
        return 1 - values[-self.count :], vectors[:, -self.count :]

    def _by_products(self, budget: float) -> Pairs:
        """A Chebyshev polynomial of a sparse matrix has the same vectors, and spares most of Lanczos's own work."""
        floor = self._floor() if sparse.issparse(self.matrix) else 0.0
        degree, stretched = (_DEGREE, _stretched(self.matrix, floor)) if floor > 0.5 else (1, None)

        def product(vector: HostArray) -> HostArray:
            nonlocal budget
            if (budget := budget - degree) < 0:
                raise _OutOfProductsError
            return _times(self.matrix, vector) + vector if stretched is None else _chebyshev(stretched, vector)

        top = 2.0 if stretched is None else math.cosh(_DEGREE * math.acosh((3 - floor) / (1 + floor)))
        _, vectors = self._greatest(product, top, spare=20 if stretched is None else 10)
        return np.array([1 - blas.ddot(vector, _times(self.matrix, vector)) for vector in vectors.T]), vectors

    def _floor(self) -> float:
        """Return a value below the wanted eigenvalues: the least on a space of smooth vectors that is wider."""
        vectors, stretched = self.rng.standard_normal((len(self.known), self.count + 2)), _stretched(self.matrix, 0.9)
        vectors = _chebyshev(stretched, _chebyshev(stretched, vectors))
        basis = linalg.qr(vectors, mode="economic", overwrite_a=True, check_finite=False)[0]
        return float(linalg.eigvalsh(blas.dgemm(1.0, basis, self.matrix @ basis, trans_a=True))[0]) - _MARGIN

    def _by_inverse(self, inverse: Product) -> Pairs:
        """Faint links can give a crowd of roughnesses that only rounding tells apart. Any of those will do."""
        with suppress(ArpackNoConvergence):
            return replace(self, restarts=_FEW_RESTARTS)._greatest(inverse, 1 / _SHIFT, spare=4)
        loose = replace(self, tolerance=max(self.tolerance, _CROWD_TOLERANCE))
        values, vectors = loose._greatest(inverse, 1 / _SHIFT, spare=40)
        return (values, vectors) if values.min() * _SHIFT > 0.1 else self._greatest(inverse, 1 / _SHIFT, spare=40)

    def _inverse(self) -> Product:
        """Factorise the Laplacian. Its inverse spreads out the eigenvalues that are wanted."""
        if sparse.issparse(self.matrix):
            laplacian = sparse.eye_array(len(self.known), format="csr") * (1 + _SHIFT) - self.matrix
            options = {"SymmetricMode": True, "Equil": False}
            solve: Product = splu(laplacian.T, "MMD_AT_PLUS_A", 0, relax=1, panel_size=4, options=options).solve
            return solve
        laplacian = np.negative(self.matrix, out=self.matrix)
        np.fill_diagonal(laplacian, 1 + _SHIFT)
        factor = linalg.cho_factor(laplacian.T, overwrite_a=True, check_finite=False)
        return partial(linalg.cho_solve, factor, check_finite=False)

    def _greatest(self, product: Product, top: float, spare: int) -> Pairs:
        """Solve through an operator that keeps the order of the wanted eigenvalues, and takes 1 to `top`.

        Lanczos's method can miss copies of a repeated eigenvalue, so look again from a new start until none shows.
        """
        basis = 2 * self.count + spare
        values, vectors = self._lanczos(product, self.known[:, None], self.count, basis, self.tolerance)
        for _ in range(self.count - 1):
            least, found = values.argmin(), np.column_stack([self.known, vectors])
            loose = max(_CHECK_TOLERANCE * (1 - values[least] / top), self.tolerance)
            value, vector = self._lanczos(product, found, 1, spare + 2, loose)
            if value[0] <= values[least] * (1 + self.tolerance + 1e-12):
                break
            value, vector = self._lanczos(product, found, 1, basis, self.tolerance, vector[:, 0])
            values[least], vectors[:, least] = value[0], vector[:, 0]
        return values, vectors

    def _lanczos(
        self,
        product: Product,
        found: HostArray,
        count: int,
        basis: int,
        tolerance: float,
        start: HostArray | None = None,
    ) -> Pairs:
        """Return the greatest eigenpairs of an operator, at right angles to the columns of `found`."""
        size, columns = len(found), np.asfortranarray(found)

        def outside(vector: HostArray) -> HostArray:
            rest: HostArray = blas.dgemv(-1.0, columns, blas.dgemv(1.0, columns, vector, trans=1), 1.0, vector)
            return rest

        operator = LinearOperator((size, size), lambda vector: outside(product(outside(vector))), dtype=np.float64)
        start = outside(self.rng.standard_normal(size)) if start is None else start
        pairs: Pairs = eigsh(
            operator, count, which="LA", v0=start, ncv=basis, tol=tolerance, maxiter=self.restarts, rng=self.rng
        )
        return pairs


def _times(matrix: HostArray | Sparse, vector: HostArray) -> HostArray:
    product: HostArray = matrix @ vector if sparse.issparse(matrix) else blas.dsymv(1.0, matrix.T, vector)
    return product


def _stretched(matrix: Sparse, floor: float) -> Sparse:
    """Map the eigenvalues from -1 to `floor` onto -2 to 2."""
    return (matrix + sparse.eye_array(matrix.shape[0], format="csr") * (1 - floor) / 2) * (4 / (1 + floor))


def _chebyshev(stretched: Sparse, vectors: HostArray) -> HostArray:
    before, now = vectors, stretched @ vectors / 2
    for _ in range(_DEGREE - 1):
        before, now = now, stretched @ now - before
    return np.asarray(now)


def _estimate_products(matrix: HostArray | Sparse, count: int) -> tuple[float, float]:
    """Return how many products Lanczos's method is likely to need, and how many cost as much as factorising.

    A long, narrow graph takes many products and is cheap to factorise. A breadth-first search from one
    end measures both: its depth is the length, and its widest level becomes a dense block of the factor.
    """
    size = matrix.shape[0]
    if isinstance(matrix, np.ndarray):
        return 60 + 6 * count, 60 + 3 * count + size / 50
    end = breadth_first_order(matrix, 0, return_predecessors=False)[-1]
    levels = np.bincount(dijkstra(matrix, indices=end, unweighted=True).astype(np.intp))
    product_cost = 3 * matrix.nnz + size * (20 + 2 * count)
    return 20 * len(levels) * math.sqrt(1 + count / 10), float(levels.max()) ** 3 / product_cost + 250
