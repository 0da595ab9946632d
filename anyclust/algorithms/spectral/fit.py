"""A whole spectral fit, from the caller's data to the labels."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from anyclust.algorithms.distances.graphs import Sparse
from anyclust.algorithms.distances.ordering import first_equals, in_standard_order, members_of, renumbered, restored
from anyclust.algorithms.distances.points import open_points
from anyclust.algorithms.spectral import affinities
from anyclust.algorithms.spectral.components import components_of, gathered
from anyclust.algorithms.spectral.embedding import embed
from anyclust.algorithms.spectral.labels import assign
from anyclust.algorithms.spectral.options import PRECOMPUTED, SpectralOptions
from anyclust.core.arrays import HOST, HostArray
from anyclust.core.block import Block
from anyclust.core.checks import check_enough_rows, check_seed, warn
from anyclust.core.devices import choose_space

_TINY_SHARE = 0.05  # of the mean size of a cluster
_FAINT_SHARE = 1e-3  # of a cluster's affinities
_WIDEN = "Raise n_neighbors or lower gamma"


class SpectralResult(NamedTuple):
    labels: HostArray
    affinities: HostArray | Sparse
    n_connected_components: int


def fit_spectral(X: Any, device: object, options: SpectralOptions) -> SpectralResult:
    rng, name = check_seed(options.random_state), options.affinity
    if name in PRECOMPUTED:
        choose_space(device, HOST)
        is_affinity = name == "precomputed"
        matrix = affinities.of_matrix(X) if is_affinity else affinities.of_given_neighbours(X, options.n_neighbors)
        _check_rows(matrix.shape[0], options)
        with np.errstate(all="ignore"):
            return _cluster(matrix, np.arange(matrix.shape[0]), None, options, rng)
    method, metric = "SpectralClustering", "cosine" if name == "cosine" else "euclidean"
    with open_points(X, metric, method, device=device) as points:
        _check_rows(points.block.n, options)
        order, block = in_standard_order(points)
        if name == "nearest_neighbors":
            return _cluster(affinities.of_neighbours(order, block, options.n_neighbors), order, block, options, rng)
        return _cluster(affinities.of_kernel(points, options), order, block, options, rng)


def _check_rows(count: int, options: SpectralOptions) -> None:
    check_enough_rows(count, "n_clusters", options.n_clusters)
    check_enough_rows(count, "n_components", options.n_components or 1)


def _cluster(
    matrix: HostArray | Sparse,
    order: HostArray,
    block: Block | None,
    options: SpectralOptions,
    rng: np.random.Generator,
) -> SpectralResult:
    """`block` has the rows in `order`, and so have `labels` until the end."""
    labels, wanted = renumbered(components_of(matrix)[order]), options.n_clusters
    count = int(labels.max()) + 1
    if wanted == 1:
        labels = np.zeros_like(labels)
    elif count > wanted:
        warn(
            f"The graph is not fully connected: it has {count:,} components, so some of them share one of the "
            f"{wanted} clusters. {'Add links' if block is None else _WIDEN}, or ask for more clusters."
        )
        labels = gathered(labels, wanted, block)
    elif count < wanted:
        # Putting a dense matrix in another order would cost much, and change only the rounding.
        parts = [order[rows] if sparse.issparse(matrix) else np.sort(order[rows]) for rows in members_of(labels)]
        embedding = embed(matrix, parts, options.n_components or wanted, options.tolerance, rng)
        # Some eigenvectors tell equal rows apart, though nothing in the data does.
        labels = assign(embedding[order if block is None else order[first_equals(block)]], options, rng)
    labels = restored(renumbered(labels), order)
    if block is not None and count <= wanted:
        _warn_of_outliers(matrix, labels)
    return SpectralResult(labels, matrix, count)


def _warn_of_outliers(matrix: HostArray | Sparse, labels: HostArray) -> None:
    """Cutting off a few rows that have almost no links costs nothing, so they take a cluster from the rest."""
    sizes = np.bincount(labels)
    if sizes.min() < _TINY_SHARE * sizes.mean():
        is_other = labels != sizes.argmin()
        links = matrix[np.flatnonzero(~is_other)].sum(axis=0)
        if links[is_other].sum() <= _FAINT_SHARE * links.sum():
            warn(
                f"The graph is not fully connected, or only faintly: of the clusters, the smallest, of {sizes.min():,} "
                f"row(s), has almost no link to the rest. {_WIDEN}, or drop outliers."
            )
