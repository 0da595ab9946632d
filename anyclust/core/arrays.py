"""Where arrays live, and moving them from one place to another."""

import importlib
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from anyclust.core.stored import is_stored

Array: TypeAlias = Any
HostArray: TypeAlias = NDArray[Any]

_NUMPY = (np.ndarray, np.generic)


@dataclass(frozen=True)
class Space:
    """An array library and one of its devices."""

    xp: Any
    device: Any

    @property
    def wide(self) -> "Space":
        """Where float64 work on this space's data is done: here if possible, else on the host."""
        return self if self.has_float64 else HOST

    @property
    def has_float64(self) -> bool:
        if self is HOST or self.is_cuda:
            return True
        # PyTorch would answer by making an array of each type.
        if getattr(self.device, "type", None) in ("cpu", "cuda"):
            return True
        # Asked each time, since JAX's answer follows a setting.
        return "float64" in self.xp.__array_namespace_info__().dtypes(device=self.device, kind="real floating")

    @property
    def is_cuda(self) -> bool:
        return bool(self.xp.__name__ == "array_api_compat.cupy")

    def put(self, array: Array, dtype: str | None = None) -> Array:
        """Return `array` in this space, copying only if its place or type differs."""
        if self is HOST:
            return np.asarray(to_host(array), dtype=dtype)
        if space_of(array) != self:
            host = to_host(array)
            native = np.dtype(dtype or host.dtype).newbyteorder("=")
            # Some libraries refuse negative strides or warn about read-only memory.
            needs: Any = [] if self.is_cuda else ["C", "W"]
            return self.xp.asarray(np.require(host, native, needs), device=self.device)
        return array if dtype is None else self.xp.astype(array, getattr(self.xp, dtype), copy=False)

    def rounded(self, array: Array, dtype: str) -> Array:
        """Return, as float64, the values that `array` would have if it were stored as `dtype`."""
        return self.put(self.put(array, dtype), "float64")

    def full(self, shape: int | tuple[int, ...], value: float, dtype: str = "float64") -> Array:
        return self.xp.full(shape, value, dtype=getattr(self.xp, dtype), device=self.device)

    def arange(self, stop: int) -> Array:
        return self.xp.arange(stop, device=self.device)

    def take(self, array: Array, indices: Array) -> Array:
        """Return the rows of `array` at `indices`, which may live anywhere."""
        if self is HOST:
            # np.take would first copy the whole of a strided array.
            return array[to_host(indices)]
        return self.xp.take(array, self.put(indices), axis=0)

    def read(self, *scalars: Array) -> list[float]:
        """Bring 0-d arrays to the host in one transfer."""
        if self is not HOST:
            scalars = tuple(to_host(self.xp.stack([self.put(scalar, "float64") for scalar in scalars])))
        return [float(scalar) for scalar in scalars]

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Block functions that go to other processes may hold a space, and `HOST` must still be itself there."""
        if self is HOST:
            return "HOST"
        return _named_space, (self.xp.__name__, self.device.id if self.is_cuda else self.device)

    def __hash__(self) -> int:
        # CuPy's devices compare equal but cannot be hashed.
        return hash((self.xp, str(self.device)))


# NumPy 2 follows the standard by itself, and its functions cost less to call than their wrappers.
HOST = Space(np, "cpu")


def _named_space(name: str, device: Any) -> Space:
    space = Space(importlib.import_module(name), device)
    return Space(space.xp, importlib.import_module("cupy").cuda.Device(device)) if space.is_cuda else space


def space_of(array: Array) -> Space:
    if isinstance(array, _NUMPY):
        return HOST
    library = library_of(array)
    if library in ("cupy", "torch"):
        return Space(_compatible(library), array.device)
    if is_stored(array):
        raise TypeError("This needs an array in memory, not one in Dask or on disk. Load it with numpy.asarray.")
    return Space(array.__array_namespace__(), array.device)


def library_of(array: object) -> str:
    """Name the package that defines an array's type. That imports nothing, and works for subclasses."""
    return _library_of_type(cast(Hashable, type(array)))


@cache
def _library_of_type(kind: type) -> str:
    packages = [base.__module__.partition(".")[0].removesuffix("lib") for base in kind.__mro__]
    return next((name for name in packages if name in ("cupy", "torch", "jax")), packages[0])


@cache
def _compatible(library: str) -> Any:
    return importlib.import_module(f"array_api_compat.{library}")


def to_host(array: Array) -> HostArray:
    if isinstance(array, _NUMPY):
        return np.asarray(array)
    return read_device(array)


def read_device(array: Array) -> HostArray:
    """Every read from a device passes through here, so that a test can count them."""
    library = library_of(array)
    if library == "cupy":
        return np.asarray(array.get())
    if library == "torch":
        return np.asarray(array.detach().cpu())
    if library == "jax":
        return np.asarray(array)
    return np.from_dlpack(array, device="cpu")


def squared_lengths(array: Array) -> Array:
    """Sum the squares along the last axis. Only NumPy's `vecdot` is quick: CuPy's is a batch of tiny products."""
    return np.vecdot(array, array) if isinstance(array, np.ndarray) else space_of(array).xp.sum(array * array, axis=-1)


def result_dtype(array: Array) -> str:
    """Name the type of results: float32 where it holds every value of the input's type exactly."""
    if isinstance(array.dtype, np.dtype):
        return "float32" if array.dtype.itemsize <= (4 if array.dtype.kind == "f" else 1) else "float64"
    xp = space_of(array).xp
    if xp.isdtype(array.dtype, "integral"):
        return "float32" if xp.iinfo(array.dtype).bits == 8 else "float64"
    return "float32" if xp.isdtype(array.dtype, "bool") or xp.finfo(array.dtype).bits <= 32 else "float64"
