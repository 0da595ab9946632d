"""Precomputed distances of which only some are known: SciPy's sparse matrices, and dense ones with infinities."""

import math
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from anyclust.algorithms.distances.tables import check_distances
from anyclust.core.arrays import HOST, Array, HostArray, Space, result_dtype, space_of, to_host
from anyclust.core.block import Block
from anyclust.core.devices import activated
from anyclust.core.inputs import as_matrix, as_numbers, as_weights, home_of, non_finite_error
from anyclust.host.graphs import list_cheapest

Sparse: TypeAlias = Any

_TINY = float(np.finfo(np.float64).tiny)  # stands for a distance of 0 where SciPy would take that for no edge


@dataclass(frozen=True)
class Graph:
    """Like `Points`, on the host. A cost is a distance, and a pair that is not stored is infinitely far apart."""

    cells: Sparse  # float64 CSR, with sorted columns
    weights: HostArray | None
    dtype: str  # of results
    home: Space

    def distances(self, costs: Array) -> Array:
        return costs

    def cost(self, distance: float) -> float:
        return distance

    @property
    def rows(self) -> HostArray:
        """The row of each cell."""
        return np.repeat(np.arange(self.cells.shape[0], dtype=np.int32), np.diff(self.cells.indptr))

    def with_costs(self, costs: HostArray) -> "Graph":
        return replace(self, cells=sparse.csr_array((costs, self.cells.indices, self.cells.indptr), self.cells.shape))

    def among(self, columns: HostArray) -> "Graph":
        """Keep only these columns, which ascend."""
        return self if len(columns) == self.cells.shape[1] else replace(self, cells=self.cells[:, columns])

    def nearest(self, count: int = 1, radius: float = math.inf) -> tuple[HostArray, HostArray]:
        """Return what `neighbours.search` would."""
        cells, shape = self.cells, (self.cells.shape[0], count)
        indices, costs = np.full(shape, -1, np.int32), np.full(shape, math.inf)
        list_cheapest(cells.indptr, cells.indices, cells.data, indices, costs)
        return np.where(costs <= radius, indices, -1), np.where(costs <= radius, costs, math.inf)

    def completed(self) -> "Graph":
        """Return the graph in which each distance holds both ways, and each row is 0 from itself."""
        cells = self.with_costs(np.where(self.rows == self.cells.indices, 0, np.maximum(self.cells.data, _TINY))).cells
        cells = cells.maximum(cells.T).maximum(sparse.eye_array(cells.shape[0], format="csr") * _TINY)
        cells.data[cells.data == _TINY] = 0
        return replace(self, cells=cells)

    def spanning_forest(self) -> tuple[HostArray, HostArray, HostArray]:
        """Return the ends and the costs of the edges of a minimum spanning tree of each component."""
        from scipy.sparse.csgraph import minimum_spanning_tree

        costs = np.where((self.rows < self.cells.indices) & (self.cells.data < math.inf), self.cells.data + _TINY, 0)
        upper = self.with_costs(costs).cells.copy()
        upper.eliminate_zeros()
        forest = minimum_spanning_tree(upper, overwrite=True).tocoo()
        return forest.row, forest.col, forest.data - _TINY


def is_partial(X: Any) -> bool:
    """Whether precomputed distances leave some pairs out."""
    if sparse.issparse(X):
        return True
    matrix = as_numbers(X, "X")
    with activated(space := space_of(matrix)):
        xp = space.xp
        is_real = xp.isdtype(as_matrix(matrix).dtype, "real floating")
        return is_real and bool(to_host(xp.max(matrix)) == math.inf)


def read_graph(X: Any, sample_weight: object = None, *, is_square: bool = True) -> Graph:
    """Return checked distances: of rows to one another if `is_square`, and else to earlier rows."""
    if sparse.issparse(X):
        cells, dtype, home = read_cells(X, is_square), result_dtype(np.empty(0, X.dtype)), HOST
    else:
        matrix, home = to_host(as_matrix(as_numbers(X, "X"))), home_of(X)
        cells, dtype = _finite_cells(matrix, is_square), result_dtype(matrix)
    return Graph(cells, as_weights(sample_weight, cells.shape[0], HOST), dtype, home)


def read_cells(X: Sparse, is_square: bool) -> Sparse:
    """Return a float64 CSR copy of a sparse matrix, none of whose cells is negative or NaN."""
    if X.ndim != 2 or 0 in X.shape or (is_square and X.shape[0] != X.shape[1]):
        raise ValueError(f"A precomputed X must be a {'square ' * is_square}matrix with rows, but has shape {X.shape}.")
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported: a precomputed X must be real.")
    cells = sparse.csr_array(X, dtype=np.float64, copy=True)
    cells.sum_duplicates()
    if not cells.data.min(initial=0) >= 0:
        cell = int(np.argmin(cells.data >= 0))
        row, column = int(np.searchsorted(cells.indptr, cell, "right")) - 1, cells.indices[cell]
        if np.isnan(cells.data[cell]):
            raise non_finite_error("X", math.nan, (row, column))
        raise ValueError(f"Negative values in data: a precomputed X has one at row {row}, column {column}.")
    return cells


def _finite_cells(matrix: HostArray, is_square: bool) -> Sparse:
    is_known = matrix < math.inf
    largest = float(matrix.max(initial=0, where=is_known)) or 1.0
    check_distances(Block(np.where(is_known, matrix, 2 * largest)), largest, is_square)
    starts = np.concatenate([[0], np.cumsum(is_known.sum(axis=1))])
    columns = np.broadcast_to(np.arange(matrix.shape[1], dtype=np.int32), matrix.shape)[is_known]
    return sparse.csr_array((np.maximum(matrix[is_known], 0, dtype=np.float64), columns, starts), matrix.shape)
