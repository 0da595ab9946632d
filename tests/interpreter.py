"""A stand-in for a GPU: Triton's interpreter over host memory, made as unforgiving as hardware."""

import os
import warnings
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

from anyclust.primitives import dispatch


class HostTensor:
    """The little that the interpreter asks of a tensor."""

    def __init__(self, pointer):
        self.address, self.dtype = pointer.address, np.dtype(np.uint8) if pointer.dtype == bool else pointer.dtype

    def data_ptr(self):
        return self.address

    def itself(self, *args, **kwargs):
        return self

    untyped_storage = cpu = new_empty = set_ = copy_ = storage_offset = size = stride = itself


class HostDevice:
    """Points into NumPy arrays, or into the memory behind array-api-strict's."""

    def __init__(self, architecture):
        self.architecture = architecture
        self.launched = []

    def view(self, array):
        return array if isinstance(array, np.ndarray) else np.from_dlpack(array)

    def pointer(self, array):
        from anyclust_cuda.compiler import Pointer

        return Pointer(self.view(array).ctypes.data, self.view(array).dtype)

    def strides(self, array):
        return self.view(array).strides

    def launch(self, variant, grid, arguments):
        self.launched.append((variant, arguments))


class Interpreter(HostDevice):
    def launch(self, variant, grid, arguments):
        super().launch(variant, grid, arguments)
        assert all(0 < size < 65536 for size in grid[1:]) and grid[0] > 0  # noqa: PT018
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            variant.kernel[grid](*self.unwrapped(arguments))

    def unwrapped(self, argument):
        from anyclust_cuda.compiler import Aligned, Fixed, Pointer, rebuilt

        if isinstance(argument, Aligned):
            assert getattr(argument.value, "address", argument.value) % 16 == 0
        if isinstance(argument, Aligned | Fixed):
            return argument.value if isinstance(argument, Fixed) else self.unwrapped(argument.value)
        if isinstance(argument, Pointer):
            return HostTensor(argument)
        if isinstance(argument, tuple):
            return rebuilt(argument, map(self.unwrapped, argument))
        return int(argument) if isinstance(argument, np.int64) else argument


def cut_to_ten_bits(values):
    """Truncate as TF32 does. It leaves float16 as it is, and would spoil a kernel that multiplied float32."""
    return (values.astype(np.float32).view(np.uint32) & np.uint32(0xFFFFE000)).view(np.float32)


def tensor_core_dot(builder, a, b, total, *_):
    """Multiply cut operands, and add them up 8 at a time, rounding towards zero."""
    from triton.runtime.interpreter import TensorHandle

    if total.data.dtype == np.float64:
        return TensorHandle(a.data @ b.data + total.data, total.dtype.scalar)
    left, right, result = cut_to_ten_bits(a.data).astype(float), cut_to_ten_bits(b.data).astype(float), total.data
    for start in range(0, len(right), 8):
        exact = result + left[:, start : start + 8] @ right[start : start + 8]
        result = exact.astype(np.float32)
        result = np.where(abs(result) > abs(exact), np.nextafter(result, np.float32(0)), result)
    return TensorHandle(result, total.dtype.scalar)


@contextmanager
def standing_in(device):
    """Send every block to the CUDA backend, and its launches to `device`."""
    from anyclust_cuda import device as real

    dispatch._load.cache_clear()  # Each test starts with no verdicts of the self-check.
    with (
        mock.patch.object(real, "device_of", return_value=device),
        mock.patch.object(dispatch, "kernels_for", return_value="cuda"),
    ):
        yield device
    dispatch._load.cache_clear()


@contextmanager
def interpreted(architecture=90):
    if os.environ.get("TRITON_INTERPRET") != "1":
        pytest.skip("this machine runs the kernels on its GPU")
    interpreter = pytest.importorskip("triton.runtime.interpreter")
    from anyclust_cuda.launcher import Launcher

    def poisoned(launcher, shape, dtype):
        """Fresh memory is all ones, which is NaN or -1, and lies between margins that must stay so."""
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        rooms.append(np.full(size + 512, 255, np.uint8))
        return launcher.space.xp.from_dlpack(
            rooms[-1][256:-256].view(dtype).reshape(shape), device=launcher.space.device
        )

    rooms = []
    with (
        standing_in(Interpreter(architecture)) as device,
        mock.patch.object(interpreter.InterpreterBuilder, "create_dot", tensor_core_dot),
        mock.patch.object(Launcher, "empty", poisoned),
    ):
        yield device
    assert all((room[:256] == 255).all() and (room[-256:] == 255).all() for room in rooms), "a write out of bounds"


def inside_nan(array):
    """Return a copy of `array` with NaN, or the largest integer, on every side."""
    margin = np.nan if array.dtype.kind == "f" else 1 if array.dtype == bool else np.iinfo(array.dtype).max
    return np.pad(array, 16, constant_values=margin)[(slice(16, -16),) * array.ndim]
