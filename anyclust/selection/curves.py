"""Reading a curve of scores: where its knee or peak is, and whether the curve alone makes that clear."""

from typing import NamedTuple

import numpy as np

from anyclust.core.arrays import HostArray

_DROPS_AHEAD = 3
_ROUNDING = 1e-22  # a loss below this share of the greatest is none at all
# Evenly spread rows give ratios of up to about 3, where a grid of clusters happens to fit their box.
_POSSIBLE_RATIO, _CERTAIN_RATIO, _LEAST_RATIO = 1.9, 3.5, 1.15
# No single lump of rows has a drop above that of a line, which is 2, but for the noise of few rows.
_DROP_OF_A_LINE, _DROP_NOISE = 2.0, 2.5


class Verdict(NamedTuple):
    best_k: int | None
    reason: str
    is_certain: bool = False  # else it must still be shown that the rows have clusters at all


def log_losses(losses: HostArray) -> HostArray:
    logs: HostArray = np.log(np.maximum(losses, max(_ROUNDING * losses.max(), np.finfo(float).tiny)))
    return logs


def knee(ks: HostArray, losses: HostArray, n: int, largest: int) -> Verdict:
    """Find the k, below `largest`, whose drop in loss is the most times greater than those that follow.

    Drops are taken between logarithms of both, where rows without clusters give a nearly straight line.
    """
    drops = -np.diff(log_losses(np.minimum.accumulate(losses))) / np.diff(np.log(ks))
    inner = np.flatnonzero((ks < largest) & (ks <= n // 2))[1:]
    if not inner.size:
        return Verdict(None, "a knee needs a smaller and a larger k beside it. Widen ks.")
    ks, ahead = ks[inner], np.array([drops[at : at + _DROPS_AHEAD].max() for at in inner])
    drops, noise = drops[inner - 1], ks / np.sqrt(n)
    ratios = drops / np.maximum(ahead, 1e-9)
    is_steep = (drops > _DROP_OF_A_LINE + _DROP_NOISE * noise) & (ratios > _LEAST_RATIO)
    is_possible = is_steep | (ratios > _POSSIBLE_RATIO)
    best = np.argmax(ratios * is_possible if is_possible.any() else ratios)
    times = f"{ratios[best]:.1f} times" if ratios[best] < 1000 else "far above"
    found = f"the drop to k = {ks[best]} is {times} those after it"
    if not is_possible[best]:
        return Verdict(None, f"the curve has no clear knee; at its sharpest, {found}. If there may be more, widen ks.")
    return Verdict(int(ks[best]), f"{found}.", ratios[best] > _CERTAIN_RATIO + noise[best])


def peak(ks: HostArray, best: int, what: str) -> Verdict:
    """Accept the position `best` unless a k that was not tried could be better. 2 has none below it to try."""
    k = int(ks[best])
    if k == 1:
        return Verdict(None, f"one cluster has {what}, so the rows show no groups.")
    if best == len(ks) - 1 or (best == 0 and k > 2):
        return Verdict(None, f"{what} is at k = {k}, the edge of ks, so the peak may lie beyond. Widen ks.")
    return Verdict(k, f"it has {what}.")
