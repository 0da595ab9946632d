"""The records of the tile engine."""

from anyclust_cpu.records import Constant, Float32s, Float64s, Int32s, Reals, Record

MOST_CHUNK_ROWS = 1024
MOST_SPAN = 256  # points in one scan, so that a point's number fits in the low byte of its score
QUANTISED_LENGTH = 32000.0  # rows and points are scaled to this length, so no int32 sum overflows


class Screen(Record):
    """Points in the form that the tile engine reads. A slot is a place in a panel."""

    count: int
    width: int
    slots: int
    span: int  # slots whose panels fit in the cache together
    stride: int  # width, padded to whole vectors
    words: int  # 32-bit steps along one row of a tile
    tile_stride: int
    scale: float
    own_error: float
    cross_error: float
    margin: int  # the most that quantising can take from an integer product
    points: Float64s  # (count, width)
    order: Int32s  # (slots,) the point in each slot
    origin: Reals  # (stride,)
    exact_origin: Float64s  # (stride,) the same values
    centred: Float32s  # (count, stride) by slot, from the origin, scaled
    panels: Float32s  # (slots / PANEL, words, PANEL)
    floors: Float32s  # (slots,) the point's part of a lower bound on the distance
    units: Float32s  # (slots,) what one step of the integer product is worth
    lengths: Float32s  # (slots,)
    lanes: Constant
    quantised: Constant


class Preparation(Record):
    screen: Screen
    slots_per_task: int
    previous: Float64s  # (count, width), or null
    drifts: Float32s  # (slots,) at least how far each point is from its previous place
