"""Rows against centres."""

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.block import Block
from anyclust.core.pairs import SQUARES, Metric
from anyclust.core.statistics import ClusterSums
from anyclust_cpu import pairs
from anyclust_cpu.buffers import contiguous
from anyclust_cpu.centres.bounds import Assigner
from anyclust_cpu.centres.sums import LloydState, direct_lloyd
from anyclust_cpu.centres.sweeps import gains, is_worth_screening, rank, shorten

__all__ = ["gains", "labels", "lloyd", "nearest", "pairwise", "rank", "shorten"]

_MOST_DIRECT_WORK = 150_000


def _lloyd_state(block: Block, points: HostArray) -> LloydState | None:
    state = block.memo.get(LloydState)
    return state if state is not None and state.count == len(points) else None


def lloyd(block: Block, points: HostArray) -> ClusterSums:
    if block.n * len(points) * (block.d + 16) <= _MOST_DIRECT_WORK:
        return direct_lloyd(block, contiguous(points))
    spares = block.memo.spares
    if spares is None:
        state = _lloyd_state(block, points) or block.memo.keep(LloydState(block, points))
    else:
        spare = spares.get(LloydState)
        state = (spare and spare.restarted(block, points)) or spares.keep(LloydState(block, points))
    return state.lloyd(contiguous(points))


def _label(block: Block, points: HostArray, distances: HostArray | None) -> HostArray:
    state = _lloyd_state(block, points)
    assigner = Assigner(block, points) if state is None else state.assigner
    return assigner.label(contiguous(points), distances)


def _is_small(block: Block, points: HostArray) -> bool:
    return not is_worth_screening(block, max(len(points), 4))


def labels(block: Block, points: HostArray) -> HostArray:
    return rank(block, points, 1)[0][:, 0] if _is_small(block, points) else _label(block, points, None)


def nearest(block: Block, points: HostArray) -> tuple[HostArray, HostArray]:
    if _is_small(block, points):
        return rank(block, points, 1)
    distances = np.empty((block.n, 1))
    return _label(block, points, distances)[:, None], distances


def pairwise(block: Block, points: HostArray, dtype: str, root: bool) -> HostArray:
    return pairs.pairwise(block, points, Metric(SQUARES, root), dtype)
