"""Running a kernel's tasks on the calling thread and on a shared pool of helpers.

Tasks follow from the shape of the data alone, and each writes only its own results, so the
number of threads never changes an answer.
"""

import ctypes
import os
import threading
import time
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

import numpy as np

from anyclust.core.config import thread_count
from anyclust_cpu.loader import Kernel
from anyclust_cpu.records import CACHE_LINE, Record, address_of, aligned_empty, round_up

# Work is counted in rough processor cycles.
_WORK_PER_THREAD = 120_000  # less than this is done before a helper has woken
_WORK_BETWEEN_SIGNALS = 200_000_000
_PATIENCE = 400_000  # looks at the queue before sleeping: about as long as a short task takes
_SMALL_SCRATCH_BYTES = 1 << 17
_Queue = ctypes.c_int64 * 3  # next task, finished tasks, all tasks


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], int], object]] = SimpleQueue()
        self._size = 0
        self._lock = threading.Lock()

    def grow(self, size: int) -> int:
        """Return how many of `size` helpers there are. The caller manages without any that cannot start."""
        with self._lock:
            while self._size < size:
                try:
                    threading.Thread(target=self._serve, name="anyclust", daemon=True).start()
                except RuntimeError:
                    break
                self._size += 1
            return min(size, self._size)

    def submit(self, call: Callable[[], int], memory: object) -> None:
        """`memory` is kept alive for the call, which may come after the caller has gone."""
        self._calls.put((call, memory))

    def _serve(self) -> None:
        while True:
            call, memory = self._calls.get()
            call()
            del call, memory


_pool = _Pool()
if hasattr(os, "register_at_fork"):  # Threads do not survive a fork.
    os.register_at_fork(after_in_child=_pool.reset)


class _SmallScratch(threading.local):
    def __init__(self) -> None:
        self.room = aligned_empty(_SMALL_SCRATCH_BYTES, np.uint8)
        self.address = address_of(self.room)


_small_scratch = _SmallScratch()


def run(kernel: Kernel, job: Record, tasks: int = 1, work: float = 0, scratch_bytes: int = 0) -> None:
    """Run tasks 0 to `tasks` - 1, and return when all have finished."""
    if work < 2 * _WORK_PER_THREAD and scratch_bytes <= _SMALL_SCRATCH_BYTES:
        kernel.run_all(job.address, tasks, _small_scratch.address)
        return
    helpers = _pool.grow(max(min(tasks, int(work // _WORK_PER_THREAD), thread_count()), 1) - 1)
    size = round_up(scratch_bytes, CACHE_LINE)
    room, queue = np.empty((helpers + 1) * size + CACHE_LINE, np.uint8), _Queue(0, 0, tasks)
    scratch = round_up(address_of(room), CACHE_LINE)
    drain = partial(kernel.drain, job.address, ctypes.addressof(queue))
    quota = max(1, int(tasks * _WORK_BETWEEN_SIGNALS / (work + 1)))
    try:
        for helper in range(1, helpers + 1):
            _pool.submit(partial(drain, scratch + helper * size, tasks, 0), (job, queue, room))
        while drain(scratch, quota, _PATIENCE):
            if queue[0] > tasks:
                time.sleep(5e-5)
    finally:
        queue[0] = tasks  # After an interrupt, helpers stop at their next task.
