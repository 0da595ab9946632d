"""The primitives of `anyclust.core.contract.moments`."""

from anyclust.core.arrays import Array
from anyclust.core.block import Block
from anyclust.core.contract.moments import Moments
from anyclust.core.sparse import SparseBlock
from anyclust.primitives.dispatch import backend_for


def _backend(block: Block, primitive: str) -> Moments:
    family = "sparse_moments" if isinstance(block, SparseBlock) else "moments"
    backend: Moments = backend_for(block, family, primitive)
    return backend


def column_sums(block: Block, about: Array) -> Array:
    return _backend(block, "column_sums").column_sums(block, about)


def product_sums(block: Block, about: Array, real: str) -> Array:
    return _backend(block, "product_sums").product_sums(block, about, real)


def triangle(block: Block, about: Array) -> Array:
    return _backend(block, "triangle").triangle(block, about)


def scatter_times(block: Block, about: Array, basis: Array, real: str) -> Array:
    return _backend(block, "scatter_times").scatter_times(block, about, basis, real)


def rescale(block: Block, origin: Array, factors: Array, shifts: Array, dtype: str) -> tuple[Array, Array]:
    return _backend(block, "rescale").rescale(block, origin, factors, shifts, dtype)


def project(block: Block, origin: Array, matrix: Array, shifts: Array, dtype: str) -> tuple[Array, Array]:
    return _backend(block, "project").project(block, origin, matrix, shifts, dtype)
