"""The primitives of `anyclust.core.contract.mixture`."""

from anyclust.core.block import Block
from anyclust.core.contract.mixture import Mixture
from anyclust.core.gaussians import Gaussians, GaussianSums, RowDensities
from anyclust.primitives.dispatch import backend_for


def _backend(block: Block, primitive: str) -> Mixture:
    backend: Mixture = backend_for(block, "mixture", primitive)
    return backend


def gaussian(block: Block, model: Gaussians, products: int, is_hard: bool) -> GaussianSums:
    return _backend(block, "gaussian").gaussian(block, model, products, is_hard)


def log_densities(block: Block, model: Gaussians, dtype: str | None) -> RowDensities:
    return _backend(block, "log_densities").log_densities(block, model, dtype)
