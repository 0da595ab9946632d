"""Settings that are local to a thread or an asyncio task."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from anyclust.core.checks import check_choice, check_integer


class Settings(NamedTuple):
    threads: int | None = None
    memory: int | None = None
    backend: str = "auto"


_SETTINGS: ContextVar[Settings] = ContextVar("anyclust.config")
_DEFAULTS = Settings()


def settings() -> Settings:
    return _SETTINGS.get(_DEFAULTS)


@contextmanager
def config(*, threads: int | None = None, memory: int | None = None, backend: str | None = None) -> Iterator[Settings]:
    """Change settings inside a ``with`` block, for this thread or task only.

    A setting that is left out keeps its current value.

    Parameters
    ----------
    threads : int, optional
        CPU threads. The default is the CPUs that the process may run on, or
        ``OMP_NUM_THREADS`` if that is lower.
    memory : int, optional
        Bytes for tiles and caches, beyond the model, the result and 32 bytes a row.
    backend : {"auto", "portable"}, optional
        ``"portable"`` uses plain Array API code in place of the compiled kernels.

    Examples
    --------
    >>> import anyclust
    >>> with anyclust.config(threads=1) as current:
    ...     current.threads
    1
    """
    current = settings()
    if threads is not None:
        current = current._replace(threads=check_integer("threads", threads, least=1))
    if memory is not None:
        current = current._replace(memory=check_integer("memory", memory, least=1))
    if backend is not None:
        current = current._replace(backend=check_choice("backend", backend, ("auto", "portable")))
    token = _SETTINGS.set(current)
    try:
        yield current
    finally:
        _SETTINGS.reset(token)


def thread_count() -> int:
    chosen = settings().threads
    if chosen is not None:
        return chosen
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # OpenMP allows a list, with one count per level of nesting.
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cpus, int(outermost) or cpus) if outermost.isdecimal() else cpus
