"""The primitives of `anyclust.core.contract.margins`."""

from anyclust.core.arrays import Array, HostArray
from anyclust.core.block import Block
from anyclust.core.contract.margins import Margins
from anyclust.core.planes import Hinges, HingeSums
from anyclust.primitives.dispatch import backend_for


def _backend(block: Block, primitive: str) -> Margins:
    backend: Margins = backend_for(block, "margins", primitive, is_portable=not block.is_dense)
    return backend


def scores(block: Block, planes: HostArray) -> Array:
    return _backend(block, "scores").scores(block, planes)


def hinge_sums(block: Block, model: Hinges, is_full: bool) -> HingeSums:
    return _backend(block, "hinge_sums").hinge_sums(block, model, is_full)


def hinge_products(block: Block, model: Hinges, directions: HostArray) -> Array:
    return _backend(block, "hinge_products").hinge_products(block, model, directions)


def hinge_slopes(block: Block, model: Hinges, directions: HostArray, lengths: HostArray) -> Array:
    return _backend(block, "hinge_slopes").hinge_slopes(block, model, directions, lengths)
