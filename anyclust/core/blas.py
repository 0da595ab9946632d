"""Holding BLAS to `config(threads=...)`. Only the portable primitives use BLAS."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

from anyclust.core.config import settings


class _SharedLimit:
    """BLAS has one setting per process: the first caller in sets it, and the last one out restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._restore = ExitStack()

    @contextmanager
    def hold(self, threads: int) -> Iterator[None]:
        from threadpoolctl import threadpool_limits

        with self._lock:
            if not self._holders:
                self._restore.enter_context(threadpool_limits(threads, user_api="blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._restore.close()


_limit = _SharedLimit()


def limited_blas() -> AbstractContextManager[None]:
    current = settings()
    if current.threads is None or current.backend != "portable":
        return nullcontext()
    return _limit.hold(current.threads)
