"""The primitives of `anyclust.core.contract.medoids`."""

from anyclust.core.arrays import Array
from anyclust.core.block import Block
from anyclust.core.contract.medoids import Medoids
from anyclust.primitives.dispatch import backend_for


def swap_changes(block: Block, first: Array, second: Array, count: int) -> Array:
    backend: Medoids = backend_for(block, "medoids", "swap_changes")
    return backend.swap_changes(block, first, second, count)
