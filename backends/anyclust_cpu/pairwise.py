"""Passes that need every distance."""

import numpy as np

from anyclust.core.arrays import HostArray, result_dtype
from anyclust.core.block import Block
from anyclust.core.pairs import SQUARES, Metric
from anyclust_cpu import threads
from anyclust_cpu.loader import load_kernel
from anyclust_cpu.pairs_jobs import LANES, ClusterDistances, Pairwise
from anyclust_cpu.records import round_up
from anyclust_cpu.source import contiguous, describe

_TASK_BYTES = 128 << 10
_MOST_TASK_WORK = 200_000_000  # so that Ctrl-C is seen soon


def pairwise(block: Block, points: HostArray, dtype: str, root: bool) -> HostArray:
    return all_distances(block, points, Metric(SQUARES, root), dtype)


def all_distances(block: Block, points: HostArray, metric: Metric, dtype: str) -> HostArray:
    return _fill(np.empty((block.n, len(points)), dtype), block, points, metric)


def condensed(block: Block, metric: Metric) -> HostArray:
    return _fill(np.empty(block.n * (block.n - 1) // 2), block, block.exact(), metric)


def _task_rows(width: int, work_per_row: float, unit: int) -> int:
    return round_up(int(min(_TASK_BYTES // (8 * width), _MOST_TASK_WORK // work_per_row, 63)) + 1, unit)


def _fill(distances: HostArray, block: Block, points: HostArray, metric: Metric) -> HostArray:
    count, width = points.shape
    whole, work = count // LANES, round_up(count, LANES) * (2 + width / 6)
    panels = np.zeros((-(-count // LANES), width, LANES))
    panels[:whole] = points[: whole * LANES].reshape(whole, LANES, width).mT
    panels[whole:, :, : count % LANES] = points[whole * LANES :].T
    job = Pairwise(
        source=describe(block),
        count=count,
        width=width,
        panels=panels,
        task_rows=_task_rows(width, work, LANES),
        rooted=metric.is_rooted,
        is_condensed=distances.ndim == 1,
        singles=distances if distances.dtype == np.float32 else None,
        doubles=distances if distances.dtype == np.float64 else None,
    )
    kernel = load_kernel("pairwise.pairwise", real=job.source.real, metric=metric.kind, lanes=LANES)
    threads.run(kernel, job, -(-block.n // job.task_rows), block.n * work, 8 * (width + 8) * (job.task_rows + 1))
    return distances


def cluster_distances(block: Block, sizes: HostArray, metric: Metric) -> tuple[HostArray, HostArray]:
    real, labels = result_dtype(block.values), contiguous(block.targets)
    lanes, work = LANES * (2 if real == "float32" else 1), (block.n + 8 * len(sizes)) * (2 + block.d / 8)
    # NumPy sorts 16-bit keys by radix.
    order = np.argsort(labels.astype(np.uint16) if len(sizes) < 1 << 16 else labels, stable=True)
    job = ClusterDistances(
        points=np.require(block.values, real, "CA"),
        count=block.n,
        width=block.d,
        rooted=metric.is_rooted,
        labels=labels,
        order=np.concatenate([order, np.zeros(LANES)], dtype=np.int32, casting="unsafe"),
        starts=np.concatenate([[0], sizes.cumsum()], dtype=np.int64),
        clusters=len(sizes),
        task_rows=_task_rows(block.d, work, lanes),
        own=np.empty(block.n),
        other=np.full(block.n, np.inf),
    )
    kernel = load_kernel("pairwise.cluster_distances", real=real, metric=metric.kind, lanes=lanes)
    threads.run(kernel, job, -(-block.n // job.task_rows), block.n * work, 8 * (block.d + 1) * job.task_rows)
    return job.own, job.other
