"""How small each column's values get, which sets the resolution of a mean at 0."""

import numpy as np

from anyclust.algorithms.faults import explain_non_finite
from anyclust.algorithms.mixture.options import MixtureOptions
from anyclust.algorithms.sampling import spaced_by_weight
from anyclust.algorithms.seeding import points_at
from anyclust.core.arrays import HostArray, to_host
from anyclust.core.block import Block
from anyclust.core.statistics import Listing
from anyclust.core.tiling import tiles
from anyclust.rows import Rows

_SAMPLE_ROWS = 256
_LEAST_SIZE = {"float32": 1e-15, "float64": 1e-135}


def smallest_sizes(rows: Rows, options: MixtureOptions) -> HostArray:
    """Return each column's least size above 0 among a few rows. Unlike a mean, no far group inflates it.

    A column that is 0 or tiny in all of those gets its greatest size in any row, or 1 if it is all 0.
    """
    sample = np.abs(to_host(points_at(rows, spaced_by_weight(rows, _SAMPLE_ROWS))))
    sizes: HostArray = np.where(sample > 0, sample, np.inf).min(axis=0)
    faint = np.flatnonzero(sample.max(axis=0) < _LEAST_SIZE[rows.dtype])
    if faint.size:
        greatest = np.max(rows.reduce(lambda block: _greatest(block, faint)).items, axis=0)
        if not np.isfinite(greatest).all():
            raise explain_non_finite(rows)
        tiny = faint[(greatest > 0) & (greatest < _LEAST_SIZE[rows.dtype])]
        if tiny.size >= (rows.d if options.covariance_type == "spherical" else 1) and not options.absolute_floor:
            raise ValueError(
                f"The variance of column {tiny[0]} of X underflows {rows.dtype}. Multiply it by a constant."
            )
        sizes[faint] = np.where(greatest > 0, greatest, 1.0)
    return sizes


def _greatest(block: Block, columns: HostArray) -> Listing[HostArray]:
    space, xp = block.space, block.space.wide.xp
    chosen, greatest = space.put(columns), space.wide.full(len(columns), 0.0)
    for _, tile in tiles(block, 8 * block.d):
        sizes = xp.abs(space.wide.put(space.xp.take(tile.values, chosen, axis=1), "float64"))
        if tile.weights is not None:
            sizes *= xp.sign(tile.weights)[:, None]
        greatest = xp.maximum(greatest, xp.max(sizes, axis=0))
    return Listing([to_host(greatest)])
