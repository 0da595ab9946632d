"""The CUDA backend: primitives of `anyclust.core.contract` as Triton kernels, launched through CuPy."""

from collections.abc import Hashable

from anyclust.core.block import Block
from anyclust_cuda.compiler import kind_of
from anyclust_cuda.launcher import Launcher
from anyclust_cuda.passes import gains, labels, lloyd, nearest, shorten
from anyclust_cuda.tiles import measuring_tiles, one_pass_tiles, screening_tiles

__all__ = ["gains", "labels", "lloyd", "nearest", "shorten", "variant_of"]


def variant_of(block: Block, count: int) -> Hashable:
    """Return a value that is equal for two calls of a primitive only if they run the same compiled kernels."""
    launcher = Launcher(block)
    tiles = measuring_tiles(block, launcher.architecture)
    shape = (
        tiles,
        screening_tiles(block, launcher.architecture),
        block.d > tiles.columns,
        one_pass_tiles(block, count, launcher.architecture),
    )
    return block.space, kind_of(launcher.source), block.weights is None, shape
