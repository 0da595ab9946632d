"""Searches for neighbours, as the host sees them."""

import sys

import numpy as np

from anyclust.algorithms.distances.points import Points
from anyclust.core.arrays import Array, HostArray, to_host
from anyclust.core.block import Block
from anyclust.core.pairs import Cloud, Metric
from anyclust.primitives.pairs import neighbours

NO_RADIUS = sys.float_info.max


def search(
    queries: Cloud,
    others: Cloud,
    metric: Metric,
    count: int = 1,
    *,
    rows: HostArray | None = None,
    radii: HostArray | float = NO_RADIUS,
) -> tuple[HostArray, HostArray]:
    """Return the indices and costs of `primitives.pairs.neighbours`, by default for all queries."""
    rows = np.arange(queries.block.n) if rows is None else rows
    limits = others.block.space.put(np.minimum(radii, NO_RADIUS, out=np.empty(len(rows))))
    indices, costs = neighbours(queries, rows, others, metric, count, limits)
    return to_host(indices), to_host(costs)


def list_length(block: Block, metric: Metric) -> int:
    """Return the neighbours worth listing at once. More spare later searches, which are dear without a space tree."""
    return 3 if block.d <= 3 and metric.between is None else 8


def stored_rows(points: Points, stored: Array) -> Block:
    """Return rows that were kept from a fit, ready to be searched for these later points."""
    return Block(points.block.space.put(stored, "float64"))
