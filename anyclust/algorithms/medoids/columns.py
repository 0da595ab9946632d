"""Columns of the matrix of distances, which is never made whole unless that saves much time."""

import math
from dataclasses import replace

import numpy as np

from anyclust.algorithms.distances.points import Points
from anyclust.core.arrays import Array, HostArray, to_host
from anyclust.core.block import Block
from anyclust.core.config import settings
from anyclust.core.pairs import Metric
from anyclust.core.tiling import spans, tiles
from anyclust.primitives.pairs import pairwise

_SLAB_CELLS, _NARROWEST, _WIDEST = 1 << 18, 64, 256
# Fewer columns than this are measured again sooner than fresh memory is written and read back.
_DEAR_WIDTH = 32
_SMALL_CACHE, _LARGE_CACHE = 48 << 20, 2 << 30


class Columns:
    """The distances from some rows to any others. If `metric` is None, the block's values are those distances."""

    def __init__(self, block: Block, metric: Metric | None) -> None:
        self.block, self.metric, self.space, self.n = block, metric, block.space, block.n
        self.weights = np.ones(block.n) if block.weights is None else to_host(block.weights)
        width = min(max(_SLAB_CELLS // block.n // 16 * 16, _NARROWEST), _WIDEST)
        self.spans = list(spans(block.n, width))
        is_dear = metric is not None and (metric.between is not None or block.d >= _DEAR_WIDTH)
        self._most_kept = (settings().memory or (_LARGE_CACHE if is_dear else _SMALL_CACHE)) // (8 * width * block.n)
        self._kept: dict[int, Array] = {}

    @staticmethod
    def of(points: Points) -> "Columns":
        if points.matrix is None:
            return Columns(points.block, points.metric)
        return Columns(Block(points.matrix, points.block.weights), None)

    def targets(self, indices: HostArray) -> Array:
        """Return what stands for these rows when others are measured against them."""
        return indices if self.metric is None else self.block.take(indices).exact()

    def to(self, targets: Array, dtype: str = "float64") -> Array:
        """Return the distances from every row to each of `targets`."""
        return self._measure(self.block, targets, dtype)

    def at(self, indices: HostArray) -> HostArray:
        return to_host(self.to(self.targets(indices)))

    def slab(self, span: slice) -> Array:
        """Return the columns of one of `spans`."""
        if self.metric is None:
            return self.block.values[:, span]
        if (slab := self._kept.get(span.start)) is None:
            slab = self.to(self.block.part(span).exact())
            if len(self._kept) < self._most_kept:
                self._kept[span.start] = slab
        return slab

    def nearest(self, targets: Array) -> tuple[Array, Array]:
        """Return the index (int32) of each row's nearest target, and its distance."""
        space, xp = self.space, self.space.xp
        labels, least = space.full(self.n, 0, "int32"), space.full(self.n, math.inf)
        for rows, tile in tiles(self.block, 8 * targets.shape[0]):
            distances = self._measure(tile, targets, "float64")
            found = xp.argmin(distances, axis=1, keepdims=True)
            labels[rows] = space.put(found[:, 0], "int32")
            least[rows] = xp.take_along_axis(distances, found, axis=1)[:, 0]
        return labels, least

    def among(self, indices: HostArray, weights: HostArray) -> "Columns":
        """Return the distances among a few of the rows, which get new weights."""
        if self.metric is None:
            strips = np.array_split(indices, -(-len(indices) // _WIDEST))
            parts = [self._measure(self.block.take(strip), indices, "float64") for strip in strips]
            block = Block(self.space.xp.concat(parts))
        else:
            block = self.block.take(indices)
        return Columns(replace(block, weights=self.space.put(weights)), self.metric)

    def _measure(self, block: Block, targets: Array, dtype: str) -> Array:
        space = self.space
        if self.metric is None:
            return space.put(space.take(block.values.T, to_host(targets)).T, dtype)
        return pairwise(block, space.put(targets), self.metric, dtype)
