"""The kernel that turns points into a screen."""

import triton
import triton.language as tl

from anyclust_cuda.kernels.engine import INFINITY, LARGEST, centre


@triton.jit
def prepare(
    points: tl.tensor,
    count: tl.tensor,
    frame: tl.tensor,
    factors: tl.tensor,
    stride: tl.tensor,
    floors: tl.tensor,
    slack: tl.tensor,
    error: tl.tensor,
    tiny: tl.tensor,
    width: tl.tensor,
    POINTS: tl.constexpr,
) -> None:
    source = (points, width, 1, width, None)
    slots = tl.program_id(0).to(tl.int64) * POINTS + tl.arange(0, POINTS)
    columns, is_point = tl.arange(0, 16)[None, :], slots < count
    squares = tl.zeros((POINTS,), tl.float32)
    for start in range(0, stride, 16):
        cells = centre(source, frame, slots[:, None], start + columns, is_point[:, None], tl.float64)
        squares += tl.sum(cells * cells, 1)
    usable = is_point & (squares < LARGEST)
    for start in range(0, stride, 16):
        cells = centre(source, frame, slots[:, None], start + columns, is_point[:, None], tl.float64)
        cells = tl.where(usable[:, None], -2 * cells, 0.0)
        tl.store(factors + slots[:, None] * stride + start + columns, cells.to(factors.dtype.element_ty))
    # A point too far to screen scores below all others and has no upper bound, so rows measure it exactly.
    tl.store(floors + slots, tl.where(usable, squares * (1 - error) - tiny, tl.where(is_point, -1e37, 1e37)))
    tl.store(slack + slots, tl.where(usable, 2 * (squares * error + tiny), INFINITY))
