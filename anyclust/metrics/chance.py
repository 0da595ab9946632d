"""The mutual information that two labellings have by chance, given the sizes of their clusters."""

import numpy as np

from anyclust.core.arrays import HostArray

_BATCH = 1 << 16  # pairs of sizes
_TILE = 1 << 16  # values of a cell


def information_terms(shared: HostArray, first: HostArray, second: HostArray, n: float) -> HostArray:
    """Return each cell's part of the mutual information. `log1p` keeps the digits of nearly independent cells."""
    product = first * second
    ratio = shared * n / product
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.where(ratio > 0.5, np.log1p((shared * n - product) / product), np.log(ratio))
    return np.asarray(shared / n * np.where(shared > 0, logs, 0))


def expected_information(first_sizes: HostArray, second_sizes: HostArray) -> float:
    """Average the mutual information over all shuffles. Clusters of equal size are worked out once."""
    n, total = float(first_sizes.sum()), 0.0
    (firsts, first_repeats), (seconds, second_repeats) = (
        np.unique(sizes.astype(np.float64), return_counts=True) for sizes in (first_sizes, second_sizes)
    )
    pairs = len(firsts) * len(seconds)
    for start in range(0, pairs, _BATCH):
        down, across = np.divmod(np.arange(start, min(start + _BATCH, pairs)), len(seconds))
        terms = _expected_terms(firsts[down], seconds[across], n)
        total += float(np.sum(terms * first_repeats[down] * second_repeats[across]))
    return total


def _expected_terms(first: HostArray, second: HostArray, n: float) -> HostArray:
    """By Bernstein's inequality, a cell strays beyond its reach less often than once in 1e16."""
    deviations = np.sqrt(first * second * (1 - first / n) * (1 - second / n) / (n - 1))
    reach = np.minimum(9 * deviations + 25, np.minimum(first, second)).astype(np.int64)
    order, terms, done = np.argsort(-reach), np.empty(len(reach)), 0
    while done < len(order):
        steps = reach[order[done]]
        tile = order[done : done + 1 + _TILE // (2 * steps)]
        terms[tile] = _average_over_cell(first[tile], second[tile], n, steps)
        done += len(tile)
    return terms


def _average_over_cell(first: HostArray, second: HostArray, n: float, reach: int) -> HostArray:
    """Walk both ways from the likeliest count by the hypergeometric ratios, which turn 0 where the support ends.

    Differences of log factorials would lose eight digits at a few million rows.
    """
    mode, rest = np.floor((first + 1) * (second + 1) / (n + 2)), n - first - second
    steps = np.arange(1.0, reach + 1)[:, None]
    above, below = mode + steps, mode - steps
    rising = np.cumprod((first + 1 - above) * (second + 1 - above) / (above * (rest + above)), axis=0)
    falling = np.cumprod((below + 1) * (rest + 1 + below) / ((first - below) * (second - below)), axis=0)
    odds = np.concatenate([rising, np.ones((1, len(mode))), falling])
    terms = information_terms(np.concatenate([above, mode[None], below]), first, second, n)
    return np.asarray(np.sum(odds * terms, axis=0) / np.sum(odds, axis=0))
