"""How often each pair of labels occurs, as a statistic that merges."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from anyclust.core.arrays import HOST, HostArray
from anyclust.core.memory import require_memory


@dataclass(frozen=True)
class Counts:
    """The cells of a contingency table that some row falls in, on the host, in row-major order."""

    firsts: HostArray  # (k1,) the first labelling's distinct labels, sorted
    seconds: HostArray  # (k2,) the second's
    rows: HostArray  # (cells,) positions in `firsts`
    columns: HostArray  # (cells,) positions in `seconds`
    amounts: HostArray  # (cells,) int64 counts, or float64 weights, which may be 0

    @staticmethod
    def from_cells(firsts: HostArray, seconds: HostArray, cells: HostArray, amounts: HostArray) -> "Counts":
        """`cells` are sorted positions in the flattened table."""
        rows = cells // max(len(seconds), 1)
        return Counts(firsts, seconds, rows, cells - rows * len(seconds), amounts)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.firsts), len(self.seconds)

    def row_totals(self) -> HostArray:
        return add_by_code(self.rows, self.amounts, len(self.firsts))

    def column_totals(self) -> HostArray:
        return add_by_code(self.columns, self.amounts, len(self.seconds))

    def dense(self, dtype: Any = None) -> HostArray:
        dtype, (height, width) = np.dtype(dtype or self.amounts.dtype), self.shape
        require_memory(HOST, height * width, dtype.name, what=f"A dense table of {height:,} x {width:,} labels")
        table = np.zeros(self.shape, dtype)
        table[self.rows, self.columns] = self.amounts
        return table

    def merge(self, later: "Counts") -> "Counts":
        firsts = np.concatenate([self.firsts[self.rows], later.firsts[later.rows]])
        seconds = np.concatenate([self.seconds[self.columns], later.seconds[later.columns]])
        return tally(number_on_host(firsts), number_on_host(seconds), np.concatenate([self.amounts, later.amounts]))


def add_by_code(codes: HostArray, amounts: HostArray, count: int) -> HostArray:
    """Unlike `bincount`, this keeps integers exact."""
    totals = np.zeros(count, amounts.dtype)
    np.add.at(totals, codes, amounts)
    return totals


def number_on_host(labels: HostArray) -> tuple[HostArray, HostArray]:
    """Return the sorted distinct labels, and each label's int32 position among them."""
    if labels.dtype.kind in "iu" and len(labels):
        least = labels.min()
        span = int(labels.max()) - int(least) + 1
        if span <= 4 * len(labels):
            # Differences may wrap around on the way, but the true ones fit.
            offsets = np.subtract(labels, least, dtype=np.int64, casting="unsafe")
            occurs = np.zeros(span, bool)
            occurs[offsets] = True
            positions = np.cumsum(occurs, dtype=np.int32) - 1
            return (np.flatnonzero(occurs).astype(labels.dtype) + least).astype(labels.dtype), positions.take(offsets)
    distinct, codes = np.unique(labels, return_inverse=True)
    return distinct, codes.astype(np.int32)


def tally(first: tuple[HostArray, HostArray], second: tuple[HostArray, HostArray], weights: HostArray | None) -> Counts:
    """Count the pairs of two numbered labellings, in memory that grows with their length alone."""
    (firsts, rows), (seconds, columns) = first, second
    size = len(firsts) * len(seconds)
    keys = np.multiply(rows, len(seconds), dtype=np.int32 if size < 2**31 else np.int64)
    keys += columns
    if size <= 2 * len(keys):
        counts = np.bincount(keys, minlength=size)
        cells = np.flatnonzero(counts)
        amounts = (counts if weights is None else add_by_code(keys, weights, size))[cells]
    elif weights is None:
        cells, amounts = np.unique(keys, return_counts=True)
    else:
        cells, codes = np.unique(keys, return_inverse=True)
        amounts = add_by_code(codes, weights, len(cells))
    return Counts.from_cells(firsts, seconds, cells, amounts)
