"""Going over a few rows of a block again, once the host knows which."""

from collections.abc import Iterator

import array_api_extra as xpx
import numpy as np

from anyclust.core.arrays import Array, HostArray, Space
from anyclust.core.block import Block
from anyclust.core.tiling import tile_rows


def chosen_tiles(block: Block, indices: HostArray, row_bytes: int) -> Iterator[tuple[HostArray, Block]]:
    step = tile_rows(block, row_bytes)
    for start in range(0, len(indices), step):
        chosen = indices[start : start + step]
        yield chosen, block.take(chosen)


def replace_rows(space: Space, array: Array, indices: HostArray, rows: Array) -> Array:
    """Overwrite the rows at ascending `indices`. The standard assigns through masks, not indices."""
    mask = np.zeros(array.shape[0], bool)
    mask[indices] = True
    return xpx.at(array, space.put(mask)).set(rows, xp=space.xp)
