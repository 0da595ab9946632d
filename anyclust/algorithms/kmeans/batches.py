"""Drawing rows by weight: the sample that starts a mini-batch fit, and its batches."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from anyclust.algorithms.sampling import host_weights, weight_and_count, weighted_draws
from anyclust.core.block import Block
from anyclust.core.config import settings
from anyclust.rows import ResidentRows, Rows

_POOL_MEMORY, _MOST_POOLED = 256 << 20, 128


class Batches:
    """Rows that are drawn by weight come without it, since it has had its say."""

    def __init__(self, rows: Rows) -> None:
        self._rows, self._memory = rows, settings().memory or _POOL_MEMORY
        is_gathered = rows.is_weighted and rows.passes_are_dear and 16 * rows.n <= self._memory
        weighed = _weights_alone(rows) if is_gathered else rows
        self._draw, self.weight = weighted_draws(weighed), weight_and_count(weighed)[0]

    def sample(self, size: int, rng: np.random.Generator) -> Block:
        rows = self._rows
        if rows.is_weighted and size < rows.n:
            return self._drawn(size, rng)
        return rows.take(np.sort(rng.choice(rows.n, min(size, rows.n), replace=False)))

    def after(self, steps: int, size: int, seed: int) -> Iterator[Block]:
        """Yield the batches that follow the first `steps`. Where rows are far away, many are fetched at once."""
        rng, count = np.random.Generator(np.random.PCG64(seed).advance(steps * size)), 1
        most = min(self._memory // (32 * size * self._rows.d), _MOST_POOLED)
        while True:
            count = max(min(16 * count, most), 1) if self._rows.passes_are_dear else 1
            pool = self._drawn(count * size, rng)
            yield from [pool] if count == 1 else (pool.part(slice(at, at + size)) for at in range(0, pool.n, size))

    def _drawn(self, count: int, rng: np.random.Generator) -> Block:
        block = self._rows.take(self._draw(rng.random(count)))
        return block if block.weights is None else replace(block, weights=None)


def _weights_alone(rows: Rows) -> Rows:
    """Return stand-ins for the rows, from which a draw takes no pass over the data."""
    weights = host_weights(rows)
    return ResidentRows(Block(weights[:, None], weights))
