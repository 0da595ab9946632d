"""Loading and launching kernels through CuPy, on its current stream. Nothing else here touches CuPy."""

import importlib
from functools import cache
from typing import Any

import numpy as np

from anyclust.core.arrays import Array, Space
from anyclust_cuda.compiler import Pointer, Variant, build, count_parameters, parameters

_DEFAULT_SHARED_BYTES = 48 << 10


class Device:
    def __init__(self, space: Space) -> None:
        self.architecture = int(space.device.compute_capability)
        self._loaded: dict[Variant, tuple[Any, int, int]] = {}

    def pointer(self, array: Array) -> Pointer:
        return Pointer(array.data.ptr, array.dtype)

    def strides(self, array: Array) -> tuple[int, ...]:
        return tuple(array.strides)

    def launch(self, variant: Variant, grid: tuple[int, ...], arguments: tuple[Any, ...]) -> None:
        if variant not in self._loaded:
            self._loaded[variant] = self._load(variant)
        function, shared, count = self._loaded[variant]
        values = list(parameters(arguments))
        values += [np.uint64(0)] * (count - len(values))
        function(grid, (32 * variant.warps,), tuple(values), shared_mem=shared)

    def _load(self, variant: Variant) -> tuple[Any, int, int]:
        cupy, compiled = importlib.import_module("cupy"), build(variant, self.architecture)
        module = cupy.cuda.Module()
        module.load(compiled.asm["cubin"])
        function, shared = module.get_function(compiled.metadata.name), compiled.metadata.shared
        if shared > _DEFAULT_SHARED_BYTES:
            driver = cupy.cuda.driver
            driver.funcSetAttribute(function.ptr, driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared)
        return function, shared, count_parameters(compiled)


@cache
def device_of(space: Space) -> Device:
    return Device(space)
