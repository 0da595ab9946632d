"""The kernel that sums rows by a given label."""

import math

from anyclust_cpu.jobs.groups import Grouping
from anyclust_cpu.kernels.language import compiled
from anyclust_cpu.kernels.rows import add_offsets, read_row, weight_of
from anyclust_cpu.records import Pointer


@compiled
def group_sums(job: Grouping, task: int, scratch: Pointer) -> None:
    source, width, table = job.source, job.source.width, job.tables + task * job.table_size
    for index in range(task * job.task_rows, min((task + 1) * job.task_rows, source.count)):
        row, weight = read_row(source, index, scratch), weight_of(job.weights, index)
        point, sums = job.points + job.targets[index] * width, table + job.targets[index] * job.stride
        square = add_offsets(sums, row, point, width, weight)
        sums[job.stride - 3] += weight
        sums[job.stride - 2] += weight * square
        sums[job.stride - 1] += weight * math.sqrt(square)
