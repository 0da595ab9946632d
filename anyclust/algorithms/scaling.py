"""Column means and deviations, and affine maps of rows."""

import numpy as np

from anyclust.algorithms.faults import check_sound, check_underflow
from anyclust.algorithms.moments import column_moments
from anyclust.core.arrays import Array, HostArray, to_host
from anyclust.core.block import Block
from anyclust.core.inputs import non_finite_error
from anyclust.core.memory import require_memory
from anyclust.core.moments import Moments
from anyclust.core.statistics import Listing
from anyclust.core.tiling import tiles
from anyclust.primitives.moments import project, rescale
from anyclust.rows import ResidentRows, Rows

# Values are equal to rounding if they differ by a unit in the last place for each row, within these limits.
_CONSTANT_UNITS = 8, 10_000
_EPSILON = float(np.finfo(np.float64).eps)


def measure_columns(rows: Rows, earlier: Moments | None = None) -> Moments:
    """Return the moments of each column's cells that are not NaN, together with `earlier` ones."""
    found = rows.reduce(column_moments)
    found = found if earlier is None else earlier.merge(found)
    largest = np.abs(found.covariances).max()
    if not largest < np.inf:
        raise _explain_infinite(rows, "The variance of a column")
    check_underflow(largest, found.means, "float64")
    return found._replace(covariances=np.maximum(found.covariances, 0))


def divisors(weights: HostArray | float, means: HostArray, variances: HostArray) -> HostArray:
    """Return each column's standard deviation, or 1 if the column is constant."""
    deviations, (least, most) = np.sqrt(variances), _CONSTANT_UNITS
    units = np.minimum(np.maximum(weights, least), most)
    return np.where(deviations <= units * _EPSILON * np.abs(means), 1.0, deviations)


def rescaled(rows: Rows, origin: HostArray, factors: HostArray, shifts: HostArray) -> Array:
    """Return (x - origin) * factors + shifts. NaN passes through."""
    dtype = rows.dtype
    origin, factors, shifts = map(rows.space.put, (origin, factors, shifts))

    def measure(block: Block) -> tuple[Array]:
        require_memory(block.space, block.n * block.d, dtype, what="The result")
        result, is_sound = rescale(block, origin, factors, shifts, dtype)
        if not to_host(is_sound):
            raise _explain_infinite(ResidentRows(block), "The result")
        return (result,)

    return rows.map(measure)[0]


def projected(rows: Rows, origin: HostArray, matrix: HostArray, shifts: HostArray) -> Array:
    """Return (x - origin) @ matrix + shifts."""
    dtype, outputs = rows.dtype, matrix.shape[1]
    if not outputs:  # The rows must still be checked.
        matrix, shifts = np.zeros((rows.d, 1)), np.zeros(1)
    origin, matrix, shifts = map(rows.space.put, (origin, matrix, shifts))

    def measure(block: Block) -> tuple[Array]:
        require_memory(block.space, block.n * outputs, dtype, what="The result")
        result, is_sound = project(block, origin, matrix, shifts, dtype)
        check_sound(block, is_sound)
        return (result if outputs else result[:, :0],)

    return rows.map(measure)[0]


def _explain_infinite(rows: Rows, what: str) -> ValueError:
    overflow = ValueError(
        f"{what} overflows: X or sample_weight hold values that are too large. "
        "Divide them by a constant, or put NaN for huge values that stand for 'missing'."
    )
    return next(iter(rows.reduce(_first_infinite).items), overflow)


def _first_infinite(block: Block) -> Listing[ValueError]:
    for _, tile in tiles(block, 8 * block.d):
        for row, column in np.argwhere(np.isinf(to_host(tile.exact()))):
            return Listing([non_finite_error("X", np.inf, (tile.first + row, column))])
    return Listing([])
