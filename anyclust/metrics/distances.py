"""All distances between rows."""

import math
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from anyclust.algorithms.distances.points import Points, metric_name, open_points
from anyclust.algorithms.distances.sparse import as_dense, open_sparse_points, stays_sparse
from anyclust.algorithms.distances.tables import as_coded, covering
from anyclust.core.arrays import Array
from anyclust.core.devices import deliver
from anyclust.core.inputs import home_of
from anyclust.core.memory import require_memory
from anyclust.frames.numbers import frame_as_array
from anyclust.primitives.pairs import pairwise

_METHOD = "pairwise_distances"


def pairwise_distances(
    X: Any,
    Y: Any = None,
    metric: Any = "euclidean",
    *,
    n_jobs: int | None = None,
    device: str | None = None,
    **params: Any,
) -> Array:
    """Return the distance from each row of `X` to each row of `Y`.

    Distances come from float64 differences, so they are right for float32 rows that are far from
    the origin, and equal rows are exactly 0 apart.

    Parameters
    ----------
    X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
    Y : array-like, sparse matrix or data frame of shape (n_others, n_features), default=None
        None stands for `X`.
    metric : str or callable, default="euclidean"
        ``"euclidean"``, ``"sqeuclidean"``, ``"cosine"``, ``"correlation"``, ``"manhattan"``,
        ``"chebyshev"``, ``"haversine"``, or for tables with categories ``"hamming"`` and ``"gower"``.
        SciPy measures its other metrics, and a function of two rows, on the host.
    n_jobs : int, default=None
        Has no effect; `anyclust.config` sets the threads.
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
        None computes where `X` lives.
    **params
        The metric's own, such as ``p`` for ``"minkowski"`` or ``categorical`` for ``"gower"``.

    Returns
    -------
    array of shape (n_samples, n_others)

    Examples
    --------
    >>> from anyclust import metrics
    >>> metrics.pairwise_distances([[0, 0], [3, 4]]).tolist()
    [[0.0, 5.0], [5.0, 0.0]]
    >>> metrics.pairwise_distances([["a", 0], ["b", 10]], [["a", 5]], "gower").tolist()
    [[0.25], [0.75]]
    """
    name, recipe = metric_name(metric, params), None
    if name == "precomputed":
        with open_points(X, metric, _METHOD, params=params, recipe=None if Y is None else {}):
            return frame_as_array(X)
    _check_column_order(X, Y)
    if stays_sparse(X, metric, params) or stays_sparse(Y, metric, params):
        with open_sparse_points(X, Y, metric, _METHOD, device=device) as points:
            count = points.block.n if Y is None else np.shape(Y)[0]
            return _matrix(replace(points, home=home_of(X)), np.arange(float(count))[:, None], points)
    X, Y = as_dense(X, metric, _METHOD), as_dense(Y, metric, _METHOD)
    if name == "gower" and Y is not None:
        recipe = covering(as_coded(X, name, params.get("categorical"), None, "X")[1], Y)
    with open_points(X, metric, _METHOD, device=device, params=params, recipe=recipe) as points:
        others = points
        if Y is not None:
            with open_points(Y, metric, _METHOD, params=params, recipe=points.recipe, title="Y") as others:
                columns = others.block.exact()
        else:
            columns = points.block.exact()
        if others.block.d != points.block.d:
            raise ValueError(f"Incompatible dimension: X has {points.block.d} columns, and Y has {others.block.d}.")
        return _matrix(points, columns, others)


def _check_column_order(X: Any, Y: Any) -> None:
    if all(map(nw.dependencies.is_into_dataframe, (X, Y))):
        ours, theirs = (nw.from_native(frame).columns for frame in (X, Y))
        if ours != theirs and set(ours) == set(theirs):
            raise ValueError("Y has the columns of X in another order. Put them in the same order.")


def _matrix(points: Points, columns: Array, others: Points) -> Array:
    space = points.block.space
    dtype = "float32" if points.dtype == others.dtype == "float32" or not points.home.has_float64 else "float64"
    require_memory(space, points.block.n * columns.shape[0], dtype, what="The matrix of distances")
    distances = pairwise(points.block, space.put(columns), points.metric, dtype)
    could_overflow = dtype == "float32" and max(points.largest, others.largest) > 1e15
    if could_overflow and space.read(space.xp.max(distances))[0] == math.inf:
        raise ValueError("The distances overflow float32. Divide the data by a constant, or pass it as float64.")
    return deliver(distances, points.home)
