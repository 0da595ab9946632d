"""The table of tile shapes."""

from typing import NamedTuple

from anyclust.core.block import Block
from anyclust.core.screening import is_centred_in_float32

# Float64 runs at full rate on these. On the others, summing by a matrix product costs more than sorting.
_FAST_FLOAT64 = (80, 90, 100)
_COLUMNS = (16, 32, 64, 128)
SLOT_MULTIPLE = 64
# Programs that share out the rows. It sets the order of summation, so it must not depend on the card.
SHARES = 512


class Tiles(NamedTuple):
    rows: int
    points: int
    columns: int  # held on chip; at 16 the screen is in float32, with no tensor cores
    warps: int


MIXTURE_TILES = Tiles(64, 32, 32, 8)


def tiles_in(count: int, size: int) -> int:
    return -(-count // size)


def columns_for(width: int, architecture: int) -> int:
    """Hold the whole row if it fits; a longer one streams through a narrower tile."""
    # Turing's tensor cores are out of Triton's reach, and plain products need more registers.
    widest, streamed = (128, 64) if architecture >= 80 else (32, 32)
    return next((columns for columns in _COLUMNS if width <= columns <= widest), streamed)


def screening_tiles(block: Block, architecture: int) -> Tiles:
    rows = 128 if architecture >= 80 and is_centred_in_float32(block) and block.d <= 128 else 64
    return Tiles(rows, 64 if architecture >= 80 else 32, columns_for(block.d, architecture), 8)


def measuring_tiles(block: Block, architecture: int) -> Tiles:
    """For kernels that also hold float64 differences."""
    return Tiles(64, 32, columns_for(block.d, architecture), 8 if block.d > 32 or architecture < 80 else 4)


def one_pass_tiles(block: Block, count: int, architecture: int) -> Tiles | None:
    """Return tiles that hold every point and column, if summing in the same pass is the quicker."""
    if architecture not in _FAST_FLOAT64 or count > 64 or block.d > (128 if count <= 16 else 64):
        return None
    columns, points = columns_for(block.d, architecture), 16 if count <= 16 else 64
    return Tiles(64 if points == 16 and columns < 128 else 32, points, columns, 8)
