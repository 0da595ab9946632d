"""The record of a block's dense rows."""

from anyclust_cpu.records import Bytes, Constant, Float64s, Reals, Record

RUN_ROWS = 32  # that are turned from columns into rows at once
SUM_LANES = 4  # columns of a row that are added to a point's sums at once


class Source(Record):
    """Rows of any type and layout, read as rows of the type `real`."""

    values: Bytes
    count: int
    width: int
    row_step: int  # bytes
    column_step: int  # bytes
    item_size: int
    scales: Float64s
    fixed_width: Constant  # `width`, if it is so small that loops over it should be unrolled; else 0
    converter: int  # the kernel that copies out a row or a panel; 0 if rows are read where they lie
    is_by_column: int  # the rows are narrow, of reals already, and each column is contiguous
    origin: Reals  # with `scale`, the frame of a screen
    scale: float
    real: Constant
    # The rest are for the converter.
    is_centred: Constant  # it writes float32 in that frame
    scaled: Constant  # there are `scales`
    stored: Constant  # the type of an item, or of its bits
    half: Constant  # those bits are a float16
    swapped: Constant  # its bytes are not in the processor's order
