"""Symmetric affinities on the host, as a float64 array or CSR matrix. Rows are measured on their device."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from anyclust.algorithms.distances.graphs import Sparse, read_cells, read_graph
from anyclust.algorithms.distances.neighbours import search
from anyclust.algorithms.distances.points import Points
from anyclust.algorithms.distances.tables import is_symmetric
from anyclust.algorithms.spectral.options import SpectralOptions
from anyclust.core.arrays import HOST, Array, HostArray, space_of, to_host
from anyclust.core.block import Block
from anyclust.core.checks import check_enough_rows, warn
from anyclust.core.inputs import MOST_SQUARABLE, as_matrix, check_finite, host_numbers
from anyclust.core.memory import require_memory
from anyclust.core.pairs import MANHATTAN, SQUARES, Cloud, Metric
from anyclust.core.tiling import tiles
from anyclust.primitives.pairs import pairwise

_SLACK = 1e-6  # of the largest affinity: what computing a matrix in float32 may leave


def of_neighbours(order: HostArray, block: Block, count: int) -> Sparse:
    """`block` has the rows in `order`. Each row counts as its own nearest."""
    check_enough_rows(block.n, "n_neighbors", count)
    found, lists = search(Cloud(block), Cloud(block), Metric(), count)[0], np.empty((block.n, count), np.int32)
    lists[order] = order.take(found)
    return _mutual(lists)


def of_given_neighbours(X: Any, count: int) -> Sparse:
    found, _ = read_graph(X).nearest(count)
    if found[:, -1].min() < 0:
        raise ValueError(
            f"X has fewer than n_neighbors={count} distances in row {found[:, -1].argmin()}. Ask for fewer."
        )
    return _mutual(found)


def _mutual(lists: HostArray) -> Sparse:
    """Rows that list each other have an affinity of 1, and half of that if only one does."""
    count = len(lists)
    starts = np.arange(count + 1, dtype="int32" if lists.size < 2**30 else "int64") * lists.shape[1]
    halves = sparse.csr_array((np.full(lists.size, 0.5), np.sort(lists, axis=1).ravel(), starts), (count, count))
    return halves + halves.T


def of_matrix(X: Any) -> HostArray | Sparse:
    if sparse.issparse(X):
        matrix = read_cells(X, is_square=True)
        matrix.eliminate_zeros()
        if not (largest := matrix.data.max(initial=0)) < MOST_SQUARABLE:
            raise ValueError("X contains infinity, or affinities so large that they overflow. Scale or drop them.")
        is_even = np.abs((matrix - matrix.T).data).max(initial=0) <= _SLACK * largest
    else:
        given = as_matrix(X)
        if given.shape[0] != given.shape[1]:
            raise ValueError(f"A precomputed X must be a square matrix, but has shape {tuple(given.shape)}.")
        _require_matrices(given.shape[0])
        matrix = host_numbers(given, "X")
        is_even = is_symmetric(Block(matrix), _SLACK * _checked_size(matrix, "X"))
    if not is_even:
        warn("The affinities are not symmetric, so they are averaged with their transpose.")
    return matrix if is_even else (matrix + matrix.T) / 2


def of_kernel(points: Points, options: SpectralOptions) -> HostArray:
    count = points.block.n
    _require_matrices(count)
    block, matrix = points.dense(), np.empty((count, count))
    if callable(options.affinity):
        rows, params = to_host(block.values), options.kernel_params or {}
        for row in range(count):
            matrix[row, row:] = matrix[row:, row] = [options.affinity(rows[row], to, **params) for to in rows[row:]]
    else:
        for part, tile in tiles(block, 8 * count):
            matrix[part] = to_host(_kernel(tile, block.values, options))
    if options.affinity not in ("rbf", "laplacian"):
        _checked_size(matrix, f"The matrix of affinity={options.affinity!r}")
    return matrix


def _kernel(tile: Block, others: Array, options: SpectralOptions) -> Array:
    xp, name, gamma = tile.space.xp, options.affinity, options.gamma
    if name in ("rbf", "laplacian"):
        return xp.exp(-gamma * pairwise(tile, others, Metric(SQUARES if name == "rbf" else MANHATTAN)))
    if name == "chi2":
        return xp.exp(-gamma * _chi_squares(tile.values, others))
    products = tile.values @ others.T
    if name in ("linear", "cosine"):  # For the cosine, rows have a squared length of 1/2.
        return products if name == "linear" else 2 * products
    products = gamma * products + options.coef0
    return xp.tanh(products) if name == "sigmoid" else products**options.degree


def _chi_squares(rows: Array, others: Array) -> Array:
    space = space_of(rows)
    if space.read(space.xp.min(rows))[0] < 0:
        raise ValueError("Negative values in data: affinity='chi2' compares counts or shares.")
    total = space.full((rows.shape[0], others.shape[0]), 0.0)
    for column in range(rows.shape[1]):
        own, other = rows[:, column : column + 1], others[:, column]
        total += (own - other) ** 2 / space.xp.where(own + other > 0, own + other, math.inf)
    return total


def _require_matrices(count: int) -> None:
    """The eigensolver works on a copy."""
    mend = "Use affinity='nearest_neighbors', or a sparse precomputed matrix."
    require_memory(HOST, count * count, "float64", "float64", what=f"A dense affinity of {count:,} rows", mend=mend)


def _checked_size(matrix: HostArray, title: str) -> float:
    least, largest = float(matrix.min()), float(matrix.max())
    if not -MOST_SQUARABLE < least <= largest < MOST_SQUARABLE:
        check_finite(matrix, title)
        raise ValueError(f"{title} has values so large that they overflow. Divide the data by a constant.")
    if least < -_SLACK * largest:
        row, column = np.unravel_index(matrix.argmin(), matrix.shape)
        raise ValueError(
            f"Negative values in data: {title} has one at row {row}, column {column}. Affinities must be 0 or more."
        )
    return largest
