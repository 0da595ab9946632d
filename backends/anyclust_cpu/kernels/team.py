"""The kernel that each thread runs to take its part in another kernel's tasks."""

from anyclust_cpu.jobs.team import COUNTER_STRIDE, FINISHED, SEEN, Team
from anyclust_cpu.kernels.language import add_atomically, call_kernel, compiled, read_atomically
from anyclust_cpu.records import Pointer


@compiled
def _wait(counter: Pointer, wanted: int, patience: int) -> int:
    value: int = read_atomically(counter)
    while value < wanted and patience:
        value, patience = read_atomically(counter), patience - 1
    return value


@compiled
def work(team: Team, member: int, scratch: Pointer) -> None:
    """Run tasks from this member's own range, whose data its cache may still hold, then from the others.

    Member 0 is the caller. It stops after `quota` tasks, so that Python can see a signal.
    """
    if member == 0:
        add_atomically(team.bell, 1)
    done, quota = 0, team.quota if member == 0 else team.tasks
    for turn in range(team.size):
        owner = (member + turn) % team.size
        first, stop = owner * team.tasks // team.size, (owner + 1) * team.tasks // team.size
        while done < quota:
            task = first + add_atomically(team.counters + owner * COUNTER_STRIDE, 1)
            if task >= stop:
                break
            call_kernel(team.kernel, team.job, task, scratch)
            done += 1
    totals = team.counters + team.size * COUNTER_STRIDE
    add_atomically(totals + FINISHED, done)
    if member == 0:
        totals[SEEN] = _wait(totals + FINISHED, team.tasks, team.patience) if done < quota else -1
    else:
        _wait(team.bell, team.rung + 2, team.patience)
