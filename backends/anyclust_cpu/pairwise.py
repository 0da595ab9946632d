"""All distances between a block's rows and some points."""

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.block import Block
from anyclust_cpu import threads
from anyclust_cpu.jobs import PAIRWISE_LANES, Pairwise
from anyclust_cpu.loader import load_kernel
from anyclust_cpu.records import round_up
from anyclust_cpu.source import describe

_TASK_BYTES = 128 << 10


def pairwise(block: Block, points: HostArray, dtype: str, root: bool) -> HostArray:
    count, width = points.shape
    padded = np.zeros((round_up(count, PAIRWISE_LANES), width))
    padded[:count] = points
    distances = np.empty((block.n, count), dtype)
    job = Pairwise(
        source=describe(block),
        count=count,
        panels=padded.reshape(-1, PAIRWISE_LANES, width).transpose(0, 2, 1).copy(),
        task_rows=round_up(min(_TASK_BYTES // (8 * width) + 1, 64), 8),
        rooted=root,
        singles=distances if dtype == "float32" else None,
        doubles=distances if dtype == "float64" else None,
    )
    threads.run(
        load_kernel("pairwise.pairwise", real=job.source.real),
        job,
        tasks=-(-block.n // job.task_rows),
        work=block.n * padded.shape[0] * (2 + width / 6),
        scratch_bytes=8 * (width + 8) * (job.task_rows + 1),
    )
    return distances
