"""Cutting a pass into tasks. That sets the order of summation, so it never follows the number of threads.

Work is counted in rough processor cycles.
"""

MOST_TASKS = 64  # unless a family has a limit of its own
LEAST_TASK_WORK = 200_000
MOST_TASK_WORK = 400_000_000  # so that Ctrl-C is seen soon


def table_count(work: float, size: int, most: int = MOST_TASKS, least_work: int = LEAST_TASK_WORK) -> int:
    """Return how many tasks should share some work, when each must repay a table of `size` sums of its own."""
    return even_or_one(min(int(work // max(least_work, 16 * size)), MOST_TASKS, most))


def even_or_one(tasks: int) -> int:
    """Round down to a number that two threads can share equally."""
    return max(tasks // 2 * 2, 1)
