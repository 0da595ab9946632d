"""Decision values and labels of fitted machines."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from anyclust.algorithms.faults import check_sound
from anyclust.algorithms.svm.framing import float32_error, frame_kernel, may_use_float32
from anyclust.core.arrays import HOST, Array, HostArray, Space, space_of, to_host
from anyclust.core.block import Block
from anyclust.core.memory import require_memory
from anyclust.core.similarity import centred
from anyclust.core.tiling import tiles
from anyclust.primitives import margins
from anyclust.primitives.gram import expand
from anyclust.rows import Rows

Decide = Callable[[Block], Array]  # (n, outputs) float64 decision values
_FLOAT32_TOLERANCE = 1e-3  # beside margins of 1


def per_row(rows: Rows, decide: Decide, outputs: int, finish: Callable[[Array, Space], Array]) -> Array:
    """Return what `finish` makes of the decision values, which are held for only a tile of rows at a time."""

    def measure(block: Block) -> tuple[Array]:
        wide, parts = block.space.wide, []
        for _, tile in tiles(block, 8 * outputs):
            parts.append(finish(_checked(decide(tile), tile), wide))
            if len(parts) == 1 and parts[0].ndim == 2:
                require_memory(wide, 2 * block.n * parts[0].shape[1], "float64", what="The decision function")
        return (parts[0] if len(parts) == 1 else space_of(parts[0]).xp.concat(parts),)

    return rows.map(measure)[0]


def plane_scores(rows: Rows, planes: HostArray) -> Array:
    """Return every row's scores. They are the result, so tiles would only add a copy."""

    def measure(block: Block) -> tuple[Array]:
        require_memory(block.space.wide, block.n * len(planes), "float64", what="The decision function")
        scores = _checked(margins.scores(block, planes), block)
        return (scores[:, 0] if len(planes) == 1 else scores,)

    return rows.map(measure)[0]


def _checked(values: Array, block: Block) -> Array:
    xp = block.space.wide.xp
    check_sound(block, xp.all(xp.isfinite(values)))
    return values


def by_planes(planes: HostArray) -> Decide:
    return lambda block: margins.scores(block, planes)


def pairs_of(count: int) -> tuple[HostArray, ...]:
    return np.nonzero(np.arange(count)[:, None] < np.arange(count))


@dataclass
class Expansion:
    """The support vectors' coefficients, laid out as in `KernelFit`."""

    counts: HostArray
    coefs: HostArray
    intercepts: HostArray

    def __post_init__(self) -> None:
        if self.coefs.shape != (len(self.counts) - 1, self.counts.sum()) or self.counts.min() < 0:
            raise ValueError("The fitted attributes were altered, and no longer suit one another. Fit afresh.")

    @property
    def starts(self) -> HostArray:
        return np.concatenate([[0], np.cumsum(self.counts)])

    def normals(self, vectors: HostArray) -> HostArray:
        """Return a linear kernel's (pairs, d) normals. A pair's coefficients sum to 0, so the vectors are centred."""
        vectors = centred(vectors, vectors[:1])
        sums = np.stack([self.coefs[:, start:stop] @ vectors[start:stop] for start, stop in pairwise(self.starts)])
        first, second = pairs_of(len(self.counts))
        normals: HostArray = sums[first, second - 1] + sums[second, first]
        return normals

    def by_kernel(self, vectors: Block, name: str, gamma: float, coef0: float, degree: int) -> Decide:
        if name == "linear" or not vectors.n:
            return by_planes(np.column_stack([self.normals(HOST.put(vectors.values, "float64")), self.intercepts]))
        wide, starts, coefs = vectors.space.wide, self.starts, vectors.space.wide.put(self.coefs)
        kernel, squares = frame_kernel(vectors, name, gamma, coef0, degree)
        if may_use_float32(vectors, kernel) and self._float32_error(to_host(squares), vectors.d) < _FLOAT32_TOLERANCE:
            kernel = kernel._replace(real="float32")
        points = kernel.framed(vectors.values)
        return lambda block: self._joined(expand(block, points, kernel, coefs, starts), wide)

    def by_matrix(self, support: HostArray) -> Decide:
        """Each row holds its kernel values with all the training rows."""

        def decide(tile: Block) -> Array:
            wide, rows = tile.space.wide, tile.exact()
            values, coefs = wide.take(rows.T, support), wide.put(self.coefs)
            sums = wide.xp.stack([coefs[:, a:b] @ values[a:b, :] for a, b in pairwise(self.starts.tolist())])
            return self._joined(sums, wide) + 0 * wide.xp.sum(rows, axis=1, keepdims=True)  # so that any NaN shows

        return lambda block: block.space.wide.xp.concat([decide(tile) for _, tile in tiles(block, 8 * block.d)])

    def _float32_error(self, squares: HostArray, width: int) -> float:
        bounds = pairwise(self.starts)
        return 2**0.5 * max(float32_error(self.coefs[:, a:b], squares[a:b], width) for a, b in bounds)

    def _joined(self, sums: Array, wide: Space) -> Array:
        """Add up the two classes' shares of each pair, from (classes, classes - 1, n)."""
        count = len(self.counts)
        first, second = pairs_of(count)
        lines = wide.xp.reshape(sums, (count * (count - 1), sums.shape[2]))
        values = wide.take(lines, first * (count - 1) + second - 1)
        values += wide.take(lines, second * (count - 1) + first)
        values += wide.put(self.intercepts[:, None])
        return values.T


def count_votes(values: Array, count: int, wide: Space, *, breaks_ties: bool) -> Array:
    """Return (n, classes) votes from the pairs' values. To break ties, confidence adds less than a third of a vote."""
    xp, lines = wide.xp, values.T
    votes, confidence, start = wide.full((count, lines.shape[1]), 0.0), wide.full((count, lines.shape[1]), 0.0), 0
    for first in range(count - 1):
        part, start = lines[start : start + count - 1 - first, :], start + count - 1 - first
        # An exact 0 goes to the later class in libsvm's votes, and to the earlier in scikit-learn's scores.
        wins = wide.put(part >= 0 if breaks_ties else part > 0, "float64")
        votes[first, :] += xp.sum(wins, axis=0)
        votes[first + 1 :, :] += 1 - wins
        if breaks_ties:
            confidence[first, :] += xp.sum(part, axis=0)
            confidence[first + 1 :, :] -= part
    return (votes + confidence / (3 * (xp.abs(confidence) + 1)) if breaks_ties else votes).T


def margins_of(normals: HostArray) -> HostArray:
    with np.errstate(divide="ignore"):
        widths: HostArray = 1 / np.linalg.norm(normals, axis=1)
    return widths
