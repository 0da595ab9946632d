"""Triton as a compiler only: no PyTorch, no C compiler and no global state."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

_SCALARS: dict[type, tuple[str, Any]] = {
    np.int64: ("i64", np.int64),
    int: ("i32", np.int32),
    float: ("fp32", np.float32),
}
_POINTEES = {"bool": "u8", "float": "fp", "int": "i", "uint": "u"}


class Pointer(NamedTuple):
    address: int
    dtype: np.dtype[Any]

    @property
    def kind(self) -> str:
        family = self.dtype.name.rstrip("0123456789")
        return "*" + _POINTEES[family] + self.dtype.name.removeprefix(family)


class Fixed(NamedTuple):
    """An argument that the kernel is compiled for."""

    value: Any


class Aligned(NamedTuple):
    """A pointer or an integer that is known to be a multiple of 16, which allows wide loads."""

    value: Any


class Variant(NamedTuple):
    """All that a compiled kernel depends on. `kinds` is nested as the arguments are."""

    kernel: Any
    kinds: tuple[Any, ...]
    warps: int


def rebuilt(like: tuple[Any, ...], parts: Iterable[Any]) -> tuple[Any, ...]:
    """Return `parts` as a tuple of the same class as `like`, so that a record keeps its names."""
    return tuple.__new__(type(like), parts)


def kind_of(argument: Any) -> Any:
    if isinstance(argument, Fixed):
        return argument
    if isinstance(argument, Aligned):
        return Aligned(kind_of(argument.value))
    if isinstance(argument, Pointer):
        return argument.kind
    if isinstance(argument, tuple):
        return rebuilt(argument, map(kind_of, argument))
    return _SCALARS[type(argument)][0]


def parameters(argument: Any) -> Iterator[np.generic]:
    """Yield the values that are passed at launch, in order."""
    if isinstance(argument, Pointer):
        yield np.uint64(argument.address)
    elif not isinstance(argument, tuple):
        yield _SCALARS[type(argument)][1](argument)
    elif not isinstance(argument, Fixed):
        for part in argument:
            yield from parameters(part)


def build(variant: Variant, architecture: int) -> Any:
    constants: dict[tuple[int, ...], Any] = {}
    hints: dict[tuple[int, ...], Any] = {}

    def declared(kind: Any, path: tuple[int, ...]) -> Any:
        if isinstance(kind, Fixed):
            constants[path] = kind.value
            return "constexpr"
        if isinstance(kind, Aligned):
            hints[path] = [["tt.divisibility", 16]]
            return kind.value
        if isinstance(kind, str):
            return kind
        return rebuilt(kind, (declared(part, (*path, i)) for i, part in enumerate(kind)))

    signature = dict(zip(variant.kernel.arg_names, declared(variant.kinds, ()), strict=True))
    # Two stages keep every tile within the shared memory of consumer cards.
    options = {"num_warps": variant.warps, "num_stages": 2, "enable_fp_fusion": True}
    source = ASTSource(variant.kernel, signature, constants, hints)
    return triton.compile(source, target=GPUTarget("cuda", architecture, 32), options=options)


def count_parameters(compiled: Any) -> int:
    """Triton appends scratch pointers to a kernel's own parameters, and their number varies by release."""
    entry = compiled.asm["ptx"].partition(".entry ")[2].partition(")")[0]
    return int(entry.count(".param "))
