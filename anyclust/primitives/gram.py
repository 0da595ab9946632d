"""The primitives of `anyclust.core.contract.gram`."""

from anyclust.core.arrays import Array, HostArray
from anyclust.core.block import Block
from anyclust.core.contract.gram import Gram
from anyclust.core.similarity import Framed, Similarity
from anyclust.primitives.dispatch import backend_for


def _backend(block: Block, primitive: str) -> Gram:
    backend: Gram = backend_for(block, "gram", primitive)
    return backend


def gram(block: Block, points: Framed, kernel: Similarity) -> Array:
    return _backend(block, "gram").gram(block, points, kernel)


def expand(block: Block, points: Framed, kernel: Similarity, factors: Array, starts: HostArray) -> Array:
    return _backend(block, "expand").expand(block, points, kernel, factors, starts)


def combine(block: Block, chosen: HostArray, factors: Array) -> Array:
    return _backend(block, "combine").combine(block, chosen, factors)
