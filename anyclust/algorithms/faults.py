"""Finding out why a pass gave a result that is not finite. Clean data never pays for the search."""

import numpy as np

from anyclust.core.arrays import to_host
from anyclust.core.block import Block
from anyclust.core.inputs import non_finite_error
from anyclust.core.statistics import Listing
from anyclust.core.tiling import tiles
from anyclust.rows import Rows


def explain_non_finite(rows: Rows) -> ValueError:
    overflow = ValueError(
        "Squared distances overflow: X, the centres or sample_weight hold values that are too large. "
        "Divide them by a constant, or drop the rows whose huge values stand for 'missing'."
    )
    return next(iter(rows.reduce(_first_non_finite).items), overflow)


def _first_non_finite(block: Block) -> Listing[ValueError]:
    xp = block.space.wide.xp
    for _, tile in tiles(block, 8 * block.d):
        values = block.space.wide.put(tile.values, "float64")
        if not to_host(xp.all(xp.isfinite(values))):
            row, column = np.argwhere(~np.isfinite(to_host(values)))[0]
            return Listing([non_finite_error("X", to_host(values)[row, column], (tile.first + row, column))])
    return Listing([])
