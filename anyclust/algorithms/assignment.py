"""Using centres: labels, nearest centres, distances and inertia of any rows."""

import math

from anyclust import primitives
from anyclust.algorithms.faults import check_sound, explain_non_finite
from anyclust.algorithms.geometry import Euclidean
from anyclust.core.arrays import Array, space_of
from anyclust.core.block import Block
from anyclust.core.memory import require_memory
from anyclust.core.statistics import Total
from anyclust.rows import Rows


def label_rows(rows: Rows, points: Array) -> Array:
    def label(block: Block) -> tuple[Array]:
        labels = primitives.labels(block, points)
        check_sound(block, block.space.wide.xp.min(labels) >= 0)
        return (labels,)

    return rows.map(label)[0]


def nearest_points(rows: Rows, points: Array, count: int, geometry: Euclidean) -> tuple[Array, ...]:
    dtype = rows.dtype

    def rank(block: Block) -> tuple[Array, Array]:
        require_memory(block.space.wide, block.n * count, "int32", "float64", dtype, what="The ranking")
        indices, squares = primitives.nearest(block, points, count)
        wide = block.space.wide
        distances = wide.xp.sqrt(squares) if geometry.reports_roots else squares * geometry.loss_per_square
        return indices, _finite(block, wide.put(distances, dtype))

    return rows.map(rank)


def all_distances(rows: Rows, points: Array, geometry: Euclidean) -> Array:
    dtype = rows.dtype

    def measure(block: Block) -> tuple[Array]:
        require_memory(block.space.wide, block.n * points.shape[0], dtype, what="The matrix of distances")
        distances = primitives.pairwise(block, points, dtype, geometry.reports_roots)
        if not geometry.reports_roots:
            distances *= geometry.loss_per_square
        return (_finite(block, distances),)

    return rows.map(measure)[0]


def inertia_of(rows: Rows, points: Array, geometry: Euclidean) -> float:
    xp = rows.space.xp
    total = rows.reduce(lambda block: Total(xp.sum(block.weighted(primitives.nearest(block, points)[1][:, 0]))))
    (squares,) = rows.space.read(total.amount)
    if not math.isfinite(squares):
        raise explain_non_finite(rows)
    return squares * geometry.loss_per_square


def _finite(block: Block, distances: Array) -> Array:
    check_sound(block, space_of(distances).xp.max(distances) < math.inf)
    return distances
