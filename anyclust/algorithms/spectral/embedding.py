"""Each row's place in the smoothest eigenvectors of the random walk on a graph."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from anyclust.algorithms.distances.graphs import Sparse
from anyclust.algorithms.spectral.eigen import Solver
from anyclust.core.arrays import HostArray

_FAINT = 1e-10  # of the mean degree
_NOISE = 1e-6  # in a vector of unit length
_FARTHEST = 1e30  # times the constant vector, so that squared distances stay in range


class _Part(NamedTuple):
    rows: HostArray
    volume: float
    roughnesses: HostArray
    vectors: HostArray


def embed(
    matrix: HostArray | Sparse, parts: list[HostArray], count: int, tolerance: float, rng: np.random.Generator
) -> HostArray:
    """Return `count` columns, but more than there are components. `parts` are the components' rows.

    A component has one constant vector, which is exact, and the others are found one component at a time.
    """
    wanted = max(count - len(parts), 1)
    solved = [_solved(matrix, rows, min(wanted, len(rows) - 1), tolerance, rng) for rows in parts]
    others = [
        (roughness, at, place) for at, part in enumerate(solved) for place, roughness in enumerate(part.roughnesses)
    ]
    embedding, total = np.zeros((matrix.shape[0], len(parts) + wanted)), sum(part.volume for part in solved) or 1.0
    for column, part in enumerate(solved):  # A lone row has no degree, and counts as an ordinary one.
        embedding[part.rows, column] = (part.volume or total / len(embedding)) ** -0.5
    for column, (_, at, place) in enumerate(sorted(others)[:wanted], len(parts)):
        embedding[solved[at].rows, column] = solved[at].vectors[:, place]
    embedding *= total**0.5
    return embedding.clip(-_FARTHEST, _FARTHEST)


def _solved(
    matrix: HostArray | Sparse, rows: HostArray, count: int, tolerance: float, rng: np.random.Generator
) -> _Part:
    links = _links(matrix, rows)
    degrees = links.sum(axis=1)
    if not count:
        return _Part(rows, degrees.sum(), np.empty(0), np.empty((len(rows), 0)))
    roots, faint = np.sqrt(np.maximum(degrees, 5e-324)), np.flatnonzero(degrees < _FAINT * degrees.mean())
    steps = sparse.csr_array(links[faint]) if faint.size else None
    _normalise(links, 1 / roots)
    roughnesses, vectors = Solver(links, roots / degrees.sum() ** 0.5, count, tolerance, rng).solve()
    places = vectors / roots[:, None]
    if steps is not None:
        steps.data /= np.repeat(degrees[faint], np.diff(steps.indptr))
        _settle(places, faint, steps, np.abs(vectors[faint]) < _NOISE, 1 - roughnesses)
    return _Part(rows, degrees.sum(), roughnesses, places)


def _settle(places: HostArray, faint: HostArray, steps: Sparse, is_noise: HostArray, values: HostArray) -> None:
    """Dividing by a tiny root blows up the solver's error. Such a row takes its place from its neighbours' instead."""
    is_noise &= np.abs(values) > 0.01
    places[faint] *= ~is_noise
    for _ in range(3):
        places[faint] = np.where(is_noise, steps @ places / values, places[faint])


def _links(matrix: HostArray | Sparse, rows: HostArray) -> HostArray | Sparse:
    """Return a copy of the affinities among `rows`, less those of each row to itself."""
    if not isinstance(matrix, np.ndarray):
        links = matrix[rows][:, rows]
        links.data[links.indices == np.repeat(np.arange(len(rows)), np.diff(links.indptr))] = 0
        links.eliminate_zeros()
        links.sort_indices()
        return links
    links = np.maximum(matrix if len(rows) == len(matrix) else matrix[np.ix_(rows, rows)], 0, order="C")
    np.fill_diagonal(links, 0)
    return links


def _normalise(links: HostArray | Sparse, scales: HostArray) -> None:
    if isinstance(links, np.ndarray):
        links *= scales
        links *= scales[:, None]
    else:
        links.data *= scales.take(links.indices)
        links.data *= np.repeat(scales, np.diff(links.indptr))
