"""Describing a block's rows to the kernels, whatever their type and layout."""

from functools import cache

import numpy as np

from anyclust.core.arrays import result_dtype
from anyclust.core.block import Block
from anyclust_cpu.buffers import contiguous
from anyclust_cpu.jobs.screen import Screen
from anyclust_cpu.jobs.source import RUN_ROWS, Source
from anyclust_cpu.loader import load_kernel
from anyclust_cpu.processor import PANEL

_MOST_TRANSPOSED_COLUMNS = 32  # wider rows repay a call to their converter


class _Sources(dict[bool, Source]):
    """A block's memo, since small fits describe their rows many times."""


def describe(block: Block, *, by_panel: bool = False) -> Source:
    """`by_panel` is for the narrow kernels, which read rows one to a lane."""
    sources = block.memo.get(_Sources) or block.memo.keep(_Sources())
    if by_panel not in sources:
        sources[by_panel] = _described(block, by_panel)
    return sources[by_panel]


def centring(block: Block, screen: Screen) -> Source:
    """Return a source that reads panels of float32 in the screen's frame."""
    source = _described(block, by_panel=True, is_centred=True)
    source.origin, source.scale = screen.origin, screen.scale
    return source


def row_buffer_bytes(width: int) -> int:
    """Return the scratch space in which a kernel reads one row. A converter writes up to a vector beyond its end."""
    return 8 * (width + 8)


def run_buffer_bytes(source: Source) -> int:
    """Return the scratch space in which a kernel reads consecutive rows."""
    return row_buffer_bytes(source.width * (RUN_ROWS if source.is_by_column else 1) + PANEL)


def _described(block: Block, by_panel: bool, is_centred: bool = False) -> Source:
    values, is_scaled = block.values, block.scales is not None
    real = "float64" if is_scaled else result_dtype(values)
    column_step = values.strides[1] if block.d > 1 else values.itemsize
    is_real = not is_scaled and values.dtype == real and values.flags.aligned
    is_ready = is_real and column_step == values.itemsize
    kernel = "convert.gather_panel" if by_panel else "convert.convert_row"
    return Source(
        values=values,
        count=block.n,
        width=block.d,
        row_step=values.strides[0],
        column_step=column_step,
        item_size=values.itemsize,
        scales=contiguous(block.scales),
        converter=0 if is_ready and not by_panel else _converter(kernel, values.dtype, real, is_scaled, is_centred),
        is_by_column=is_real and values.strides[0] == values.itemsize and 1 < block.d <= _MOST_TRANSPOSED_COLUMNS,
        real=real,
    )


@cache
def _converter(kernel: str, dtype: np.dtype[np.generic], real: str, scaled: bool, is_centred: bool) -> int:
    stored = {"bool": "uint8", "float16": "uint16"}.get(dtype.name, dtype.name)
    half, swapped = dtype.name == "float16", not dtype.isnative
    return load_kernel(
        kernel, real=real, stored=stored, half=half, swapped=swapped, scaled=scaled, is_centred=is_centred
    ).task_address
