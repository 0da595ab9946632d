"""The origin and scale in which array code and GPU kernels screen distances."""

from anyclust.core.arrays import Array, result_dtype, space_of
from anyclust.core.block import Block


def is_centred_in_float32(block: Block) -> bool:
    return block.scales is None and result_dtype(block.values) == "float32"


def central_point(points: Array) -> Array:
    """Return a median of a few points. A mean would follow one far point, and blur all the others."""
    sample = points[:: -(-points.shape[0] // 9), :]
    return space_of(points).xp.sort(sample, axis=0)[sample.shape[0] // 2, :]


def choose_frame(block: Block, points: Array, exponent: int) -> tuple[Array, Array]:
    """Return an origin, and a power of two that brings the points' largest entry near 2^`exponent`.

    Both are exact in the type that the rows are centred in.
    """
    wide, origin, limit = block.space.wide, central_point(points), 1000.0
    xp = wide.xp
    if is_centred_in_float32(block):
        origin, limit = wide.rounded(origin, "float32"), 120.0
    spread = xp.max(xp.abs(points - origin))
    # One point alone says nothing of how far the rows lie, beyond its own size.
    spread = xp.where(spread > 0, spread, xp.max(xp.abs(points)))
    power = xp.where(spread > 0, exponent - xp.floor(xp.log2(spread)), 0.0)
    return origin, 2.0 ** xp.where(xp.abs(power) < limit, power, xp.sign(power) * limit)
