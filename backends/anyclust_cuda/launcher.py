"""One block's view of its device: its rows as kernel arguments, and launches over them."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import triton.language as tl

from anyclust.core.arrays import Array
from anyclust.core.block import Block
from anyclust.core.screening import is_centred_in_float32
from anyclust_cuda import device
from anyclust_cuda.compiler import Aligned, Fixed, Pointer, Variant, kind_of
from anyclust_cuda.records import Source
from anyclust_cuda.tiles import Tiles


def hinted(value: Any) -> Any:
    return value if (value.address if isinstance(value, Pointer) else value) % 16 else Aligned(value)


class Launcher:
    def __init__(self, block: Block) -> None:
        self.block, self.space, self._device = block, block.space, device.device_of(block.space)
        self.architecture, self.n = self._device.architecture, np.int64(block.n)
        self._held: list[Array] = []
        start = self._device.pointer(block.values)
        row_step, column_step = (np.int64(step // start.dtype.itemsize) for step in self._device.strides(block.values))
        step = Fixed(1) if column_step == 1 or block.d == 1 else column_step
        self.source = Source(hinted(start), hinted(row_step), step, hinted(block.d), self.dense(block.scales))

    @property
    def variant(self) -> Hashable:
        """What the block itself decides about the kernels that it needs."""
        return self.space, kind_of(self.source), self.block.weights is None

    def empty(self, shape: int | tuple[int, ...], dtype: str) -> Array:
        return self.space.xp.empty(shape, dtype=getattr(self.space.xp, dtype), device=self.space.device)

    def scratch(self, count: int, dtype: Any) -> Pointer:
        """Point to memory that lives as long as this launcher. CuPy reuses it only in stream order."""
        self._held.append(self.empty(count * np.dtype(dtype).itemsize, "uint8"))
        return Pointer(self.pointer(self._held[-1]).address, np.dtype(dtype))

    def contiguous(self, array: Array) -> Array:
        """Return `array` with its cells in order and side by side, copying it if they are not."""
        size, steps = self._device.pointer(array).dtype.itemsize, self._device.strides(array)
        if steps == ((size,) if array.ndim == 1 else (size * array.shape[1], size)):
            return array
        copy = self.space.xp.empty(array.shape, dtype=array.dtype, device=self.space.device)
        copy[...] = array
        return copy

    def dense(self, array: Array | None) -> Pointer | Fixed:
        """Point to an array that a kernel only reads."""
        if array is None:
            return Fixed(None)
        self._held.append(self.contiguous(array))
        return self._device.pointer(self._held[-1])

    def pointer(self, array: Array) -> Pointer:
        """Point to an array that is known to be contiguous."""
        return self._device.pointer(array)

    def launch(self, kernel: Any, grid: tuple[int, ...], *arguments: Any, warps: int = 4) -> None:
        self._device.launch(Variant(kernel, kind_of(arguments), warps), grid, arguments)

    def launch_tiled(self, kernel: Any, grid: tuple[int, ...], tiles: Tiles, *arguments: Any) -> None:
        """Launch a kernel of the tile engine: the source comes first, and the tile constants last."""
        real = tl.float32 if is_centred_in_float32(self.block) else tl.float64
        constants = (real, tiles.rows, tiles.points, tiles.columns, self.block.d > tiles.columns)
        self.launch(kernel, grid, self.source, *arguments, *map(Fixed, constants), warps=tiles.warps)
