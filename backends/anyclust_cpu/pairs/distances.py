"""Passes that need every distance."""

import itertools

import numpy as np

from anyclust.core.arrays import HostArray, result_dtype
from anyclust.core.block import Block
from anyclust.core.pairs import Metric
from anyclust_cpu import threads
from anyclust_cpu.buffers import aligned_empty, round_up
from anyclust_cpu.jobs.pairs import LANES, DistanceSums, Pairwise
from anyclust_cpu.loader import load_kernel
from anyclust_cpu.source import describe

_TASK_BYTES = 128 << 10
_PIECE_ROWS, _MOST_PANEL_ROWS = 256, 512
_MOST_TASK_WORK = 200_000_000  # so that Ctrl-C is seen soon


def pairwise(block: Block, points: HostArray, metric: Metric, dtype: str) -> HostArray:
    return _fill(np.empty((block.n, len(points)), dtype), block, points, metric)


def condensed(block: Block, metric: Metric) -> HostArray:
    return _fill(np.empty(block.n * (block.n - 1) // 2), block, block.exact(), metric)


def _panels(points: HostArray, lanes: int, dtype: str) -> HostArray:
    (count, width), whole = points.shape, len(points) // lanes
    panels = aligned_empty(round_up(count, lanes) * width, dtype).reshape(-1, width, lanes)
    panels[:whole] = points[: whole * lanes].reshape(whole, lanes, width).mT
    panels[whole:] = 0
    panels[whole:, :, : count % lanes] = points[whole * lanes :].T
    return panels


def _fill(distances: HostArray, block: Block, points: HostArray, metric: Metric) -> HostArray:
    count, width = points.shape
    work = round_up(count, LANES) * (2 + width / 6)
    job = Pairwise(
        source=describe(block),
        count=count,
        width=width,
        panels=_panels(points, LANES, "float64"),
        task_rows=round_up(int(min(_TASK_BYTES // (8 * width), _MOST_TASK_WORK // work, 63)) + 1, LANES),
        rooted=metric.is_rooted,
        is_condensed=distances.ndim == 1,
        singles=distances if distances.dtype == np.float32 else None,
        doubles=distances if distances.dtype == np.float64 else None,
    )
    kernel = load_kernel("pairwise.pairwise", real=job.source.real, metric=metric.kind, lanes=LANES)
    threads.run(kernel, job, -(-block.n // job.task_rows), block.n * work, 8 * (width + 8) * (job.task_rows + 1))
    return distances


def cluster_distances(block: Block, sizes: HostArray, metric: Metric) -> tuple[HostArray, HostArray]:
    """Measure each cluster against itself and the later ones, with the rows in order of cluster."""
    # NumPy sorts 16-bit keys by radix.
    order = np.argsort(np.asarray(block.targets, np.uint16 if len(sizes) < 1 << 16 else np.int32), stable=True)
    ends = np.concatenate([[0], sizes.cumsum()])
    starts = np.union1d(ends, np.arange(0, block.n, _PIECE_ROWS))
    first_pieces, real = starts.searchsorted(ends), result_dtype(block.values)
    job = DistanceSums(
        points=np.require(block.values, real, ["C", "A"]),
        width=block.d,
        rooted=metric.is_rooted,
        order=np.concatenate([order, np.zeros(LANES)], dtype=np.int32, casting="unsafe"),
    )
    own, other, lanes = np.empty(block.n), np.full(block.n, np.inf), LANES * (2 if real == "float32" else 1)
    kernel = load_kernel("pairwise.distance_sums", real=real, metric=metric.kind, lanes=lanes)
    step = round_up(min(_TASK_BYTES // job.points[0].nbytes + 1, _MOST_PANEL_ROWS), lanes)
    for cluster, (start, stop) in enumerate(itertools.pairwise(ends.tolist())):
        job.starts, job.of_rows = starts[first_pieces[cluster] :], np.zeros(block.n)
        for first in range(start, stop, step):
            rows = order[first : min(first + step, stop)]
            job.count, job.panels = len(rows), _panels(job.points[rows], lanes, real)
            job.of_pieces = np.zeros((len(job.starts) - 1, round_up(len(rows), lanes)))
            threads.run(kernel, job, len(job.of_pieces), (block.n - start) * (len(rows) + lanes) * (2 + block.d / 8))
            sums = np.add.reduceat(job.of_pieces, first_pieces[cluster:-1] - first_pieces[cluster])[:, : len(rows)]
            least = (sums[1:] / sizes[cluster + 1 :, None]).min(axis=0, initial=np.inf)
            own[rows], other[rows] = sums[0], np.minimum(other[rows], least)
        other[order[stop:]] = np.minimum(other[order[stop:]], job.of_rows[stop:] / (stop - start))
    return own, other
