"""The CUDA backend: primitives of `anyclust.core.contract` as Triton kernels, launched through CuPy."""

from collections.abc import Hashable

from anyclust.core.arrays import Array
from anyclust.core.block import Block
from anyclust.core.gaussians import FULL, Gaussians
from anyclust_cuda.compiler import kind_of
from anyclust_cuda.launcher import Launcher
from anyclust_cuda.mixture import gaussian, log_densities
from anyclust_cuda.passes import gains, labels, lloyd, nearest, shorten
from anyclust_cuda.tiles import measuring_tiles, one_pass_tiles, screening_tiles

__all__ = ["gains", "gaussian", "labels", "lloyd", "log_densities", "nearest", "shorten", "variant_of"]


def variant_of(block: Block, model: Array | Gaussians, *rest: object) -> Hashable:
    """Return a value that two calls of a primitive share only if they run the same kernels; None if there are none."""
    launcher = Launcher(block)
    if isinstance(model, Gaussians):
        if model.factors.ndim == 3 or rest[0] == FULL:
            return None
        shape: Hashable = model.real, rest[0]
    else:
        tiles, architecture = measuring_tiles(block, launcher.architecture), launcher.architecture
        one_pass = one_pass_tiles(block, model.shape[0], architecture)
        shape = tiles, screening_tiles(block, architecture), block.d > tiles.columns, one_pass
    return block.space, kind_of(launcher.source), block.weights is None, shape
