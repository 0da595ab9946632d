"""The metrics of k-means. Cosine is Euclidean on rows and centres of unit length."""

import math
from dataclasses import replace

import numpy as np

from anyclust import primitives
from anyclust.algorithms.faults import explain_non_finite
from anyclust.core.arrays import Array, space_of, squared_lengths, to_host
from anyclust.core.block import Block
from anyclust.core.checks import check_choice
from anyclust.rows import ResidentRows, Rows


class Euclidean:
    loss_per_square = 1.0  # turns a squared distance into inertia
    reports_roots = True
    least_step = 0.0  # the squared step that a centre at rest can take by rounding

    def rows(self, rows: Rows) -> Rows:
        return rows

    def points(self, points: Array, name: str) -> Array:
        """Return the caller's centres as points that can be compared with the rows."""
        return points

    def centres(self, means: Array, previous: Array) -> Array:
        """Return the best centres for clusters with these means."""
        return means


class Cosine(Euclidean):
    loss_per_square = 0.5  # between unit vectors, 1 - cos is half the squared distance
    reports_roots = False
    least_step = 1e-30

    def rows(self, rows: Rows) -> Rows:
        return rows.view(lambda block: at_unit_length(block, "X"))

    def points(self, points: Array, name: str) -> Array:
        return at_unit_length(Block(points), name).exact()

    def centres(self, means: Array, previous: Array) -> Array:
        xp = space_of(means).xp
        lengths = xp.sqrt(squared_lengths(means))[:, None]
        # Rows that cancel out are served equally well by any direction.
        return xp.where(lengths > 1e-12, means / lengths, previous)


_GEOMETRIES = {"euclidean": Euclidean(), "cosine": Cosine()}


def geometry_of(metric: object) -> Euclidean:
    return _GEOMETRIES[check_choice("metric", metric, _GEOMETRIES)]


def at_unit_length(block: Block, name: str) -> Block:
    wide = block.space.wide
    squares = primitives.shorten(block, wide.full((1, block.d), 0.0), wide.full(block.n, math.inf))
    least, most = wide.read(wide.xp.min(squares), wide.xp.max(squares))
    if most == math.inf:
        raise explain_non_finite(ResidentRows(block))
    if least < np.finfo(np.float64).tiny:
        row = block.first + int(to_host(wide.xp.argmin(squares)))
        raise ValueError(
            f"{name} has no length at row {row}, so its cosine is undefined. Drop rows of zeros; scale up tiny ones."
        )
    return replace(block, scales=squares**-0.5)
