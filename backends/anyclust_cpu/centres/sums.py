"""The Lloyd pass: sums that follow the rows that change label, and are rebuilt after cancellation."""

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.block import Block
from anyclust.core.statistics import ClusterSums
from anyclust_cpu import threads
from anyclust_cpu.buffers import contiguous, round_up
from anyclust_cpu.centres.bounds import Assigner
from anyclust_cpu.jobs.centres import Summation
from anyclust_cpu.jobs.source import SUM_LANES
from anyclust_cpu.loader import load_kernel
from anyclust_cpu.processor import PANEL
from anyclust_cpu.source import describe, row_buffer_bytes
from anyclust_cpu.tasks import table_count

_LEAST_TASK_WORK = 150_000
_MOST_TABLE_BYTES = 16 << 20


def direct_lloyd(block: Block, points: HostArray) -> ClusterSums:
    """For so few pairs that one plain kernel ends before a screen and bounds could be set up."""
    stride = round_up(block.d, SUM_LANES) + SUM_LANES
    job = block.memo.get(Summation) or block.memo.keep(
        Summation(source=describe(block), weights=contiguous(block.weights), stride=stride)
    )
    job.points, job.count, job.tables = points, len(points), (table := np.zeros((len(points), stride)))
    threads.run(load_kernel("sums.sum_directly", real=job.source.real), job, scratch_bytes=row_buffer_bytes(block.d))
    return ClusterSums(table[:, -SUM_LANES], table[:, : block.d], table[:, 1 - SUM_LANES])


def _layout(block: Block) -> tuple[object, ...]:
    values = block.values
    return values.shape, values.strides, values.dtype, values.flags.aligned, block.scales is None


class LloydState:
    """A block's memo during a run of Lloyd passes with one number of points."""

    def __init__(self, block: Block, points: HostArray) -> None:
        source, self._layout = describe(block), None if block.memo.spares is None else _layout(block)
        self.count, self._work_per_row = len(points), 20 + 2 * block.d
        self._table = np.zeros((self.count, round_up(block.d, SUM_LANES) + SUM_LANES))
        self._most_tables = min(_MOST_TABLE_BYTES, block.memo.budget // 4) // self._table.nbytes
        self.assigner = Assigner(block, points, self._table)
        slots = self.assigner.job.slots
        self._move_rows = load_kernel("sums.move_rows", real=source.real)
        self._move_points, self._report = load_kernel("sums.move_points"), load_kernel("sums.report")
        self._job = Summation(
            source=source,
            weights=contiguous(block.weights),
            points=None,
            count=self.count,
            stride=self._table.shape[1],
            order=self.assigner.job.screen.order,
            slots=slots,
            summed=np.full(len(slots), -1, np.int32),
            tables=self._table,
            spoiled=np.empty(self.count, np.int32),
        )

    def restarted(self, block: Block, points: HostArray) -> "LloydState | None":
        """Turn to other rows, if they are laid out alike. Small batches would spend most of their time setting up."""
        job = self._job
        if len(points) != self.count or _layout(block) != self._layout:
            return None
        self.assigner.restart(block)
        job.source.values, job.source.scales = block.values, contiguous(block.scales)
        job.weights, job.points = contiguous(block.weights), None
        self._table[:], job.summed[:] = 0, -1
        return self

    def lloyd(self, points: HostArray) -> ClusterSums:
        job, moved = self._job, self.assigner.job.moved
        self.assigner.assign(points)
        job.previous, job.points = job.points, points
        if job.previous is None:
            self._sum(job.source.count)
        else:
            threads.run(self._move_points, job)
            self._sum(2 * int(moved[0]))
        moved[0] = 0
        job.report = report = np.empty(points.size + 2 * self.count + 1)
        threads.run(self._report, job)
        if report[-1]:
            self._rebuild()
            threads.run(self._report, job)
        weights, scatter = report[points.size : -self.count - 1], report[-self.count - 1 : -1]
        return ClusterSums(weights, report[: points.size].reshape(points.shape), scatter)

    def _rebuild(self) -> None:
        job, spoiled = self._job, self._job.spoiled.astype(bool)
        self._table[spoiled] = 0
        rows = spoiled[job.order[: self.count]][job.slots[: job.source.count]]
        np.putmask(job.summed[: job.source.count], rows, -1)
        self._sum(int(np.count_nonzero(rows)))

    def _sum(self, updates: int) -> None:
        """Share the rows out over tables of changes, which are then added in a fixed order."""
        job, table = self._job, self._table
        rows, width = job.source.count, job.source.width
        work = rows + updates * self._work_per_row
        wanted = table_count(work, table.size, self._most_tables, _LEAST_TASK_WORK)
        job.task_rows = round_up(-(-rows // wanted), PANEL)
        tasks = -(-rows // job.task_rows)
        if tasks > 1:
            job.tables = np.zeros((tasks, *table.shape))
        threads.run(self._move_rows, job, tasks, work, row_buffer_bytes(width))
        if tasks > 1:
            table += job.tables.sum(axis=0)
            job.tables = table
