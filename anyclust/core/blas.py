"""Limits on the threads of BLAS, which has one setting for the whole process.

The portable primitives use BLAS, and so do the decompositions of small matrices on every backend.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from anyclust.core.config import settings

_HELPER = "anyclust"  # the name of the CPU backend's threads, which never call BLAS


def limited_blas() -> AbstractContextManager[None]:
    """Hold BLAS to `config(threads=...)`, if the caller has also asked for the portable backend."""
    current = settings()
    return _hold.at(current.threads) if current.threads and current.backend == "portable" else nullcontext()


def serial_blas_if_alone() -> AbstractContextManager[None]:
    """Hold BLAS to one thread, unless another Python thread could notice, set a limit of its own, or fork."""
    own = threading.current_thread()
    is_alone = all(thread is own or thread.name == _HELPER for thread in threading.enumerate())
    return _hold.at(1) if is_alone else nullcontext()


class _Hold:
    """Overlapping limits would restore the setting wrongly, so the first wins."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._limits: Any = None

    @contextmanager
    def at(self, threads: int) -> Iterator[None]:
        from threadpoolctl import threadpool_limits

        lock = self._lock
        if not lock.acquire(blocking=False):
            yield
            return
        try:
            with threadpool_limits(threads, user_api="blas") as self._limits:
                yield
        finally:
            self._limits = None
            lock.release()

    def abandon(self) -> None:
        """The thread that would have ended the hold does not survive a fork."""
        if self._limits is not None:
            self._limits.__exit__(None, None, None)
        self._lock, self._limits = threading.Lock(), None


_hold = _Hold()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_hold.abandon)
