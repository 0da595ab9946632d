"""Distances in any metric, by differences: ROWS listed rows against a panel that has another row in each lane."""

from typing import Any

import numpy as np

from anyclust.core.pairs import CHEBYSHEV, GOWER, HAMMING, MANHATTAN, SQUARES
from anyclust_cpu.kernels.language import compiled
from anyclust_cpu.kernels.tiles import ROWS, spread
from anyclust_cpu.kernels.vectors import Vector, convert, full, load, magnitude, maximum, minimum, where
from anyclust_cpu.records import Pointer


@compiled
def accumulate(metric: int, so_far: Vector, gaps: Vector) -> Vector:
    """Take in one more column. The result never falls as a gap grows, so gaps to a box give a bound."""
    if metric == SQUARES:
        return so_far + gaps * gaps
    if metric == MANHATTAN:
        return so_far + magnitude(gaps)
    if metric == CHEBYSHEV:
        return maximum(magnitude(gaps), so_far)
    if metric == HAMMING:
        return where(gaps != 0, so_far + 1, so_far)
    return where(magnitude(gaps) <= np.inf, so_far + minimum(magnitude(gaps), 1), so_far)


@compiled
def measure(job: Any, rows: Pointer, listed: Pointer, panel: Pointer) -> Vector:
    """`job` gives the metric, the width and the lanes."""
    sums = counted = convert(full(0.0, job.lanes, ROWS), rows)
    column = 0
    while True:
        gaps = spread(rows + column, listed, job.width, job.lanes) - load(panel + column * job.lanes, job.lanes)
        sums, column = accumulate(job.metric, sums, gaps), column + 1
        if job.metric == GOWER:
            counted = where(magnitude(gaps) <= np.inf, counted + 1, counted)
        if column == job.width:
            break
    if job.metric == GOWER:
        return where(counted > 0, sums / counted, 1)
    return sums / job.width if job.metric == HAMMING else sums
