"""Nearest points, with distance bounds that carry over from one pass to the next.

Each row keeps an upper bound on the distance to its own point, and a lower bound for each group
of points (Ding et al., "Yinyang K-Means", 2015). With one group that is Hamerly's method.
"""

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.block import Block
from anyclust_cpu import threads
from anyclust_cpu.buffers import aligned_empty, contiguous
from anyclust_cpu.jobs.centres import NARROW_WIDTH, Assignment, Neighbourhood
from anyclust_cpu.jobs.screen import MOST_SPAN
from anyclust_cpu.jobs.source import SUM_LANES, Source
from anyclust_cpu.loader import load_kernel
from anyclust_cpu.processor import PANEL
from anyclust_cpu.screen import ScreenBuilder, narrow_kernel
from anyclust_cpu.source import centring, describe

_GROUP_WORK = 1280  # the words in a group's panels that repay keeping a bound for it
_FREE_GROUPS = 2  # the memo's budget leaves out a few numbers per row
_LEAST_GROUPED_WORK = 2e7  # below this many products a pass, sorting points into groups takes too long


class Assigner:
    """Assigns one block's rows to `points`, and later to the same number of moved points.

    `sums` is the table of a `Summation`. Without one this serves a single pass, and keeps nothing per row.
    """

    def __init__(self, block: Block, points: HostArray, sums: HostArray | None = None) -> None:
        count, is_kept = len(points), sums is not None
        is_narrow = block.d <= NARROW_WIDTH and count <= _most_narrow_points(block.d, is_kept)
        source = describe(block, by_panel=is_narrow)
        is_grouped = is_kept and block.memo.spares is None
        if is_narrow:
            size = max(1 << (count - 1).bit_length(), PANEL)
        else:
            size = _group_size(source, count, block.memo.budget) if is_grouped else MOST_SPAN
        groups = -(-count // size)
        self._builder = ScreenBuilder(
            source, count, _group_order(points, size) if is_grouped and groups > 1 else None, is_narrow
        )
        self._kernel = narrow_kernel("assign", block.d) if is_narrow else self._builder.kernel("assign.assign")
        self._is_narrow = is_narrow
        self._points: HostArray | None = None
        self._neighbourhood: Neighbourhood | None = None
        chunk_rows = self._builder.chunk_rows(block.n)
        self._tasks, self._work = -(-block.n // chunk_rows), block.n * self._builder.work_per_row()
        self._scratch = 0 if is_narrow else self._builder.scratch_bytes(chunk_rows)
        self.job = Assignment(
            source=source,
            screen=self._builder.screen,
            chunk_rows=chunk_rows,
            groups=groups,
            group_shift=size.bit_length() - 1,
        )
        if is_narrow:
            self.job.centred_source = centring(block, self.job.screen)
        if sums is not None:
            self._keep_bounds(sums)
        elif not is_narrow:
            self._scratch += 4 * chunk_rows * (groups + 2)

    def _keep_bounds(self, sums: HostArray) -> None:
        job, drifts = self.job, self._builder.drifts
        rows = self._tasks * job.chunk_rows
        job.slots, job.upper = aligned_empty(rows, np.int32), aligned_empty(rows, np.float32)
        job.lower, job.moved = aligned_empty(rows * job.groups, np.float32), np.zeros(1, np.int64)
        if self._is_narrow:
            job.neighbourhoods = table = np.empty((len(sums), 4), np.float32)
            totals, stride = sums[0, -SUM_LANES:], sums.shape[1]
            self._neighbourhood = Neighbourhood(
                screen=job.screen, drifts=drifts, totals=totals, totals_stride=stride, table=table
            )
        else:
            job.drifts, job.group_drifts = drifts, np.empty(job.groups, np.float32)

    def restart(self, block: Block) -> None:
        """Turn to other rows of the same layout."""
        self._points = None
        for source in (self.job.source, self.job.centred_source) if self._is_narrow else (self.job.source,):
            source.values, source.scales = block.values, contiguous(block.scales)

    def assign(self, points: HostArray) -> None:
        job, count = self.job, len(points)
        job.fresh = self._builder.fill(points, self._points) or self._points is None
        if job.fresh and self._is_narrow:
            job.centred_source.scale = job.screen.scale
        self._points = points
        if not job.fresh and self._neighbourhood is not None:
            kernel, work = load_kernel("narrow.fill_neighbourhoods"), count * (points.size + 8 * count) / 6
            threads.run(kernel, self._neighbourhood, -(-count // PANEL), work)
        elif not job.fresh:
            np.maximum.reduceat(job.drifts, np.arange(0, count, 1 << job.group_shift), out=job.group_drifts)
        threads.run(self._kernel, job, self._tasks, self._work, self._scratch)

    def label(self, points: HostArray, distances: HostArray | None = None) -> HostArray:
        labels = np.empty(self.job.source.count, np.int32)
        self.job.labels, self.job.distances = labels, distances
        self.assign(points)
        self.job.labels = self.job.distances = None
        return labels


def _most_narrow_points(width: int, is_kept: bool) -> int:
    """Return up to how many points the narrow kernel is the quicker.

    It has no int16 screen, keeps one lower bound a row, and puts a point's number in a score's low bits.
    """
    if width >= 24:
        return 1024 // width
    return 4096 if not is_kept else 1024 if width <= 4 else 256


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
    centred /= max(centred.max(), -centred.min())
    centred = np.nan_to_num(centred.astype(np.float32), copy=False)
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
