"""The moments of one block, from sums about a point near its mean."""

from collections.abc import Callable

import numpy as np

from anyclust.core.arrays import HostArray, result_dtype, to_host
from anyclust.core.block import Block
from anyclust.core.moments import FARTHEST, Factor, Moments, diagonals
from anyclust.primitives.moments import column_sums, product_sums, triangle

_SAMPLE_ROWS = 9


def column_moments(block: Block) -> Moments:
    """Return the moments of the cells that are not NaN, with each column as a component of width 1."""

    def measure(about: HostArray) -> Moments:
        sums = column_sums(block, block.space.wide.put(about))
        return Moments.from_sums(to_host(sums), about[:, None], is_full=False)

    return _about_the_mean(block, measure, "float64")


def full_moments(block: Block, real: str = "float64") -> Moments:
    """Return the mean and full covariance as one component, from products of the type `real` or better."""
    real = real if result_dtype(block.values) == "float32" else "float64"
    weight = block.n if block.weights is None else to_host(block.space.wide.xp.sum(block.weights))

    def measure(about: HostArray) -> Moments:
        sums = product_sums(block, block.space.wide.put(about), real)
        return Moments.from_sums(np.append(weight, to_host(sums))[None], about[None], is_full=True)

    return _about_the_mean(block, measure, real)


def factor_of(block: Block) -> Factor:
    columns, wide = column_moments(block), block.space.wide
    mean = columns.means[:, 0]
    if block.n > block.d:
        return Factor.from_triangle(to_host(triangle(block, wide.put(mean))), mean)
    # So few rows are their own root.
    root = to_host(block.exact()) - mean
    if block.weights is not None:
        root *= np.sqrt(to_host(block.weights))[:, None]
    return Factor(float(columns.weights[0]), mean, root)


def _about_the_mean(block: Block, measure: Callable[[HostArray], Moments], real: str) -> Moments:
    """Measure about a median of a few rows, which makes constant columns exact. Seldom is that too far out."""
    few = block.part(slice(0, block.n, -(-block.n // _SAMPLE_ROWS)))
    sample = to_host(few.exact())
    if few.weights is not None:  # A row with no weight may hold anything.
        sample = sample[to_host(few.weights) > 0]
    median = np.sort(sample, axis=0)[len(sample) // 2] if len(sample) else np.zeros(block.d)
    about = np.where(np.isfinite(median), median, 0).astype(real).astype(np.float64)
    found = measure(about)
    means = found.means.ravel()
    if (np.square(means - about) > FARTHEST * diagonals(found.covariances).ravel()).any():
        return measure(means.astype(real).astype(np.float64))
    return found
