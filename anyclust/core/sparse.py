"""Rows of a SciPy sparse matrix, which lives on the host."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from anyclust.core.arrays import HOST, Array, HostArray, library_of, result_dtype, to_host
from anyclust.core.block import Block, Memo
from anyclust.core.inputs import as_numbers, check_shape, non_finite_error
from anyclust.core.memory import require_memory
from anyclust.core.moments import FARTHEST

# A distance from lengths and a product keeps 12 digits if it is at least this share of the squared lengths.
LEAST_SHARE = 2.0**-10
# Sums are taken about 0. An offset within this share of one is rounding, and must not keep a centre moving.
SUM_ROUNDING = 2.0**-50


@dataclass(eq=False)
class SparseBlock(Block):
    """`values` is a CSR array of float32 or float64. A row's columns may be in any order; repeats add up."""

    family: ClassVar[str] = "sparse"

    def __post_init__(self) -> None:
        self.space = HOST
        self.n, self.d = self.values.shape

    @property
    def nbytes(self) -> int:
        return int(self.values.data.nbytes + self.values.indices.nbytes + self.values.indptr.nbytes)

    def part(self, rows: slice) -> "SparseBlock":
        return self._rows_at(rows, self.first + rows.start)

    def take(self, indices: Array) -> "SparseBlock":
        return self._rows_at(to_host(indices), 0)

    def _rows_at(self, rows: slice | HostArray, first: int) -> "SparseBlock":
        weights, scales, targets = (None if column is None else column[rows] for column in self._columns)
        return replace(
            self, values=self.values[rows], weights=weights, scales=scales, targets=targets, first=first, memo=Memo()
        )

    def exact(self) -> Array:
        require_memory(HOST, self.n * self.d, "float64", what="Making that many sparse rows dense")
        return self.scaled().toarray()

    def scaled(self) -> Any:
        """Return a float64 copy of the rows that is still sparse, and has no repeats."""
        rows = self.values.astype(np.float64)
        rows.sum_duplicates()
        if self.scales is not None:
            rows.data *= np.repeat(self.scales, np.diff(rows.indptr))
        return rows

    def centred(self, about: HostArray) -> tuple[Any, HostArray]:
        """Return sparse rows and a point whose difference is x - about, and whose products do not cancel.

        Only columns far from 0 for their spread are shifted. Those are nearly full already.
        """
        from scipy.sparse import csr_array

        if (found := self.first_non_finite()) is not None:
            raise non_finite_error("X", found[0], (self.first + found[1], found[2]))
        rows, weights = self.scaled(), self.weighted(np.ones(self.n))
        squares = csr_array((rows.data * rows.data, rows.indices, rows.indptr), rows.shape)
        spreads = (weights @ squares - 2 * about * (weights @ rows)) / weights.sum() + about * about
        head = np.where(about * about <= FARTHEST * spreads, 0, about)
        if head.any():
            rows = rows - csr_array(np.ones((self.n, 1))) @ csr_array(head[None])
        return rows, about - head

    def first_non_finite(self) -> tuple[float, int, int] | None:
        values = self.values
        for place in np.flatnonzero(~np.isfinite(values.data[: values.nnz]))[:1]:
            return values.data[place], values.indptr.searchsorted(place, side="right") - 1, values.indices[place]
        return None


def is_sparse(data: object) -> bool:
    return type(data) is not np.ndarray and hasattr(type(data), "tocsr") and library_of(data) == "scipy"


def with_sparse_as_block(data: Any) -> Any:
    """Return a SciPy sparse matrix as a block, for the methods that take one, and anything else as it is."""
    if not is_sparse(data):
        return data
    from scipy.sparse import csr_array

    check_shape(data.shape, "X")
    rows = data.tocsr()
    if rows.dtype == bool:  # Repeats of True are one True, and must not add up as numbers.
        rows = rows.copy()
        rows.sum_duplicates()
    values = as_numbers(rows.data, "X")
    # A new wrapper, since SciPy may sort a matrix in place, and may believe wrongly that it is sorted.
    parts = np.asarray(values, result_dtype(values)), rows.indices, rows.indptr
    return SparseBlock(csr_array(parts, rows.shape))
