"""Sparse rows against centres."""

from typing import Any

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.block import LastLabels
from anyclust.core.sparse import LEAST_SHARE, SUM_ROUNDING, SparseBlock
from anyclust.core.statistics import ClusterSums
from anyclust_cpu import threads
from anyclust_cpu.buffers import aligned_empty, contiguous, round_up
from anyclust_cpu.jobs.sparse import LANES, SparsePass, SparseRows
from anyclust_cpu.loader import load_kernel

_MOST_TASKS, _LEAST_TASK_ROWS = 256, 16
_TASK_CELLS = 32_768  # of the table, which stay in the cache while a task fills them


class _Table:
    """A block's memo: room for the transposed points, since fresh pages cost more than filling them."""

    def __init__(self, cells: int) -> None:
        self.cells = aligned_empty(cells, np.float64)


def _surveyed(block: SparseBlock, values: Any) -> SparseRows:
    rows = SparseRows(
        count=block.n,
        width=block.d,
        starts=contiguous(np.asarray(values.indptr, np.int64)),
        columns=contiguous(np.asarray(values.indices, np.int32)),
        values=contiguous(values.data),
        scales=contiguous(block.scales),
        weights=contiguous(block.weights),
        squares=np.empty(block.n),
        faults=np.zeros(2, np.int64),
        real=values.dtype.name,
    )
    threads.run(load_kernel("sparse.survey", real=rows.real), rows, scratch_bytes=4 * block.d)
    if rows.faults[1]:
        raise ValueError(f"The sparse matrix X has a column index outside 0 to {block.d - 1}.")
    return rows


def _rows(block: SparseBlock) -> SparseRows:
    rows = block.memo.get(SparseRows) or _surveyed(block, block.values)
    if rows.faults[0]:
        values = block.values.copy()
        values.sum_duplicates()
        rows = _surveyed(block, values)
    return block.memo.keep(rows)


def _job(block: SparseBlock, points: HostArray, **results: Any) -> SparsePass:
    count, stride = len(points), round_up(len(points), LANES)
    job = SparsePass(
        rows=_rows(block),
        task_rows=max(-(-block.n // _MOST_TASKS), _LEAST_TASK_ROWS),
        count=count,
        stride=stride,
        points=contiguous(points),
        point_squares=np.zeros(stride),
        least_share=LEAST_SHARE,
        rounding=SUM_ROUNDING,
        **results,
    )
    _run("measure_points", job, count, points.size)
    if count > 1 and 2 * block.values.nnz > block.d:
        memo = block.memo.spares or block.memo
        table = memo.get(_Table)
        if table is None or len(table.cells) < block.d * stride:
            table = memo.keep(_Table(block.d * stride))
        job.table, job.task_columns = table.cells, max(_TASK_CELLS // stride, LANES)
        _run("transpose", job, -(-block.d // job.task_columns), 2 * block.d * stride)
    return job


def _run(kernel: str, job: SparsePass, tasks: int, work: float, scratch_bytes: int = 0) -> None:
    threads.run(load_kernel(f"sparse.{kernel}", real=job.rows.real), job, tasks, work, scratch_bytes)


def _tasks(job: SparsePass) -> int:
    return -(-job.rows.count // job.task_rows)


def _sweep(job: SparsePass) -> SparsePass:
    rows = job.rows
    work = rows.starts[-1] * (4 + job.count / 2) + 4 * rows.count * job.count
    _run("sweep", job, _tasks(job), work, 8 * (job.stride + rows.width + LANES))
    return job


def _labelled(block: SparseBlock, points: HostArray) -> SparsePass:
    return _sweep(_job(block, points, labels=np.empty(block.n, np.int32), least=np.empty(block.n)))


def labels(block: SparseBlock, points: HostArray) -> HostArray:
    known = LastLabels.recall(block, points)
    return np.asarray(_labelled(block, points).labels if known is None else known)


def nearest(block: SparseBlock, points: HostArray) -> tuple[HostArray, HostArray]:
    job = _labelled(block, points)
    return job.labels[:, None], job.least[:, None]


def shorten(block: SparseBlock, points: HostArray, reach: HostArray) -> HostArray:
    return np.minimum(reach, _labelled(block, points).least, out=reach)


def gains(block: SparseBlock, points: HostArray, reach: HostArray) -> HostArray:
    job = _job(block, points, reach=contiguous(reach))
    job.gains = np.zeros((_tasks(job), job.stride))
    totals: HostArray = _sweep(job).gains[:, : job.count].sum(axis=0)
    return totals


def pairwise(block: SparseBlock, points: HostArray, dtype: str, root: bool) -> HostArray:
    result = np.empty((block.n, len(points)), dtype)
    _sweep(_job(block, points, rooted=root, **{"singles" if dtype == "float32" else "doubles": result}))
    return result


def lloyd(block: SparseBlock, points: HostArray) -> ClusterSums:
    job = _labelled(block, points)
    block.memo.keep(LastLabels(points, job.labels))
    job.offsets, job.totals = np.empty(points.shape), np.empty((2, job.count))
    _run("add_up", job, job.count, 3 * block.values.nnz + 2 * points.size + block.n * job.count, 8 * (block.n + LANES))
    return ClusterSums(job.totals[0], job.offsets, job.totals[1])
