"""Nearest points, with distance bounds that carry over from one pass to the next.

Each row keeps an upper bound on the distance to its own point, and a lower bound for each group
of points (Ding et al., "Yinyang K-Means", 2015). With one group that is Hamerly's method.
"""

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust_cpu import threads
from anyclust_cpu.jobs import MOST_SPAN, Assignment, Source
from anyclust_cpu.processor import PANEL
from anyclust_cpu.records import aligned_empty
from anyclust_cpu.screen import ScreenBuilder

_GROUP_WORK = 512  # the words in a group's panels that repay keeping a bound for it
_FREE_GROUPS = 2  # the memo's budget leaves out a few numbers per row
_LEAST_GROUPED_WORK = 2e7  # below this many products a pass, sorting points into groups takes too long


class Assigner:
    """Assigns one block's rows to `points`, and later to the same number of moved points.

    With a `budget` of None it serves one pass, and keeps nothing per row.
    """

    def __init__(self, source: Source, points: HostArray, budget: int | None) -> None:
        count = len(points)
        size = MOST_SPAN if budget is None else _group_size(source, count, budget)
        groups = -(-count // size)
        order = _group_order(points, size) if budget is not None and groups > 1 else None
        self._builder = builder = ScreenBuilder(source, count, order)
        self._kernel = builder.kernel("assign.assign")
        self._points: HostArray | None = None
        self._group_starts = np.arange(0, count, size)
        chunk_rows = builder.chunk_rows(source.count)
        self._tasks = -(-source.count // chunk_rows)
        self._scratch = builder.scratch_bytes(chunk_rows)
        self._work = source.count * builder.work_per_row()
        self.job = job = Assignment(
            source=source,
            screen=builder.screen,
            chunk_rows=chunk_rows,
            groups=groups,
            group_shift=size.bit_length() - 1,
            drifts=builder.drifts,
            group_drifts=np.zeros(groups, np.float32),
        )
        if budget is None:
            self._scratch += 4 * chunk_rows * (groups + 2)
        else:
            rows = self._tasks * chunk_rows
            job.slots, job.upper = aligned_empty(rows, np.int32), aligned_empty(rows, np.float32)
            job.lower, job.moved = aligned_empty(rows * groups, np.float32), np.zeros(1, np.int64)

    def assign(self, points: HostArray) -> None:
        rescaled = self._builder.fill(points, self._points)
        self.job.fresh = rescaled or self._points is None
        if not self.job.fresh:
            np.maximum.reduceat(self._builder.drifts, self._group_starts, out=self.job.group_drifts)
        self._points = points
        threads.run(self._kernel, self.job, tasks=self._tasks, work=self._work, scratch_bytes=self._scratch)

    def label(self, points: HostArray, distances: HostArray | None = None) -> HostArray:
        labels = np.empty(self.job.source.count, np.int32)
        self.job.labels, self.job.distances = labels, distances
        self.assign(points)
        self.job.labels = self.job.distances = None
        return labels


def _group_size(source: Source, count: int, budget: int) -> int:
    most = _FREE_GROUPS + budget // (4 * source.count)
    if source.count * count * (source.width + 8) < _LEAST_GROUPED_WORK:
        most = 1
    size = max(PANEL, _GROUP_WORK // (source.width + 8), -(-count // most))
    return 1 << (size - 1).bit_length()


def _group_order(points: HostArray, size: int) -> HostArray:
    """Order points so that each run of `size` lies close together, by halving along the main axis."""
    order = np.arange(len(points), dtype=np.int32)
    # Any order gives right labels, so precision is no concern here.
    centred = points - points[0]
    centred = np.nan_to_num(centred / np.abs(centred).max(), copy=False).astype(np.float32)
    pending = [order]
    while pending:
        part = pending.pop()
        if len(part) <= size:
            continue
        cloud = centred[part]
        cloud -= cloud.mean(axis=0)
        axis = cloud[np.einsum("ij,ij->i", cloud, cloud).argmax()]
        for _ in range(3):  # einsum, because BLAS would leave its threads spinning against ours
            along = np.einsum("ij,j->i", cloud, axis)
            axis = np.einsum("ij,i->j", cloud, along / (np.abs(along).max() + 1e-30))
        part[:] = part[np.argsort(along, stable=True)]
        middle = -(-len(part) // size) // 2 * size
        pending += [part[:middle], part[middle:]]
    return order
