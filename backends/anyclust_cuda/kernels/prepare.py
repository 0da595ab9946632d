"""The kernel that turns points into a screen."""

import triton
import triton.language as tl

from anyclust_cuda.kernels.engine import INFINITY, LARGEST, centre
from anyclust_cuda.records import Screen, Source


@triton.jit
def prepare(screen: Screen, width: tl.tensor, POINTS: tl.constexpr) -> None:
    source = Source(screen.points, width, 1, width, None)
    slots = tl.program_id(0).to(tl.int64) * POINTS + tl.arange(0, POINTS)
    columns, is_point = tl.arange(0, 16)[None, :], slots < screen.n_points
    squares = tl.zeros((POINTS,), tl.float32)
    for start in range(0, screen.stride, 16):
        cells = centre(source, screen.frame, slots[:, None], start + columns, is_point[:, None], tl.float64)
        squares += tl.sum(cells * cells, 1)
    usable = is_point & (squares < LARGEST)
    for start in range(0, screen.stride, 16):
        cells = centre(source, screen.frame, slots[:, None], start + columns, is_point[:, None], tl.float64)
        cells = tl.where(usable[:, None], -2 * cells, 0.0)
        places = screen.factors + slots[:, None] * screen.stride + start + columns
        tl.store(places, cells.to(screen.factors.dtype.element_ty))
    # A point too far to screen scores below all others and has no upper bound, so rows measure it exactly.
    unusable = tl.where(is_point, -1e37, 1e37)
    tl.store(screen.floors + slots, tl.where(usable, squares * (1 - screen.error) - screen.tiny, unusable))
    tl.store(screen.slack + slots, tl.where(usable, 2 * (squares * screen.error + screen.tiny), INFINITY))
