"""The primitives of `anyclust.core.contract.pairs`."""

from anyclust.core.arrays import Array, HostArray
from anyclust.core.block import Block
from anyclust.core.contract.pairs import Pairs
from anyclust.core.pairs import Cloud, Metric
from anyclust.primitives.dispatch import backend_for


def _backend(block: Block, metric: Metric, primitive: str) -> Pairs:
    backend: Pairs = backend_for(block, "pairs", primitive, is_portable=metric.between is not None)
    return backend


def pairwise(block: Block, points: Array, metric: Metric, dtype: str = "float64") -> Array:
    return _backend(block, metric, "pairwise").pairwise(block, points, metric, dtype)


def condensed(block: Block, metric: Metric) -> HostArray:
    return _backend(block, metric, "condensed").condensed(block, metric)


def cluster_distances(block: Block, sizes: HostArray, metric: Metric) -> tuple[Array, Array]:
    return _backend(block, metric, "cluster_distances").cluster_distances(block, sizes, metric)


def neighbours(
    queries: Cloud, rows: HostArray, others: Cloud, metric: Metric, count: int, radii: Array
) -> tuple[Array, Array]:
    return _backend(others.block, metric, "neighbours").neighbours(queries, rows, others, metric, count, radii)


def has_weight_within(queries: Block, others: Block, metric: Metric, radius: float, enough: float) -> Array:
    return _backend(others, metric, "has_weight_within").has_weight_within(queries, others, metric, radius, enough)
