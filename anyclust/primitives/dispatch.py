"""Which backend serves a primitive. That follows from the block's device and type, and from `config`."""

import importlib
import importlib.util
import os
from functools import cache
from typing import Any

from anyclust.core.arrays import HOST
from anyclust.core.block import Block
from anyclust.core.config import settings

# Each backend's module, and the package that it cannot do without.
_BACKENDS = {
    "portable": ("anyclust.primitives.portable", "array_api_extra"),
    "cpu": ("anyclust_cpu", "numba"),
    "cuda": ("anyclust_cuda", "triton"),
}


def backend_name(block: Block, family: str = "centres", primitive: str = "lloyd") -> str:
    if settings().backend == "portable":
        return "portable"
    return _or_portable(kernels_for(block), family, primitive)


def kernels_for(block: Block) -> str:
    if block.space is HOST:
        return "portable" if block.values.dtype.char == "g" else "cpu"  # No kernel reads long doubles.
    return "cuda" if block.space.is_cuda else "portable"


def backend_for(block: Block, family: str, primitive: str, *, is_portable: bool = False) -> Any:
    """Return a module that has this primitive of `anyclust.core.contract.<family>`."""
    return _load("portable" if is_portable else backend_name(block, family, primitive), family)


@cache
def _or_portable(name: str, family: str, primitive: str) -> str:
    has_family = _is_usable(name) and importlib.util.find_spec(f"{_BACKENDS[name][0]}.{family}")
    return name if has_family and hasattr(_load(name, family), primitive) else "portable"


def _is_usable(name: str) -> bool:
    if name == "cpu" and os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
        return False
    try:
        return importlib.util.find_spec(_BACKENDS[name][1]) is not None
    except ImportError:
        return False


@cache
def _load(name: str, family: str) -> Any:
    module = importlib.import_module(f"{_BACKENDS[name][0]}.{family}")
    if name == "cuda":
        from anyclust.primitives.checked import Checked

        return Checked(module, _load("portable", family))
    return module
