"""Rows against rows, in any metric. Blocks are in a space that has float64, unless they go to `pairwise`."""

from typing import Protocol

from anyclust.core.arrays import Array, HostArray
from anyclust.core.block import Block
from anyclust.core.pairs import Cloud, Metric


class Pairs(Protocol):
    def pairwise(self, block: Block, points: Array, metric: Metric, dtype: str) -> Array:
        """Return all (n, k) distances to float64 points, rounded to `dtype`."""

    def condensed(self, block: Block, metric: Metric) -> HostArray:
        """Return the float64 distances of each row to every later row, end to end, on the host."""

    def cluster_distances(self, block: Block, sizes: HostArray, metric: Metric) -> tuple[Array, Array]:
        """Return each row's sum of distances to its own cluster, and its least mean distance to another.

        `block.targets` are the clusters, and `sizes` counts their rows. float32 rows may be measured in float32.
        """

    def neighbours(
        self, queries: Cloud, rows: HostArray, others: Cloud, metric: Metric, count: int, radii: Array
    ) -> tuple[Array, Array]:
        """Return indices (int32) and costs, each (len(rows), count), of the cheapest others of some queries.

        `rows` are distinct. `radii` has the greatest cost allowed for each, and is finite. The order is by
        cost, then index. Places that are left over hold -1 and infinity.
        """

    def has_weight_within(self, queries: Block, others: Block, metric: Metric, radius: float, enough: float) -> Array:
        """Return whether the others at an unrooted distance up to `radius` from each query weigh `enough`."""
