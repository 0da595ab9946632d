"""Holding BLAS to `config(threads=...)`. Only the portable primitives use BLAS."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from anyclust.core.config import settings

_limiting = threading.Lock()


def limited_blas() -> AbstractContextManager[None]:
    current = settings()
    return _limit(current.threads) if current.threads and current.backend == "portable" else nullcontext()


@contextmanager
def _limit(threads: int) -> Iterator[None]:
    """BLAS has one setting per process, which overlapping limits would restore wrongly. The first wins."""
    from threadpoolctl import threadpool_limits

    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with threadpool_limits(threads, user_api="blas"):
            yield
    finally:
        _limiting.release()
