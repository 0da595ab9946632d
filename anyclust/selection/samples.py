"""Some rows of whatever the caller passed, in a form that the estimator takes."""

from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from anyclust.algorithms.sampling import draw_indices
from anyclust.core.arrays import HostArray
from anyclust.core.devices import deliver
from anyclust.core.inputs import home_of
from anyclust.core.sparse import is_sparse
from anyclust.core.stored import is_dask
from anyclust.frames.indexing import take_rows
from anyclust.frames.numbers import frame_as_array
from anyclust.rows import open_rows


class Sample(NamedTuple):
    indices: HostArray  # rising
    rows: Any


def _is_indexable(X: Any) -> bool:
    is_frame = not is_dask(X) and nw.dependencies.is_into_dataframe(X)
    return is_frame or isinstance(X, np.ndarray | list | tuple) or is_sparse(X)


def row_count(X: Any) -> int:
    shape: Any = (len(X),) if isinstance(X, list | tuple) else getattr(X, "shape", ())
    if len(shape) and isinstance(shape[0], int):
        return shape[0]
    with open_rows(frame_as_array(X)) as rows:  # Dask may have to count them.
        return rows.n


def draw_sample(X: Any, count: int, size: int, rng: np.random.Generator, *, is_square: bool) -> Sample:
    """A matrix of distances `is_square`, and stays so."""
    indices = draw_indices(count, size, rng)
    if count <= size and _is_indexable(X):
        return Sample(indices, X)
    if is_square and _is_indexable(X) and not is_sparse(X):
        return Sample(indices, np.asarray(X)[np.ix_(indices, indices)])
    rows = _rows_at(X, indices)
    return Sample(indices, _rows_at(rows.T, indices).T if is_square else rows)


def _rows_at(X: Any, indices: HostArray) -> Any:
    if _is_indexable(X):
        return take_rows(X, indices)
    with open_rows(X) as rows:
        return deliver(rows.take(indices).values, home_of(X))
