"""The primitives, each sent to the backend that serves its block. Here, those of rows against centres."""

from anyclust.core.arrays import Array
from anyclust.core.block import Block
from anyclust.core.contract.centres import Centres
from anyclust.core.statistics import ClusterSums
from anyclust.primitives.dispatch import backend_for


def _backend(block: Block, primitive: str) -> Centres:
    backend: Centres = backend_for(block, block.family, primitive)
    return backend


def labels(block: Block, points: Array) -> Array:
    return _backend(block, "labels").labels(block, points)


def nearest(block: Block, points: Array, count: int = 1) -> tuple[Array, Array]:
    if count > 1:
        return _backend(block, "rank").rank(block, points, count)
    return _backend(block, "nearest").nearest(block, points)


def lloyd(block: Block, points: Array) -> ClusterSums:
    return _backend(block, "lloyd").lloyd(block, points)


def shorten(block: Block, points: Array, reach: Array) -> Array:
    return _backend(block, "shorten").shorten(block, points, reach)


def gains(block: Block, points: Array, reach: Array) -> Array:
    return _backend(block, "gains").gains(block, points, reach)


def pairwise(block: Block, points: Array, dtype: str = "float64", root: bool = False) -> Array:
    return _backend(block, "pairwise").pairwise(block, points, dtype, root)
