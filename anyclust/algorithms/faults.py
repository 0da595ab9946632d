"""Finding out why a pass gave a result that is not finite, or that vanishes. Clean data never pays for the search."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from anyclust.core.arrays import Array, to_host
from anyclust.core.block import Block
from anyclust.core.inputs import NonFiniteError, check_magnitude, non_finite_error
from anyclust.core.statistics import Listing
from anyclust.core.tiling import tiles
from anyclust.rows import ResidentRows, Rows

_LEAST_SQUARES = 1e-290


def explain_non_finite(rows: Rows) -> ValueError:
    return bad_cell(rows, "X") or ValueError(
        "Squared distances overflow: X, the centres or sample_weight hold values that are too large. "
        "Divide them by a constant, or drop the rows whose huge values stand for 'missing'."
    )


def check_sound(block: Block, is_sound: Array) -> None:
    """Raise what explains a block's result, unless the 0-d `is_sound` says that it is finite."""
    if not to_host(is_sound):
        raise explain_non_finite(ResidentRows(block))


def check_underflow(squares: float, points: Array, dtype: str) -> None:
    """A sum of squares that vanishes makes any model seem perfect. Refuse it if the points' size is the cause."""
    if squares < _LEAST_SQUARES:
        check_magnitude(points, "X", dtype)


def bad_cell(rows: Rows, name: str) -> NonFiniteError | None:
    return next(iter(rows.reduce(partial(_first_non_finite, name)).items), None)


@contextmanager
def placed_in(rows: Rows) -> Iterator[None]:
    """Work on samples of `rows` inside this. A bad value that it meets is then named by its row in the whole."""
    try:
        yield
    except NonFiniteError:
        raise explain_non_finite(rows) from None


def _first_non_finite(name: str, block: Block) -> Listing[NonFiniteError]:
    for _, tile in tiles(block, 8 * (block.nbytes // block.n + 1)):
        if (found := tile.first_non_finite()) is not None:
            value, row, column = found
            return Listing([non_finite_error(name, value, (tile.first + row, column))])
    return Listing([])
