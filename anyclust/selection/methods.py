"""The five ways to score each number of clusters."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from anyclust.algorithms.mixture.model import information_criterion
from anyclust.core.arrays import HostArray
from anyclust.core.counts import number_on_host, tally
from anyclust.frames.fetching import as_host
from anyclust.selection.chance import ENOUGH_ROWS_EACH, reference_logs
from anyclust.selection.curves import Verdict, knee, log_losses, peak
from anyclust.selection.search import Candidate, Search

_PLATEAU = 3  # so many further ks within one error show that a gap has stopped rising
_CERTAIN_PENALTIES = 5.0
_STABLE, _EQUALLY_STABLE = 0.75, 0.15


class Curve(NamedTuple):
    scores: HostArray
    name: str
    verdict: Verdict
    errors: HostArray | None = None


def _with_one(ks: list[int]) -> HostArray:
    """Two clusters are judged against one."""
    return np.array([1, *ks] if ks[0] == 2 else ks)


def elbow(search: Search, ks: list[int], repeats: int) -> Curve:
    # A k is judged by the drop before it and by at least two after it.
    tried = np.union1d(_with_one(ks), min(ks[-1] + 1, search.n))
    losses = search.losses(tried.tolist())
    return Curve(losses[np.isin(tried, ks)], "distortion", knee(tried, losses, search.n, ks[-1]))


def silhouette(search: Search, ks: list[int], repeats: int) -> Curve:
    scores = np.array([search.silhouette(found.sample_labels(), found.model) for found in search.candidates(ks)])
    if np.isnan(scores).all():
        return Curve(scores, "silhouette", Verdict(None, "no fit has between 2 and n_samples - 1 clusters."))
    return Curve(scores, "silhouette", peak(np.array(ks), int(np.nanargmax(scores)), "the highest silhouette"))


def gap(search: Search, ks: list[int], repeats: int) -> Curve:
    """Tibshirani, Walther and Hastie (2001), but with the highest peak: their first stops short of many clusters."""
    tried = _with_one(ks)
    found = log_losses(search.losses(tried.tolist()))
    count = len(search.sample.indices)
    expected = reference_logs(search, search.sample.rows, count, tried.tolist(), repeats)
    gaps, errors = expected.mean(axis=0) - found, expected.std(axis=0) * math.sqrt(1 + 1 / repeats)
    top, is_shown = int(gaps.argmax()), np.isin(tried, ks)
    best = int(np.argmax(gaps >= gaps[top] - errors[top]))
    is_rising = top == len(tried) - 1 and top - best < _PLATEAU
    verdict = peak(tried, top if is_rising else best, "the widest gap (within one error)")
    return Curve(gaps[is_shown], "gap", verdict, errors[is_shown])


def bic(search: Search, ks: list[int], repeats: int) -> Curve:
    tried = _with_one(ks)
    if hasattr(search.template, "bic"):
        scores, verdict = _judge_mixtures(search, tried)
    elif search.measure.geometry is not None:
        scores, verdict = _judge_partitions(search, tried)
    else:
        raise ValueError(
            f"method='bic' needs a likelihood, which {type(search.template).__name__} lacks in this metric. "
            "Use 'silhouette', 'gap', 'elbow' or 'stability'."
        )
    return Curve(scores[np.isin(tried, ks)], "BIC", verdict)


def _judge_mixtures(search: Search, ks: HostArray) -> tuple[HostArray, Verdict]:
    models = [search.fitted(k) for k in ks.tolist()]
    scores = np.array([model.bic(search.X) for model in models])
    is_sound = np.array([not _has_collapsed(model, search.n) for model in models])
    best = int(np.where(is_sound, scores, np.inf).argmin())
    proviso = "" if is_sound[scores.argmin()] else " of the fits with enough rows in every component"
    verdict = peak(ks, best, f"the lowest BIC{proviso}")
    if verdict.best_k is None or not best:
        return scores, verdict
    # Components pave any shape that is not Gaussian, but the last of them then barely pays for itself.
    penalty = (scores[best] + 2 * search.n * models[best].score(search.X)) / ks[best]
    is_sharp = scores[:best].min() - scores[best] > _CERTAIN_PENALTIES * penalty * (ks[best] - ks[best - 1])
    return scores, verdict._replace(is_certain=is_sharp and search.n >= ENOUGH_ROWS_EACH * ks[best])


def _has_collapsed(model: Any, n: int) -> bool:
    """Among few rows, a component can settle on so few that its variance vanishes and its likelihood soars."""
    shares, width = as_host(model.weights_), model.means_.shape[1]
    least = {"full": width + 2, "tied": 0}.get(model.covariance_type, 3)
    return len(shares) > 1 and n < ENOUGH_ROWS_EACH * len(shares) and bool(n * shares.min() < least + 0.5)


def _judge_partitions(search: Search, ks: HostArray) -> tuple[HostArray, Verdict]:
    scores = np.array([_spherical_bic(search, candidate) for candidate in search.candidates(ks.tolist())])
    best = int(scores.argmin())
    verdict, penalty = peak(ks, best, "the lowest BIC"), (search.width + 1) * math.log(search.n)
    if verdict.best_k is not None and best and scores[:best].min() - scores[best] < penalty:
        return scores, Verdict(None, f"the lowest BIC, at k = {ks[best]}, is too shallow. Clusters may not be round.")
    return scores, verdict


def _spherical_bic(search: Search, candidate: Candidate) -> float:
    """Take clusters as Gaussians of one round variance, each row belonging to its own (Pelleg and Moore, 2000)."""
    sizes, distortion = candidate.sizes_and_distortion()
    is_cosine = search.measure.geometry == "cosine"
    width = max(search.width - is_cosine, 1)
    variance = max(distortion * (1 + is_cosine) / width, np.finfo(float).tiny)
    likelihood = sizes @ np.log(sizes / search.n) - search.n * width / 2 * (math.log(2 * math.pi * variance) + 1)
    return information_criterion(float(likelihood), len(sizes) * (width + 1), search.n)


def stability(search: Search, ks: list[int], repeats: int) -> Curve:
    """Hennig (2007): cluster halves of the rows, and see how well the least stable cluster comes back."""
    count = len(search.sample.indices)
    whole = [(candidate.sample_labels(), candidate.model) for candidate in search.candidates(ks)]
    trials = np.empty((repeats, len(ks)))
    for trial in trials:
        indices, rows = search.on(search.sample.rows, count).draw(count // 2)
        halves = search.on(rows, len(indices)).candidates(ks)
        trial[:] = [
            _worst_match(labels[indices], half.sample_labels()) for (labels, _), half in zip(whole, halves, strict=True)
        ]
    trials[:, [len(np.unique(labels)) < max(k, 2) for k, (labels, _) in zip(ks, whole, strict=True)]] = np.nan
    scores, errors = trials.mean(axis=0), trials.std(axis=0, ddof=1) / math.sqrt(repeats)
    top = np.nan_to_num(scores).max()
    if top < _STABLE:
        return Curve(scores, "stability", Verdict(None, f"no k is stable: every score is below {_STABLE}."), errors)
    # Unions of true clusters are stable too, and so are the halves of a long one.
    stable = np.flatnonzero(scores >= max(top - _EQUALLY_STABLE, _STABLE)).tolist()
    best = max(stable, key=lambda at: search.silhouette(*whole[at]))
    return Curve(scores, "stability", peak(np.array(ks), best, "the best separated of the stable clusterings"), errors)


def _worst_match(labels: HostArray, others: HostArray) -> float:
    """Return the least, over clusters of `labels`, of the best Jaccard index with a cluster of `others`."""
    counts = tally(number_on_host(labels), number_on_host(others), None)
    unions = counts.row_totals()[counts.rows] + counts.column_totals()[counts.columns] - counts.amounts
    best = np.zeros(len(counts.firsts))
    np.maximum.at(best, counts.rows, counts.amounts / unions)
    return float(best.min())


METHODS: dict[str, Callable[[Search, list[int], int], Curve]] = {
    method.__name__: method for method in (elbow, silhouette, gap, bic, stability)
}
