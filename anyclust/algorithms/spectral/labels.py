"""Three ways from an embedding to clusters."""

import numpy as np
from scipy import linalg, sparse

from anyclust.algorithms.kmeans import KMeansOptions, fit_kmeans
from anyclust.algorithms.spectral.options import SpectralOptions
from anyclust.core.arrays import HostArray

_MOST_ROTATIONS = 30


def assign(embedding: HostArray, options: SpectralOptions, rng: np.random.Generator) -> HostArray:
    if options.assign_labels == "kmeans":
        return _by_kmeans(embedding, options, rng)
    return _by_pivots(embedding) if options.assign_labels == "cluster_qr" else _by_rotations(embedding)


def _by_kmeans(embedding: HostArray, options: SpectralOptions, rng: np.random.Generator) -> HostArray:
    chosen = KMeansOptions(options.n_clusters, n_init=options.n_init, verbose=options.verbose, random_state=rng)
    labels: HostArray = fit_kmeans(embedding, None, None, chosen, UserWarning).labels
    return labels


def _nearest_rotation(matrix: HostArray) -> HostArray:
    left, _, right = np.linalg.svd(matrix)
    rotation: HostArray = left @ right
    return rotation


def _by_pivots(embedding: HostArray) -> HostArray:
    """Damle, Minden and Ying's method: turn the rows that pivoted QR picks onto the axes."""
    pivots = linalg.qr(embedding.T, mode="r", pivoting=True, check_finite=False)[1][: embedding.shape[1]]
    labels: HostArray = np.abs(embedding @ _nearest_rotation(embedding[pivots].T)).argmax(axis=1)
    return labels


def _by_rotations(embedding: HostArray) -> HostArray:
    """Yu and Shi's method: give each direction its nearest axis, and turn the axes to fit, in turn."""
    directions = embedding / np.linalg.norm(embedding, axis=0)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    labels, (count, width) = _by_pivots(directions), embedding.shape
    for _ in range(_MOST_ROTATIONS):
        members = sparse.csc_array((np.ones(count), labels, np.arange(count + 1)), (width, count))
        labels, before = (directions @ _nearest_rotation(members @ directions).T).argmax(axis=1), labels
        if np.array_equal(labels, before):
            break
    return labels
