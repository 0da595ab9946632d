"""PCA as a Gaussian, with equal noise in every direction that was not kept (Tipping and Bishop, 1999)."""

import math
from typing import NamedTuple

import numpy as np

from anyclust.algorithms.faults import check_sound
from anyclust.core.arrays import Array, HostArray, squared_lengths, to_host
from anyclust.core.block import Block
from anyclust.core.statistics import Total
from anyclust.core.tiling import tiles
from anyclust.rows import Rows


class Density(NamedTuple):
    mean: HostArray
    scales: HostArray
    components: HostArray
    variances: HostArray
    noise: float

    def floored(self, least: HostArray) -> "Density":
        """Raise variances to what rounding could give, so that the covariance has an inverse."""
        least = np.where(least > 0, least, 1.0)
        noise = self.noise or float(least.max() if least.size else 1.0)
        return self._replace(variances=np.maximum(self.variances, least), noise=noise)

    def covariance(self) -> HostArray:
        return self._matrix(self.variances, self.noise, self.scales)

    def precision(self) -> HostArray:
        return self._matrix(1 / self.variances, 1 / self.noise, 1 / self.scales)

    def _matrix(self, along: HostArray, elsewhere: float, scales: HostArray) -> HostArray:
        count, d = self.components.shape
        elsewhere = elsewhere if count < d else 0.0
        matrix: HostArray = (self.components.T * (along - elsewhere)) @ self.components + elsewhere * np.eye(d)
        matrix *= np.outer(scales, scales)
        return matrix

    def log_densities(self, block: Block) -> Array:
        wide, (count, d) = block.space.wide, self.components.shape
        spread = np.log(self.variances).sum() + (d - count) * math.log(self.noise) + 2 * np.log(self.scales).sum()
        deviations = np.sqrt(self.variances)[:, None]
        parts = self.mean, (self.components / self.scales / deviations).T, self.components * self.scales * deviations
        mean, whiten, restore, precisions = map(wide.put, (*parts, self.scales**-2 / self.noise))
        squares = wide.full(block.n, 0.0)
        # Small tiles keep the temporaries in cache. Wide rows get larger ones, or the products would be slow.
        for rows, tile in tiles(block, 8 * min(8 * d, max(d, 2048))):
            gaps = tile.exact() - mean
            along = gaps @ whiten
            squares[rows] = squared_lengths(along)
            if count < d:
                gaps -= along @ restore
                gaps *= gaps
                squares[rows] += gaps @ precisions
        check_sound(block, wide.xp.max(squares) < math.inf)
        return -0.5 * (squares + float(spread + d * math.log(2 * math.pi)))


def score_rows(rows: Rows, density: Density) -> Array:
    dtype = rows.dtype
    return rows.map(lambda block: (block.space.wide.put(density.log_densities(block), dtype),))[0]


def mean_score(rows: Rows, density: Density) -> float:
    def measure(block: Block) -> Total:
        wide = block.space.wide
        terms = density.log_densities(block), wide.full(block.n, 1.0)
        return Total(wide.xp.stack([wide.xp.sum(block.weighted(term)) for term in terms]))

    total, weight = to_host(rows.reduce(measure).amount)
    return float(total / weight)
