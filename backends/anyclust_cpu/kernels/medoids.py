"""The kernel that prices swaps of medoids. With a candidate in each lane, no sum is scattered."""

import numpy as np

from anyclust_cpu.jobs.medoids import LANES, Swaps
from anyclust_cpu.kernels.language import compiled, prefetch
from anyclust_cpu.kernels.rows import weight_of
from anyclust_cpu.kernels.vectors import convert, load, load_first, minimum, store
from anyclust_cpu.records import Pointer

_ROWS_AHEAD = 8  # the processor does not foresee the short runs of a slab of a wide matrix


@compiled
def price(job: Swaps, task: int, scratch: Pointer) -> None:
    table = job.tables + task * (job.count + 1) * job.stride
    gains = table + job.count * job.stride
    for row in range(task * job.task_rows, min((task + 1) * job.task_rows, job.rows)):
        distances, losses = job.distances + row * job.row_step, table + job.owners[row] * job.stride
        first, second, weight = job.first[row], job.second[row], weight_of(job.weights, row)
        for at in range(0, job.width, LANES):
            prefetch(distances + _ROWS_AHEAD * job.row_step + at)
            prefetch(distances + _ROWS_AHEAD * job.row_step + at + LANES // 2)
            measured = convert(load_first(distances + at, job.width - at, LANES), np.float64)
            steps = (minimum(measured, second) - first) * weight
            gained = minimum(steps, 0.0)
            store(gains + at, load(gains + at, LANES) + gained)
            store(losses + at, load(losses + at, LANES) + (steps - gained))
