"""The primitives of `anyclust.core.contract`, each sent to the backend that serves its block."""

from anyclust.core.arrays import Array
from anyclust.core.block import Block
from anyclust.core.gaussians import Gaussians, GaussianSums, RowDensities
from anyclust.core.statistics import ClusterSums
from anyclust.primitives.dispatch import backend_for


def labels(block: Block, points: Array) -> Array:
    return backend_for(block, "labels").labels(block, points)


def nearest(block: Block, points: Array, count: int = 1) -> tuple[Array, Array]:
    if count > 1:
        return backend_for(block, "rank").rank(block, points, count)
    return backend_for(block, "nearest").nearest(block, points)


def lloyd(block: Block, points: Array) -> ClusterSums:
    return backend_for(block, "lloyd").lloyd(block, points)


def shorten(block: Block, points: Array, reach: Array) -> Array:
    return backend_for(block, "shorten").shorten(block, points, reach)


def gains(block: Block, points: Array, reach: Array) -> Array:
    return backend_for(block, "gains").gains(block, points, reach)


def pairwise(block: Block, points: Array, dtype: str = "float64", root: bool = False) -> Array:
    return backend_for(block, "pairwise").pairwise(block, points, dtype, root)


def gaussian(block: Block, model: Gaussians, products: int, is_hard: bool) -> GaussianSums:
    return backend_for(block, "gaussian").gaussian(block, model, products, is_hard)


def log_densities(block: Block, model: Gaussians, dtype: str | None) -> RowDensities:
    return backend_for(block, "log_densities").log_densities(block, model, dtype)
