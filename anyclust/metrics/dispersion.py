"""Scores without a reference that are sums over the rows, and so take a few passes and no pairs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from anyclust import primitives
from anyclust.algorithms.assignment import inertia_of
from anyclust.algorithms.dispersion import Spread, spread_of, sums_about
from anyclust.algorithms.geometry import geometry_of
from anyclust.algorithms.sampling import weight_and_count
from anyclust.core.arrays import Array, HostArray, Space, space_of, to_host
from anyclust.core.block import Block
from anyclust.core.checks import check_cluster_count
from anyclust.core.inputs import as_points, check_magnitude
from anyclust.core.sparse import with_sparse_as_block
from anyclust.core.tiling import tiles
from anyclust.frames.labels import Encoded, encode_labels
from anyclust.frames.numbers import frame_as_array
from anyclust.rows import Rows, open_rows


def distortion(
    X: Any,
    labels: Any = None,
    *,
    centres: Any = None,
    metric: str = "euclidean",
    sample_weight: Any = None,
    device: str | None = None,
) -> float:
    """Return the mean squared distance from a row to its cluster's centre: k-means' inertia per row.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
    labels : array-like of shape (n_samples,), default=None
        Numbers or strings; indices if there are `centres`. None takes each row's nearest centre.
    centres : array-like of shape (n_clusters, n_features), default=None
        None takes the mean of each label's rows.
    metric : {"euclidean", "cosine"}, default="euclidean"
        ``"cosine"`` gives the mean of 1 - cos.
    sample_weight : array-like of shape (n_samples,), default=None
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None

    Examples
    --------
    >>> from anyclust import metrics
    >>> metrics.distortion([[0], [2], [10], [14]], ["a", "a", "b", "b"])
    2.5
    >>> metrics.distortion([[0], [2], [10], [14]], centres=[[0], [10]])
    5.0
    """
    geometry = geometry_of(metric)
    if centres is None and (labels is None or tuple(getattr(labels, "shape", ()))[1:] > (1,)):
        raise ValueError("distortion needs one label per row. To give centres, pass them as centres=.")
    encoded = None if labels is None else encode_labels(labels)
    with open_rows(_readable(X), sample_weight, device, None if encoded is None else encoded.codes) as plain:
        rows = geometry.rows(plain)
        if centres is None and encoded is not None:
            spread = spread_of(rows, len(encoded.classes))
            return spread.squares(geometry) * geometry.loss_per_square / float(spread.weights.sum())
        points = geometry.points(as_points(frame_as_array(centres), "centres", rows.d, rows.space), "centres")
        if encoded is None:
            return inertia_of(rows, points, geometry) / weight_and_count(rows)[0]
        sums = sums_about(rows, to_host(points)[_as_indices(encoded, points.shape[0])])
        return float(sums.scatter.sum() * geometry.loss_per_square / sums.weights.sum())


def _readable(X: Any) -> Any:
    return with_sparse_as_block(frame_as_array(X))


def _as_indices(encoded: Encoded, count: int) -> HostArray:
    for label in encoded.classes.tolist():
        if label not in range(count):
            raise ValueError(f"With {count} centres, labels must be from 0 to {count - 1}, but one is {label!r}.")
    return encoded.classes.astype(np.intp)


def calinski_harabasz_score(X: Any, labels: Any, *, device: str | None = None) -> float:
    """Return the variance between clusters over that within them. Higher is better.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
    labels : array-like of shape (n_samples,)
        Numbers or strings, with from 2 to n_samples - 1 distinct values. -1 is a cluster like any other.
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None

    Returns
    -------
    float
        1.0, as in scikit-learn, if every row equals its cluster's mean.

    Examples
    --------
    >>> from anyclust import metrics
    >>> metrics.calinski_harabasz_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    50.0
    """
    with _clusters(X, labels, device, with_lengths=False) as (rows, spread):
        count, gaps, within = len(spread.weights), spread.centred_means, float(spread.scatter.sum())
        between = float(np.einsum("k,ki,ki->", spread.weights, gaps, gaps))
        return between / within * (rows.n - count) / (count - 1) if within else 1.0


def davies_bouldin_score(X: Any, labels: Any, *, device: str | None = None) -> float:
    """Return the mean, over clusters, of the worst ratio of two clusters' radii to their distance. Lower is better.

    The parameters are those of `calinski_harabasz_score`. As in scikit-learn, two clusters with the very
    same mean are not compared.

    Examples
    --------
    >>> from anyclust import metrics
    >>> metrics.davies_bouldin_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    0.2
    """
    with _clusters(X, labels, device, with_lengths=True) as (rows, spread):
        return _mean_worst_ratio(rows.space, spread)


def _mean_worst_ratio(space: Space, spread: Spread) -> float:
    # Far from the others, a mean is better known as it is than from the middle of all.
    is_offset = np.ptp(spread.points, axis=0) < np.abs(spread.points).min(axis=0)
    means = space.put(np.where(is_offset, spread.centred_means, spread.means))
    radii, xp = space.put(spread.lengths / spread.weights), space.xp
    worst = [
        _worst_ratios(radii[some][:, None] + radii, primitives.pairwise(tile, means, root=True))
        for some, tile in tiles(Block(means), 8 * means.shape[0])
    ]
    return space.read(xp.mean(xp.concat(worst)))[0]


def _worst_ratios(radii: Array, distances: Array) -> Array:
    xp = space_of(radii).xp
    return xp.max(xp.where(distances > 0, radii / distances, 0.0), axis=1)


@contextmanager
def _clusters(X: Any, labels: Any, device: str | None, *, with_lengths: bool) -> Iterator[tuple[Rows, Spread]]:
    classes, codes = encode_labels(labels)
    with open_rows(_readable(X), None, device, codes) as rows:
        check_cluster_count(len(classes), rows.n)
        spread = spread_of(rows, len(classes), with_lengths=with_lengths)
        check_magnitude(spread.means, "X", "float64")
        yield rows, spread
