"""How far each cluster differs from all other rows, column by column."""

from typing import NamedTuple

import numpy as np

from anyclust.algorithms.profiles import Profile
from anyclust.core.arrays import HostArray

MEAN, MISSING = -1, -2  # in place of a category's code: a column's mean, and its share of missing cells
_ABSENCE_DISCOUNT = 0.9  # What a cluster is says more than what it is not.


class Contrast(NamedTuple):
    """For each cluster and some columns, its strongest difference from the rest. All but `columns` are (k, m)."""

    columns: HostArray
    inside: HostArray
    outside: HostArray
    effects: HostArray
    categories: HostArray  # codes, or MEAN or MISSING


def _effects(inside: HostArray, outside: HostArray, variances: HostArray) -> HostArray:
    """`variances` is the sum of the two sides'. The result is 0 where nothing varies, or a side is NaN."""
    gaps = inside - outside
    return np.where(np.abs(gaps) > 4 * np.spacing(np.abs(inside)), gaps / np.hypot(np.sqrt(2 * variances), gaps), 0)


def _compare_shares(counts: HostArray, totals: HostArray, sizes: HostArray, n: int) -> tuple[HostArray, ...]:
    inside, outside = counts / sizes, (totals - counts) / (n - sizes)
    return inside, outside, _effects(inside, outside, inside * (1 - inside) + outside * (1 - outside))


def contrast_numbers(profile: Profile, sizes: HostArray, columns: HostArray) -> Contrast:
    """Take each column's mean, or its share of missing cells if that differs more."""
    profile = Profile(*(part[:, : len(columns)] for part in profile))
    rest, missing = profile.of_the_rest(), sizes[:, None] - profile.counts
    effects = _effects(profile.means, rest.means, profile.variances + rest.variances)
    means = profile.means, rest.means, np.where((profile.counts > 0) & (rest.counts > 0), effects, 0)
    shares = _compare_shares(missing, missing.sum(axis=0), sizes[:, None], sizes.sum())
    is_share = np.abs(shares[2]) > np.abs(means[2])
    inside, outside, effects = np.where(is_share, shares, means)
    return Contrast(columns, inside, outside, effects, np.where(is_share, MISSING, MEAN))


def contrast_categories(
    column: int, cells: HostArray, groups: HostArray, sizes: HostArray
) -> tuple[Contrast, HostArray]:
    """Also return the share of each row's cluster that has its category. No table of all pairs is made."""
    totals = np.bincount(cells)
    # A cluster may be marked by its lack of the commonest category, so that pair is always listed.
    commonest = np.arange(len(sizes)) * len(totals) + totals.argmax()
    pairs, places = np.unique_inverse(np.concatenate([groups * len(totals) + cells, commonest]))
    owners, categories = np.divmod(pairs, len(totals))
    counts = np.bincount(places[: len(cells)], minlength=len(pairs))
    inside, outside, effects = _compare_shares(counts, totals[categories], sizes[owners], len(cells))
    effects[(totals[categories] == 1) & (inside < 1)] = 0  # An ID or a name says nothing of a cluster.
    order = np.lexsort((-np.maximum(effects, -_ABSENCE_DISCOUNT * effects), owners))
    best = order[np.searchsorted(owners, np.arange(len(sizes)))][:, None]
    contrast = Contrast(np.array([column]), inside[best], outside[best], effects[best], categories[best])
    return contrast, inside[places[: len(cells)]]
