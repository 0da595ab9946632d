"""The record of the kernel that shares out tasks."""

from anyclust_cpu.records import Int64s, Record

COUNTER_STRIDE, FINISHED, SEEN = 8, 0, 1


class Team(Record):
    """Threads that share out the tasks of one kernel."""

    size: int
    kernel: int
    job: int
    tasks: int
    quota: int
    # A cache line for each member, with the tasks claimed from its range. Then one with the tasks
    # FINISHED, and those SEEN finished by the caller, or -1 if it stopped at its quota.
    counters: Int64s
    bell: Int64s  # counts the times that any caller has started work
    rung: int  # the bell before this team started
    patience: int
