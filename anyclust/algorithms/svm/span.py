"""Few rows of many columns, written in a basis of the space that they span. An optimal plane's normal lies in it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular

from anyclust.algorithms.faults import explain_non_finite
from anyclust.algorithms.svm.framing import typical_row
from anyclust.core.arrays import Array, HostArray, to_host
from anyclust.core.block import Memo
from anyclust.core.similarity import centred
from anyclust.core.tiling import spans
from anyclust.rows import ResidentRows, Rows

_MOST_ROWS = 4000
_MOST_FETCHED_CELLS = 1 << 25
_STRIP_CELLS = 1 << 21
_MOST_LEANING = 1e-6  # of a row's margin


def is_worth_spanning(rows: Rows) -> bool:
    fits = not rows.passes_are_dear or rows.n * rows.d <= _MOST_FETCHED_CELLS
    return fits and rows.n <= _MOST_ROWS and rows.d > 1.02 * rows.n + 16


class Span:
    def __init__(self, rows: Rows) -> None:
        self._block = block = rows.take(np.arange(rows.n)) if rows.passes_are_dear else rows.whole("LinearSVC")
        self._origin = typical_row(block)
        products = to_host(sum(strip @ strip.T for strip in self._strips()))
        if not np.isfinite(products).all():
            raise explain_non_finite(rows)
        # This gives each row a tiny column of its own, so that dependent rows can be factored.
        self._ridge = 1e-14 * (rows.n + 100) * products.diagonal() + 1e-200
        self._factor = np.linalg.cholesky(products + np.diag(self._ridge))
        values = block.space.wide.put(self._factor[:-1] + self._factor[-1])
        self.rows = ResidentRows(replace(block, values=values, memo=Memo()))

    def _strips(self) -> Iterator[Array]:
        """Yield some columns at a time of the centred rows, with the origin as a last row."""
        block, wide = self._block, self._block.space.wide
        for columns in spans(block.d, _STRIP_CELLS // block.n):
            origin = self._origin[columns]
            yield wide.xp.concat([centred(block.values[:, columns], origin), origin[None, :]])

    def planes(self, planes: HostArray, has_intercept: bool) -> HostArray | None:
        """Turn planes that were fitted to `rows` into planes over the original columns.

        Return None if they lean on the rows' own columns, as they do where one huge column drowns the others.
        """
        amounts = solve_triangular(self._factor, planes[:, :-1].T, trans="T", lower=True).T
        if np.abs(amounts * self._ridge).max() > _MOST_LEANING:
            return None
        amounts = self._block.space.wide.put(amounts)
        normals = np.concatenate([to_host(amounts @ strip) for strip in self._strips()], axis=1)
        at_origin = planes[:, -1] + planes[:, :-1] @ self._factor[-1]
        return np.column_stack([normals, (at_origin - normals @ to_host(self._origin)) * has_intercept])
