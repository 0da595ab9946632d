"""The silhouette: how much nearer each row is to its own cluster than to the next."""

from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np

from anyclust.algorithms.distances.points import Points, open_points
from anyclust.algorithms.distances.sparse import as_dense, open_sparse_points, stays_sparse
from anyclust.core.arrays import Array, result_dtype, to_host
from anyclust.core.block import Block
from anyclust.core.checks import Seed, check_cluster_count, check_integer, check_seed
from anyclust.core.devices import deliver
from anyclust.frames.labels import encode_labels
from anyclust.primitives.pairs import cluster_distances

_SAFE_IN_FLOAT32 = (1e-10, 1e15)


def silhouette_samples(
    X: Any, labels: Any, *, metric: Any = "euclidean", device: str | None = None, **params: Any
) -> Array:
    """Return each row's silhouette, (b - a) / max(a, b), in memory that grows only as the rows do.

    a is its mean distance to the rest of its cluster, and b its least mean distance to another
    cluster. A row that is alone in its cluster gets 0.

    Parameters
    ----------
    X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
    labels : array-like of shape (n_samples,)
        Numbers or strings, with from 2 to n_samples - 1 distinct values.
    metric : str or callable, default="euclidean"
        Any of `pairwise_distances`, or ``"precomputed"`` if `X` holds the distances.
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
    **params
        The metric's own.

    Examples
    --------
    >>> from anyclust import metrics
    >>> metrics.silhouette_samples([[0], [1], [5]], ["a", "a", "b"]).tolist()
    [0.8, 0.75, 0.0]
    """
    with labelled_points(X, labels, metric, device, params) as points:
        return deliver(silhouettes_of(points), points.home, points.dtype)


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: Seed = None,
    device: str | None = None,
    **params: Any,
) -> float:
    """Return the mean of `silhouette_samples`, from -1 to 1. Higher is better.

    All rows count, unless `sample_size` asks for a random subset, which `random_state` then draws.

    Examples
    --------
    >>> from anyclust import metrics
    >>> round(metrics.silhouette_score([[0], [1], [10], [11]], [0, 0, 1, 1]), 3)
    0.9
    """
    with labelled_points(X, labels, metric, device, params) as points:
        block = points.block
        if sample_size is not None:
            count = min(check_integer("sample_size", sample_size, least=1), block.n)
            points = replace(points, block=block.take(check_seed(random_state).choice(block.n, count, replace=False)))
        return block.space.read(block.space.xp.mean(silhouettes_of(points)))[0]


def labelled_points(
    X: Any, labels: Any, metric: Any, device: str | None, params: dict[str, Any]
) -> AbstractContextManager[Points]:
    params.pop("n_jobs", None)
    codes, method = encode_labels(labels, "labels").codes, "The silhouette"
    if stays_sparse(X, metric, params):
        return open_sparse_points(X, None, metric, method, device=device, targets=codes)
    return open_points(as_dense(X, metric, method), metric, method, device=device, targets=codes, params=params)


def silhouettes_of(points: Points) -> Array:
    block, (least, most) = points.block, _SAFE_IN_FLOAT32
    space, sizes = block.space, np.bincount(to_host(block.targets))
    clusters = space.take(space.put(np.cumsum(sizes > 0) - 1, "int32"), block.targets)  # A sample may miss some.
    sizes = sizes[sizes > 0]
    check_cluster_count(len(sizes), block.n)
    is_single = block.scales is None and result_dtype(block.values) == "float32" and least < points.largest < most
    values = block.values if is_single else block.exact()
    own, other = cluster_distances(Block(values, targets=clusters), sizes, points.metric)
    xp, fellows = space.xp, space.take(space.put(sizes - 1, "float64"), clusters)
    if is_single and space.read(xp.min(xp.maximum(own, other)))[0] < least:  # Squares may have underflowed.
        own, other = cluster_distances(Block(block.exact(), targets=clusters), sizes, points.metric)
    if points.matrix is not None:  # Its diagonal may hold rounding errors.
        diagonal = xp.clip(space.put(xp.linalg.diagonal(points.matrix), "float64"), 0.0, None)
        own = own - space.take(diagonal, space.put(block.values[:, 0], "int64"))
    own = own / fellows
    greater = xp.maximum(own, other)
    return xp.where((fellows > 0) & (greater > 0), (other - own) / greater, 0.0)
