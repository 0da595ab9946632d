"""Codebooks: k-means on each run of columns, and rows as the numbers of their nearest centres."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from anyclust import primitives
from anyclust.algorithms import seeding
from anyclust.algorithms.faults import check_sound, check_underflow, explain_non_finite
from anyclust.algorithms.kmeans.fit import centres_for
from anyclust.algorithms.kmeans.lloyd import Clustering, Lloyd, Stopping
from anyclust.algorithms.sampling import Chosen, draw_by_distance, weight_and_count
from anyclust.core.arrays import Array, to_host
from anyclust.core.block import Block, Memo
from anyclust.core.checks import Seed, check_enough_rows, check_flag, check_integer, check_non_negative, check_seed
from anyclust.core.memory import require_memory
from anyclust.core.statistics import Total
from anyclust.core.tiling import tiles
from anyclust.rows import Rows

_OVERSHOOT = 1.9  # Any step of less than twice the way to the mean lowers the distortion.
_MOST_SEEDED_SINGLY = 64
_SEEDING_ROUNDS = 3


@dataclass
class QuantizerOptions:
    n_clusters: int = 256
    n_subspaces: int = 1
    max_iter: int = 100
    tol: float = 1e-3
    refine: bool = False
    random_state: Seed = None

    def __post_init__(self) -> None:
        for name in ("n_clusters", "n_subspaces", "max_iter"):
            setattr(self, name, check_integer(name, getattr(self, name), least=1))
        self.tol, self.refine = check_non_negative("tol", self.tol), check_flag("refine", self.refine)


@dataclass(frozen=True)
class Codebook:
    """Columns `edges[j]` to `edges[j + 1]` of `points` are the centres of subspace j."""

    points: Array
    edges: list[int]

    @property
    def code_dtype(self) -> str:
        return np.min_scalar_type(self.points.shape[0] - 1).name

    def encode(self, block: Block) -> Array:
        wide = block.space.wide
        codes = wide.full((block.n, len(self.edges) - 1), 0, self.code_dtype)
        is_sound = wide.full((), True, "bool")
        for position, (part, points) in enumerate(self._parts(block)):
            labels = primitives.labels(part, points)
            codes[:, position], is_sound = wide.put(labels, self.code_dtype), is_sound & (wide.xp.min(labels) >= 0)
        check_sound(block, is_sound)
        return codes

    def decode(self, block: Block, dtype: str) -> Array:
        wide, (count, width) = block.space.wide, self.points.shape
        if not block.space.xp.isdtype(block.values.dtype, "integral"):
            raise TypeError(f"Codes must be integers, not {block.values.dtype}. Pass what `encode` returned.")
        require_memory(wide, block.n * width, dtype, what="The decoded array")
        result, points = wide.full((block.n, width), 0.0, dtype), wide.put(self.points, dtype)
        for rows, tile in tiles(block, 8 * width):
            codes = wide.put(tile.values, "int64")
            if to_host(wide.xp.any((codes < 0) | (codes >= count))):
                row = tile.first + np.argwhere(to_host((codes < 0) | (codes >= count)))[0, 0]
                raise ValueError(f"Codes must be between 0 and {count - 1}, but row {row} has another.")
            for position, (start, stop) in enumerate(pairwise(self.edges)):
                result[rows, start:stop] = wide.xp.take(points[:, start:stop], codes[:, position], axis=0)
        return result

    def squared_error(self, block: Block) -> Total:
        xp = block.space.wide.xp
        errors = (primitives.nearest(part, points)[1][:, 0] for part, points in self._parts(block))
        return Total(sum(xp.sum(block.weighted(squares)) for squares in errors))

    def _parts(self, block: Block) -> Iterator[tuple[Block, Array]]:
        for start, stop in pairwise(self.edges):
            yield _subspace(block, start, stop), self.points[:, start:stop]


def distortion_of(rows: Rows, codebook: Codebook) -> float:
    (squares,) = rows.space.read(rows.reduce(codebook.squared_error).amount)
    if not math.isfinite(squares):
        raise explain_non_finite(rows)
    return squares / weight_and_count(rows)[0]


def fit_codebook(rows: Rows, options: QuantizerOptions) -> tuple[Codebook, float, int]:
    """Return the codebook, its distortion and the most iterations that a subspace took."""
    check_enough_rows(rows.n, "n_clusters", options.n_clusters)
    if options.n_subspaces > rows.d:
        raise ValueError(f"n_subspaces={options.n_subspaces} is more than n_features={rows.d}. Ask for fewer.")
    edges = [position * rows.d // options.n_subspaces for position in range(options.n_subspaces + 1)]
    rng = check_seed(options.random_state)
    # One pass over whole rows finds a bad cell at once, and by its column in them.
    distortion_of(rows, Codebook(rows.space.full((1, rows.d), 0.0), [0, rows.d]))
    views = (rows.view(partial(_subspace, start=start, stop=stop, packs=True)) for start, stop in pairwise(edges))
    fits = [_fit_subspace(view, options, rng) for view in views]
    points, squares = rows.space.xp.concat([fit.centres for fit in fits], axis=1), sum(fit.squares for fit in fits)
    check_underflow(squares, points, rows.dtype)
    return Codebook(points, edges), squares / weight_and_count(rows)[0], max(len(fit.history) for fit in fits)


def _subspace(block: Block, start: int, stop: int, packs: bool = False) -> Block:
    values = block.values[:, start:stop]
    if packs and 4 * (stop - start) <= block.d:  # A thin slice fills the cache with columns that it never reads.
        values = block.space.xp.asarray(values, copy=True)
    return replace(block, values=values, memo=Memo(block.memo.budget))


class _Overshooting(Lloyd):
    """Many close centres creep the same way for many iterations, so longer steps get there in about half as many."""

    def means(self, state: Clustering) -> Array:
        return state.centres + _OVERSHOOT * (super().means(state) - state.centres)


def _fit_subspace(rows: Rows, options: QuantizerOptions, rng: np.random.Generator) -> Clustering:
    lloyd, count, space = Lloyd(rows), options.n_clusters, rows.space
    state = lloyd.start(centres_for(rows, count, rng, refine=True) if options.refine else _seeds(rows, count, rng))
    if not options.refine:
        state = _Overshooting(rows).run(state, Stopping(math.inf, 2 * options.tol), options.max_iter // 2)
    final = lloyd.run(state, Stopping(math.inf, options.tol), options.max_iter - len(state.history))
    stored = space.rounded(final.centres, rows.dtype)
    return lloyd.evaluate(stored)._replace(history=state.history + final.history)


def _seeds(rows: Rows, count: int, rng: np.random.Generator) -> Array:
    """Draw by squared distance, as k-means++ does, but many at a time: that would take longer than all the rest."""
    if count <= _MOST_SEEDED_SINGLY:
        return seeding.plus_plus(rows, count, rng)
    batch = count // _SEEDING_ROUNDS + count // 32  # with spares, since some draws will be equal
    chosen = Chosen(_distinct(rows, seeding.random_rows(rows, batch, rng)))
    while chosen.count < count and (drawn := draw_by_distance(rows, chosen, batch, rng)).size:
        chosen = chosen.extended(rows, _distinct(rows, rows.take(drawn[: count - chosen.count]).exact()))
    return seeding.padded(rows, chosen.points, count)


def _distinct(rows: Rows, points: Array) -> Array:
    firsts = to_host(primitives.labels(Block(points), points))
    return rows.space.take(points, np.flatnonzero(firsts == np.arange(len(firsts))))
