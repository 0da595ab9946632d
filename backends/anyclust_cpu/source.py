"""Describing a block's rows to the kernels, whatever their type and layout."""

import numpy as np

from anyclust.core.arrays import Array, result_dtype
from anyclust.core.block import Block
from anyclust_cpu.jobs import Source
from anyclust_cpu.loader import load_kernel
from anyclust_cpu.records import address_of


def describe(block: Block) -> Source:
    values = block.values
    real = result_dtype(values) if block.scales is None else "float64"
    column_step = values.strides[1] if block.d > 1 else values.itemsize
    is_ready = block.scales is None and values.dtype == real and column_step == values.itemsize
    return Source(
        start=address_of(values),
        count=block.n,
        width=block.d,
        row_step=values.strides[0],
        column_step=column_step,
        item_size=values.itemsize,
        scales=contiguous(block.scales),
        converter=0 if is_ready and values.flags.aligned else _converter(values.dtype, real),
        real=real,
        values=values,
    )


def _converter(dtype: np.dtype[np.generic], real: str) -> int:
    stored = {"bool": "uint8", "float16": "uint16"}.get(dtype.name, dtype.name)
    half, swapped = dtype.name == "float16", not dtype.isnative
    return load_kernel("rows.convert_row", real=real, stored=stored, half=half, swapped=swapped).task_address


def contiguous(array: Array) -> Array:
    """Return an array, or None, as a record can hold it."""
    if array is None or (array.flags.c_contiguous and array.flags.aligned):
        return array
    return array.copy()
