"""Rows of numbers and categories against prototypes."""

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.prototypes import MixedBlock, PrototypeSums, Tally
from anyclust_cpu import threads
from anyclust_cpu.buffers import contiguous, round_up
from anyclust_cpu.jobs.prototypes import LANES, Matching
from anyclust_cpu.loader import load_kernel
from anyclust_cpu.tasks import table_count

_LEAST_TASK_WORK = 100_000
_SMALL_TABLE, _LARGE_TABLE = 1 << 14, 1 << 20  # weights for one column of codes


def _job(block: MixedBlock, points: HostArray, task_size: int = 0) -> tuple[Matching, int]:
    """Return the job and its tasks, each of which has `task_size` sums of its own."""
    p = block.numbers.shape[1]
    job = Matching(
        rows=block.n,
        code_width=block.d - p,
        number_width=p,
        codes=contiguous(block.values.T),
        numbers=contiguous(block.numbers.T),
        weights=contiguous(block.weights),
        factors=contiguous(block.blend.factors),
        gamma=block.blend.gamma,
        count=len(points),
        points=contiguous(points),
        point_codes=points[:, p:].astype(block.values.dtype, order="C"),
    )
    wanted = table_count(_work(job), task_size, least_work=_LEAST_TASK_WORK)
    job.task_rows = round_up(-(-block.n // wanted), LANES)
    return job, -(-block.n // job.task_rows)


def _work(job: Matching) -> float:
    return job.rows * (job.count * (0.7 + job.code_width / 16 + job.number_width / 3) + job.code_width / 2)


def _run(job: Matching, tasks: int) -> None:
    kernel = load_kernel("prototypes.match", real=job.codes.dtype.name)
    threads.run(kernel, job, tasks, _work(job), 8 * LANES * (job.code_width + job.number_width))


def nearest(block: MixedBlock, points: HostArray) -> tuple[HostArray, HostArray]:
    job, tasks = _job(block, points)
    job.labels, job.least = np.empty((block.n, 1), np.int32), np.empty((block.n, 1))
    _run(job, tasks)
    return job.labels, job.least


def labels(block: MixedBlock, points: HostArray) -> HostArray:
    found, least = nearest(block, points)
    found[least == np.inf] = -1
    return found[:, 0]


def shorten(block: MixedBlock, points: HostArray, reach: HostArray) -> HostArray:
    return np.minimum(reach, nearest(block, points)[1][:, 0], out=reach)


def gains(block: MixedBlock, points: HostArray, reach: HostArray) -> HostArray:
    job, tasks = _job(block, points, len(points) * LANES)
    job.reach, job.gains = contiguous(reach), np.zeros((tasks, len(points), LANES))
    _run(job, tasks)
    totals: HostArray = job.gains.sum(axis=(0, 2))
    return totals


def pairwise(block: MixedBlock, points: HostArray, dtype: str, root: bool) -> HostArray:
    job, tasks = _job(block, points)
    job.distances = np.empty((len(points), block.n))
    _run(job, tasks)
    return np.ascontiguousarray((np.sqrt(job.distances) if root else job.distances).T, dtype)


def lloyd(block: MixedBlock, points: HostArray) -> PrototypeSums:
    """Columns with few categories are tallied in tables, and the others by sorting."""
    k, sizes, starts, heads = len(points), block.blend.sizes, block.blend.starts, 3 + 2 * block.numbers.shape[1]
    is_tabled = k * sizes <= min(max(block.n, _SMALL_TABLE), _LARGE_TABLE)
    tabled = np.flatnonzero(is_tabled)
    widths = sizes[tabled]
    places, width = widths.cumsum() - widths, int(widths.sum())
    job, tasks = _job(block, points, k * (heads + width))
    job.tables, job.table_width = np.zeros((tasks, k, heads + width)), heads + width
    job.tallied, job.tallied_count = np.array([tabled, heads + places], np.int64).T.copy(), len(tabled)
    if len(tabled) < len(sizes):
        job.labels, job.least = np.empty(block.n, np.int32), np.empty(block.n)
    _run(job, tasks)
    table = job.tables.sum(axis=0)
    is_seen = table[:, heads:] > 0
    keys = np.arange(k)[:, None] * starts[-1] + (np.repeat(starts[tabled] - places, widths) + np.arange(width))
    tallies = [Tally(keys[is_seen], table[:, heads:][is_seen])]
    for column in np.flatnonzero(~is_tabled):
        tallies.append(Tally.of(job.labels * starts[-1] + starts[column] + block.values[:, column], block.weights))
    return PrototypeSums.unpack(table[:, :heads], Tally.joined(tallies))
