"""Loading kernels as machine code, from a cache on disk where possible.

Numba's own cache would not do: importing Numba and reloading from it takes longer than most
fits, and it misses edits to a helper in another file. This one needs only llvmlite.
"""

import ctypes
import hashlib
import importlib
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm
import platformdirs

from anyclust import core
from anyclust_cpu.processor import processor

_ENTRY = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)
_CHECKSUM_SIZE = hashlib.sha256().digest_size
_lock = threading.Lock()


class Kernel(NamedTuple):
    """The entry points that `kernels.compiler` describes. ctypes lets go of the GIL during a call."""

    task_address: int
    run_task: Callable[[int, int, int], None]
    run_all: Callable[[int, int, int], None]
    engine: Any  # owns the code


# Records hold bare addresses of code, so none is ever freed. `cache` alone would drop one of two threads' copies.
_loaded: dict[str, Kernel] = {}


def cache_folder() -> Path:
    return Path(os.environ.get("ANYCLUST_CACHE_DIR") or platformdirs.user_cache_dir("anyclust"))


def _target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu=processor().name, features=processor().features, opt=3, jit=True)


@cache
def load_kernel(kernel: str, **constants: str | int) -> Kernel:
    """Return the kernel with this dotted name in `kernels`, compiled for these constants."""
    fixed = tuple(sorted(constants.items()))
    digest = hashlib.sha256(repr((_fingerprint(), kernel, fixed)).encode()).hexdigest()
    name = f"{kernel.replace('.', '_')}_{digest[:24]}"
    with _lock:
        if name not in _loaded:
            _loaded[name] = _load(kernel, fixed, name)
        return _loaded[name]


def _load(kernel: str, constants: tuple[tuple[str, str | int], ...], name: str) -> Kernel:
    machine, path = _target_machine(), cache_folder() / f"{name}.bin"
    code = _read(path)
    if code is None:
        compiler = importlib.import_module("anyclust_cpu.kernels.compiler")
        code = machine.emit_object(compiler.build_module(kernel, constants, name, machine))
        _write(path, code)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    task, every = (engine.get_function_address(f"{name}_{entry}") for entry in ("task", "all"))
    return Kernel(task, _ENTRY(task), _ENTRY(every), engine)


@cache
def _fingerprint() -> tuple[object, ...]:
    # Kernels are compiled with the values of some of core's constants.
    sources = [source for file in (__file__, core.__file__) for source in sorted(Path(file).parent.rglob("*.py"))]
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    return digest, llvmlite.__version__, llvm.get_process_triple(), processor()


def _read(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    code = stored[_CHECKSUM_SIZE:]
    return code if stored[:_CHECKSUM_SIZE] == hashlib.sha256(code).digest() else None


def _write(path: Path, code: bytes) -> None:
    """Another process may read a half-written file; its checksum then fails, and it compiles too."""
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_bytes(hashlib.sha256(code).digest() + code)


if hasattr(os, "register_at_fork"):  # A child must not inherit a compiler that is half-way through.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
