"""Running a kernel's tasks on the calling thread and on a shared pool of helpers.

Tasks follow from the shape of the data alone, and each writes only its own results, so the
number of threads never changes an answer.
"""

import os
import threading
import time
from contextlib import suppress
from queue import SimpleQueue

import numpy as np

from anyclust.core.config import thread_count
from anyclust_cpu.buffers import CACHE_LINE, address_of, aligned_empty, round_up
from anyclust_cpu.jobs.team import COUNTER_STRIDE, SEEN, Team
from anyclust_cpu.loader import Kernel, load_kernel
from anyclust_cpu.records import Record

# Work is counted in rough processor cycles.
_WORK_PER_THREAD = 120_000  # less than this is done before a helper has woken
_WORK_BETWEEN_SIGNALS = 200_000_000
_SMALL_SCRATCH_BYTES = 1 << 17
# Looks at a counter before sleeping: a few tenths of a millisecond. That outlasts the Python code
# between two passes, so helpers seldom have to be woken, which can take as long as a small pass.
_PATIENCE = 600_000
_bell = aligned_empty(COUNTER_STRIDE, np.int64)
_bell[0] = 0
_Inbox = SimpleQueue[tuple[Kernel, Team, int, object]]


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._inboxes: list[_Inbox] = []
        self._lock = threading.Lock()

    def inboxes(self, count: int) -> list[_Inbox]:
        """Return those of up to `count` helpers. The caller manages without any that cannot start."""
        with self._lock, suppress(RuntimeError):
            while len(self._inboxes) < count:
                inbox: _Inbox = SimpleQueue()
                threading.Thread(
                    target=_serve, args=(inbox, len(self._inboxes) + 1), name="anyclust", daemon=True
                ).start()
                self._inboxes.append(inbox)
        return self._inboxes[:count]


def _serve(inbox: _Inbox, member: int) -> None:
    while True:
        # `memory` stays alive for this call, which may outlast a caller that was interrupted.
        share, team, scratch, memory = inbox.get()
        share.run_task(team.address, member, scratch)
        del team, memory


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
    inboxes = _pool.inboxes(max(min(tasks, int(work // _WORK_PER_THREAD), thread_count()), 1) - 1)
    size, share, step = len(inboxes) + 1, load_kernel("team.work"), round_up(scratch_bytes, CACHE_LINE)
    room = np.empty(size * step + CACHE_LINE, np.uint8)
    scratch = round_up(address_of(room), CACHE_LINE)
    team = Team(
        size=size,
        kernel=kernel.task_address,
        job=job.address,
        tasks=tasks,
        quota=1 + tasks * _WORK_BETWEEN_SIGNALS / (work + 1),
        counters=np.zeros((size + 1, COUNTER_STRIDE), np.int64),
        bell=_bell,
        rung=_bell[0],
        patience=_PATIENCE,
    )
    memory = [job, room]
    try:
        for member, inbox in enumerate(inboxes, 1):
            inbox.put((share, team, scratch + member * step, memory))
        share.run_task(team.address, 0, scratch)
        while (seen := team.counters[size, SEEN]) < tasks:
            if seen >= 0:
                time.sleep(5e-5)
            share.run_task(team.address, 0, scratch)
        memory.clear()  # A helper that comes late finds no task, and must not keep every job in its inbox alive.
    except BaseException:
        team.counters[:size] = tasks  # Helpers stop at their next task.
        raise
