"""The `device` parameter, and arrays of other libraries seen as NumPy or CuPy arrays."""

import importlib
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np

from anyclust.core.arrays import HOST, Array, Space, library_of, space_of
from anyclust.core.stored import is_dask

_DLPACK_CPU, _DLPACK_CUDA, _DLPACK_PINNED = 1, 2, 3


class DeviceUnavailableError(RuntimeError):
    """The device that was asked for cannot be used on this machine."""


def cuda_space(index: int | None = None) -> Space:
    """Return the space of a CUDA device: the current one if `index` is None."""
    try:
        cupy = importlib.import_module("cupy")
    except ImportError as error:
        raise DeviceUnavailableError(
            "A CUDA device needs CuPy, which cannot be imported. Install the package cupy-cuda12x or "
            "cupy-cuda13x, whichever matches the driver, or pass device='cpu'."
        ) from error
    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise DeviceUnavailableError(
            f"CuPy finds no working CUDA device ({error}). Install or update the NVIDIA driver, or pass device='cpu'."
        ) from error
    if (index or 0) >= count:
        raise DeviceUnavailableError(f"There is no device 'cuda:{index or 0}': this machine has {count}.")
    space = Space(importlib.import_module("array_api_compat.cupy"), cupy.cuda.Device(index))
    _try_arithmetic(space)
    return space


@cache
def _try_arithmetic(space: Space) -> None:
    """CuPy can see a device and still lack the CUDA libraries that it compiles with."""
    try:
        with activated(space):
            space.read(space.xp.sum(space.arange(2)))
    except Exception as error:
        raise DeviceUnavailableError(
            f"CuPy cannot compute on cuda:{space.device.id} ({error}). Check that the CUDA toolkit that it was "
            "built for is installed and that the device has free memory, or pass device='cpu'."
        ) from error


def cuda_names() -> list[str]:
    """Return the model name of every CUDA device."""
    cuda_space()
    runtime = importlib.import_module("cupy").cuda.runtime
    return [runtime.getDeviceProperties(index)["name"].decode() for index in range(runtime.getDeviceCount())]


def choose_space(device: object, data: Space) -> Space:
    """Return where to compute on data that lives in `data`."""
    if device is None:
        return data
    if not isinstance(device, str) or not re.fullmatch(r"cpu|auto|cuda(:[0-9]+)?", device):
        raise ValueError(f"device must be None, 'cpu', 'auto', 'cuda' or 'cuda:N', not {device!r}.")
    if device == "cpu":
        return HOST
    if ":" in device:
        return cuda_space(int(device.removeprefix("cuda:")))
    if data.is_cuda:
        return data
    try:
        return cuda_space()
    except DeviceUnavailableError:
        if device == "auto":
            return data
        raise


def activated(space: Space) -> AbstractContextManager[Any]:
    """Make `space` current, since CuPy creates arrays on the current device whatever it is told."""
    return _on_cuda(space.device.id) if space.is_cuda else nullcontext()


@contextmanager
def _on_cuda(index: int) -> Iterator[None]:
    cuda = importlib.import_module("cupy").cuda
    try:
        with cuda.Device(index):
            yield
    except cuda.memory.OutOfMemoryError as error:
        raise MemoryError(
            f"cuda:{index} has too little free memory ({error}) Free some, pass the data as float16 or "
            "float32, lower anyclust.config(memory=...), or pass device='cpu'."
        ) from error


@cache
def card_bytes(space: Space) -> int:
    """Return all the memory of a CUDA device. Sizes that set the order of summation must not follow what is free."""
    return int(space.device.mem_info[1])


class CopyLane:
    """A second CUDA stream, on which another thread copies rows while the first computes. Elsewhere it is nothing."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._cuda: Any = importlib.import_module("cupy").cuda if space.is_cuda else None
        self._stream = self._cuda and self._cuda.Stream(non_blocking=True)

    @contextmanager
    def copying(self) -> Iterator[None]:
        """Arrays that are sent inside this have arrived when it ends."""
        with activated(self._space), self._stream or nullcontext():
            yield
            if self._stream:
                self._stream.synchronize()

    def wait_for_work(self) -> None:
        """Call this before letting go of a copy, whose memory CuPy would give to the lane's next at once."""
        if self._cuda:
            self._cuda.get_current_stream().synchronize()


def native_view(array: Array) -> Array:
    """See a PyTorch or JAX array as a NumPy or CuPy array, with no copy, where its device allows."""
    if library_of(array) == "torch":
        if array.is_cpu and "bfloat16" not in str(array.dtype):
            return array.numpy(force=True)
        array = array.detach().resolve_neg()
    elif library_of(array) != "jax":
        return array
    if "bfloat16" in str(array.dtype):  # Neither NumPy nor CuPy has it.
        array = space_of(array).put(array, "float32")
    kind, index = array.__dlpack_device__()
    if kind in (_DLPACK_CPU, _DLPACK_PINNED):
        return np.asarray(array)
    if kind == _DLPACK_CUDA:
        space = cuda_space(index)
        with activated(space):
            return space.xp.from_dlpack(array)
    return array


def deliver(array: Array, home: Space, dtype: str | None = None) -> Array:
    """Return a result in the caller's array library and on the caller's device. A lazy one stays lazy."""
    if type(array) is not np.ndarray and is_dask(array):
        return array if dtype is None else array.astype(dtype)
    source = space_of(array)
    if dtype is not None:
        array = source.put(array, dtype)
    if home is HOST or source == home:
        return home.put(array)
    if array.dtype == source.xp.float64 and not home.has_float64:
        array = source.put(array, "float32")
    if source.is_cuda and "cuda" in str(home.device).lower() and not home.is_cuda:
        return home.xp.asarray(home.xp.from_dlpack(array), device=home.device)
    with activated(home):
        return home.put(array)


def matmul_operand_error(space: Space) -> float:
    """Return the share by which a float32 matrix product in `space` may round its operands."""
    if space.is_cuda:
        return 2.0**-10 if os.environ.get("CUPY_TF32", "0") != "0" else 0.0
    # These may use TF32 or bfloat16, by a setting that is the caller's to change.
    return 2.0**-7 if space.xp.__name__ in ("array_api_compat.torch", "jax.numpy") else 0.0
