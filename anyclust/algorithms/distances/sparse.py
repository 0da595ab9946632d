"""Distances between sparse rows, such as those of text, that would be far larger if they were dense."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from anyclust.algorithms.distances.points import Points, metric_name, open_points
from anyclust.algorithms.distances.tables import ROOTED_SLACK
from anyclust.algorithms.geometry import at_unit_length
from anyclust.core.arrays import HOST, Array, HostArray, result_dtype, space_of, to_host
from anyclust.core.inputs import LEAST_SQUARABLE, MOST_SQUARABLE, as_matrix, non_finite_error
from anyclust.core.memory import require_memory
from anyclust.core.pairs import Metric
from anyclust.core.sparse import LEAST_SHARE, SparseBlock, is_sparse, with_sparse_as_block
from anyclust.core.tiling import tile_rows
from anyclust.frames.numbers import frame_as_array

_MOST_FILLED = 0.05  # fuller rows are measured sooner when dense


def stays_sparse(X: Any, metric: object, params: dict[str, Any]) -> bool:
    is_served = not params and metric_name(metric, params) in ("euclidean", "sqeuclidean", "cosine")
    return is_served and is_sparse(X) and X.nnz < _MOST_FILLED * np.prod(X.shape, dtype=float)


def as_dense(X: Any, metric: object, method: str) -> Any:
    if not is_sparse(X):
        return X
    what = f"{method} measures these rows as dense ones, and making them so"
    require_memory(HOST, X.shape[0] * X.shape[1], *["float64"] * 4, what=what, mend="Reduce the columns first.")
    return _with_true_zeros(X.toarray()) if metric == "precomputed" else X.toarray()


def _with_true_zeros(distances: HostArray) -> HostArray:
    """Refuse a graph of neighbours, whose gaps are far pairs. Rows that are truly 0 apart have the same distances."""
    if distances.ndim == 2 and len(distances) == distances.shape[1] > 0:
        is_gap = distances == 0
        twins = np.where(is_gap.any(axis=1), is_gap.argmax(axis=1), np.arange(len(distances)))
        differs = np.abs(distances - distances[twins].astype(float)).max(axis=1) > ROOTED_SLACK * distances.max()
        if differs.any():
            row = differs.argmax()
            raise ValueError(
                f"The sparse X has no distance from row {row} to row {twins[row]}, which is not equal to it. "
                "All distances are needed, and not only those of neighbours."
            )
    return distances


@contextmanager
def open_sparse_points(X: Any, Y: Any, metric: object, method: str, **options: Any) -> Iterator[Points]:
    """Yield points that stand for the rows of `X` by number, and whose metric takes numbers of rows of `Y`."""
    name = metric_name(metric)
    rows = _checked(X, name, "X")
    others = rows if Y is None else _checked(Y, name, "Y")
    if others.d != rows.d:
        raise ValueError(f"Incompatible dimension: X has {rows.d} columns, and Y has {others.d}.")
    dtype = "float32" if result_dtype(rows.values.data) == result_dtype(others.values.data) == "float32" else "float64"
    measure = Metric(is_rooted=name == "euclidean", between=_Squares(rows, others))
    with open_points(np.arange(float(rows.n))[:, None], "sqeuclidean", method, **options) as points:
        yield replace(points, cost_metric=measure, dtype=dtype, largest=np.inf)


def _checked(X: Any, metric: str, title: str) -> SparseBlock:
    block: SparseBlock = with_sparse_as_block(X if is_sparse(X) else csr_array(_numbers(X, title)))
    if (found := block.first_non_finite()) is not None:
        raise non_finite_error(title, found[0], found[1:])
    if metric == "cosine":  # Rows of squared length 1/2 are 1 - cos apart.
        scales: Array = at_unit_length(block, title).scales
        return replace(block, scales=scales * 0.5**0.5)
    return block


def _numbers(X: Any, title: str) -> HostArray:
    values = to_host(as_matrix(frame_as_array(X), title))
    return values.astype(result_dtype(values))


class _Squares:
    """By a product, and by differences for the pairs where that cancels."""

    def __init__(self, rows: SparseBlock, others: SparseBlock) -> None:
        self._rows = rows.scaled()
        self._others = self._rows if others is rows else others.scaled()
        self._own, self._theirs = (part.multiply(part).sum(axis=1) for part in (self._rows, self._others))
        largest = max(np.abs(part.data).max(initial=0) for part in (self._rows, self._others))
        if largest >= MOST_SQUARABLE or 0 < largest < LEAST_SQUARABLE:
            raise ValueError("Squared distances overflow or underflow. Multiply the data by a constant.")
        self._step = tile_rows(rows, 2 * (rows.nbytes // rows.n + others.nbytes // others.n))
        self._asked: tuple[Array, Any] = None, None

    def __call__(self, rows: Array, points: Array) -> Array:
        ours, theirs = (to_host(numbers)[:, 0].astype(np.int64) for numbers in (rows, points))
        if self._asked[0] is not points:  # Every tile of a pass asks about the same points.
            self._asked = points, (-2 * self._others[theirs]).T.tocsr()
        lengths = self._own[ours, None] + self._theirs[theirs]
        squares = (self._rows[ours] @ self._asked[1]).toarray() + lengths
        pairs = np.argwhere(squares < LEAST_SHARE * lengths)
        for start in range(0, len(pairs), self._step):
            one, other = pairs[start : start + self._step].T
            gaps = self._rows[ours[one]] - self._others[theirs[other]]
            squares[one, other] = gaps.multiply(gaps).sum(axis=1)
        return space_of(points).put(squares)
