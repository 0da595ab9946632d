"""Laying points out for the tile engine."""

from dataclasses import dataclass

import numpy as np

from anyclust.core.arrays import Array
from anyclust.core.rounding import UNDERFLOW, screen_error
from anyclust.core.screening import choose_frame
from anyclust_cuda.compiler import Aligned, Fixed
from anyclust_cuda.kernels.prepare import prepare
from anyclust_cuda.launcher import Launcher
from anyclust_cuda.records import Screen
from anyclust_cuda.tiles import SLOT_MULTIPLE, columns_for, tiles_in

_ENTRY_EXPONENT = 6  # leaves float16 room for rows that lie far beyond the points
_SLOTS_PER_PROGRAM = 16


@dataclass
class _Frame:
    """A memo. Any frame gives right labels, and choosing one takes many launches, so it is seldom renewed."""

    values: Array = None  # the scale, then the origin
    uses: int = 0


def screen_of(launcher: Launcher, points: Array) -> Screen:
    """Return a screen that lives as long as `launcher`."""
    count, width = points.shape
    columns = columns_for(width, launcher.architecture)
    slots, stride = tiles_in(count, SLOT_MULTIPLE) * SLOT_MULTIPLE, tiles_in(width, columns) * columns
    if columns > 16:
        # Tensor cores truncate as they add. Below 2^-14, float16 errs by up to 2^-25 whatever the size,
        # which the operand's second term and `tiny` cover between them.
        error = screen_error(product_terms=4 * width, norm_terms=width, operand=2.0**-11 + 2.0**-14)
        dtype, tiny = "float16", width * 2.0**-34
    else:
        error, dtype, tiny = screen_error(product_terms=width, norm_terms=width), "float32", UNDERFLOW
    screen = Screen(
        points=launcher.dense(points),
        n_points=int(count),
        frame=launcher.dense(_frame(launcher, points)),
        factors=Aligned(launcher.scratch(slots * stride, dtype)),
        stride=Aligned(stride),
        floors=Aligned(launcher.scratch(slots, np.float32)),
        slack=Aligned(launcher.scratch(slots, np.float32)),
        error=error.merged,
        tiny=tiny,
    )
    launcher.launch(prepare, (slots // _SLOTS_PER_PROGRAM,), screen, int(width), Fixed(_SLOTS_PER_PROGRAM))
    return screen


def _frame(launcher: Launcher, points: Array) -> Array:
    block, xp = launcher.block, launcher.space.xp
    frame = block.memo.get(_Frame) or block.memo.keep(_Frame())
    frame.uses += 1
    if frame.uses.bit_count() == 1:
        origin, scale = choose_frame(block, points, _ENTRY_EXPONENT)
        frame.values = xp.concat([xp.reshape(scale, (1,)), origin])
    return frame.values
