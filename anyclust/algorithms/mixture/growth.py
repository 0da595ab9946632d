"""Growing a mixture from one component: split those that gain most, and take back those that earn nothing.

The best model of each size is kept. After each split the search also steps back, by deleting or
merging, for as long as that beats the best model of the smaller size (Pudil's floating search).
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from anyclust.algorithms.kmeans.fit import centres_for
from anyclust.algorithms.mixture.em import EM, Estimate, Observer
from anyclust.algorithms.mixture.judge import Judge, Judged
from anyclust.algorithms.mixture.model import Mixture, is_full
from anyclust.algorithms.mixture.moments import Moments, diagonals, outer
from anyclust.algorithms.mixture.starts import overall_moments
from anyclust.algorithms.sampling import spaced_by_weight
from anyclust.algorithms.seeding import points_at
from anyclust.core.arrays import HostArray, to_host
from anyclust.core.block import Block
from anyclust.rows import ResidentRows

_DIRECTIONS = 3  # tried for each component
_TRIALS = 3  # of the most promising splits or merges, each gets a short run
_SHORT_RUN = 8
_SAMPLE_ROWS = 4096  # for fresh partitions, which are then judged on all rows like any candidate
_POWER_STEPS = 8
_FEW_ROWS, _RECUTS = 2000, 12
_SEARCH_TOL, _FINAL_TOL = 1e-4, 1e-7
_OFFSET = 0.8  # in deviations: where the mean of half a Gaussian lies
_HALVING_LOSS = math.log(2) + math.log(1 - _OFFSET**2) / 2  # per row, of treating those halves as two clusters


class Growth:
    def __init__(self, em: EM, max_iter: int, rng: np.random.Generator, observe: Observer) -> None:
        self._em, self._max_iter, self._rng, self._observe = em, max_iter, rng, observe
        # Splits and merges are judged by each component's own covariance, whatever the model shares.
        own_type = "full" if is_full(em.update.covariance_type) else "diag"
        self._loose = replace(em, update=replace(em.update, covariance_type=own_type), is_hard=False)
        overall = overall_moments(em)
        root = em.evaluate(em.update(overall))
        self._judge, self._deviations = (
            Judge(em, root.model),
            np.sqrt(diagonals(self._loose.update(overall).covariances)),
        )
        sample = to_host(
            points_at(em.rows, spaced_by_weight(em.rows, min(round(em.weight / em.row_weight), _SAMPLE_ROWS)))
        )
        self._sample = ResidentRows(Block(sample / self._deviations))
        self._best, self._is_stopped = {1: self._judge(root)}, False

    def grow_to(self, count: int) -> Mixture:
        current = self._best[1]
        while current.k < count:
            current = self._advance(current, max(1, min(current.k // 4, (count - current.k) // 2)))
        if 1 < count < self._em.rows.n:  # A step too far lets the search come back by a better way.
            self._keep(self._best_of(self._reductions(self._best_of(self._splits(current.state, 1)))))
            # On few rows, it costs next to nothing to recut pairs at random too.
            for _ in range(_RECUTS if self._em.rows.n < _FEW_ROWS else 0):
                self._keep(self._best_of(self._recuts(self._best[count])))
        return self._polished(self._best[count]).state.model

    def choose(self, most: int) -> tuple[Mixture, dict[int, float]]:
        """Return the model of lowest BIC, and the BIC of each size that was visited."""
        current = self._best[1]
        while current.k < most and not self._is_stopped:
            # Strides lengthen as the best is left behind. Stepping back fills in the sizes that matter.
            current = self._advance(current, max(1, min((current.k - self._lowest().k) // 3, most - current.k)))
        chosen = self._keep(self._polished(self._lowest()))
        return chosen.state.model, {count: self._best[count].bic for count in sorted(self._best)}

    def _lowest(self) -> Judged:
        return min(self._best.values(), key=lambda judged: judged.bic)

    def _advance(self, current: Judged, extra: int) -> Judged:
        """Split `extra` components, step back while that finds something better, and return where to go on."""
        current = furthest = self._keep(self._best_of(self._splits(current.state, extra)))
        while current.k > 2 and not self._is_stopped:
            smaller, known = self._best_of(self._reductions(current)), self._best.get(current.k - 1)
            self._keep(smaller)
            if not (smaller.score > known.score + 10 * _SEARCH_TOL if known else smaller.bic < current.bic):
                break
            current = smaller
            # Only a real gain sends the search back, so it cannot go round for ever.
            furthest = current if known else furthest
        return furthest

    def _keep(self, judged: Judged) -> Judged:
        if judged.k not in self._best or judged.score > self._best[judged.k].score:
            self._best[judged.k] = judged
        return self._best[judged.k]

    def _run(self, em: EM, state: Estimate, tol: float, iterations: int) -> Estimate:
        def observe(iteration: int, current: Estimate) -> bool:
            self._is_stopped = self._observe(iteration, current)
            return self._is_stopped

        return state if self._is_stopped else em.run(state, tol, iterations, observe)

    def _briefly(self, em: EM, moments: Moments) -> Estimate:
        iterations = _SHORT_RUN * (3 if em.rows.n < _FEW_ROWS and em is self._em else 1)
        return self._run(em, em.evaluate(em.update(moments)), _SEARCH_TOL, min(iterations, self._max_iter))

    def _best_of(self, candidates: Iterator[Moments]) -> Judged:
        """Compare candidates after a short run, and go on with the best. It must lead by more than rounding."""
        tried = [self._judge(self._briefly(self._em, moments)) for moments in candidates]
        lead = max(judged.score for judged in tried) - _SEARCH_TOL / 10
        best = next(judged for judged in tried if judged.score >= lead)
        return best if best.state.is_done else self._judge(self._run(self._em, best.state, _SEARCH_TOL, self._max_iter))

    def _polished(self, judged: Judged) -> Judged:
        polished = self._judge(self._run(self._em, judged.state, _FINAL_TOL, 3 * self._max_iter))
        return polished if polished.score >= judged.score else judged

    def _splits(self, state: Estimate, extra: int) -> Iterator[Moments]:
        """Yield candidates with `extra` more components. All components are first split at once, on trial."""
        parents, count = state.found, state.model.k
        trials = [
            self._briefly(self._loose, self._halves(parents, at_random=turn > 0)).found for turn in range(_DIRECTIONS)
        ]
        gains = np.array(
            [self._split_gains(trial.take(np.arange(count)), trial.take(np.arange(count) + count)) for trial in trials]
        )
        children = Moments(*map(np.concatenate, zip(*trials, strict=True)))
        if extra > 1:
            chosen = np.argsort(-gains.max(axis=0), stable=True)[:extra]
            options = [(gains.argmax(axis=0)[chosen], chosen)]
        else:
            # Each component's best direction comes before any second best.
            behind = gains < gains.max(axis=0)
            places = np.lexsort((-gains.ravel(), behind.ravel()))[: 2 * _TRIALS if count <= _TRIALS else _TRIALS]
            options = [np.divmod(place[None], count) for place in places]
        for turns, chosen in options:
            first = 2 * count * turns + chosen
            kept = parents.take(np.setdiff1d(np.arange(count), chosen))
            yield kept.beside(children.take(np.concatenate([first, first + count])))
        # Where no single split gains, as on a grid, only a fresh partition leads on.
        if count + extra <= self._sample.n:
            centres = centres_for(self._sample, count + extra, self._rng, refine=True)
            yield self._em.moments_nearest(centres * self._deviations, self._deviations)

    def _recuts(self, judged: Judged) -> Iterator[Moments]:
        """Yield candidates of the same size: a reduction, with one component then cut at random."""
        for smaller in self._reductions(judged):
            everyone = np.arange(judged.k - 1)
            for cut in dict.fromkeys([everyone[-1], self._rng.choice(everyone)]):
                yield smaller.take(np.delete(everyone, cut)).beside(
                    self._halves(smaller.take(cut[None]), at_random=True)
                )

    def _halves(self, parents: Moments, *, at_random: bool) -> Moments:
        """Cut every component in two, across its longest axis or at random."""
        model = self._loose.update(parents)
        normals = self._rng.standard_normal(parents.means.shape)
        if at_random:
            normals = _times(model.factors, normals)
        else:
            # Power iteration. Columns are measured in the deviations of all rows, so that their units do not matter.
            scaled = model.covariances / outer(self._deviations, parents.is_full)
            for _ in range(_POWER_STEPS):
                normals = _times(scaled, normals)
                normals /= np.abs(normals).max(axis=1, keepdims=True)
            normals /= self._deviations
        steps = _times(model.covariances, normals)
        steps *= _OFFSET / np.sqrt(np.vecdot(steps, normals))[:, None]
        halves = Moments(parents.weights / 2, parents.means + steps, model.covariances - outer(steps, parents.is_full))
        return halves.beside(halves._replace(means=parents.means - steps))

    def _split_gains(self, first: Moments, second: Moments) -> HostArray:
        """Estimate the log likelihood that each pair has over its union, which is about 0 for halves of a Gaussian."""
        both = first.merge(second)
        parts = [
            part._replace(weights=np.maximum(part.weights, 1e-30 * self._em.weight)) for part in (both, first, second)
        ]
        models = [self._loose.update(part) for part in parts]
        scales = [model.log_scales() for model in models]
        # A part that starves or collapses is credited with no more than the precision of the union.
        fair = [
            np.where(self._judge.suspects(part, model), np.minimum(own, scales[0]), own)
            for part, model, own in zip(parts, models, scales, strict=True)
        ]
        terms = [part.weights * (np.log(part.weights) + own.sum(axis=1)) for part, own in zip(parts, fair, strict=True)]
        gains: HostArray = terms[1] + terms[2] - terms[0] + _HALVING_LOSS * both.weights
        return gains

    def _reductions(self, judged: Judged) -> Iterator[Moments]:
        """Yield candidates with one component fewer."""
        found, everyone, suspects = judged.state.found, np.arange(judged.k), judged.suspects
        if suspects.any():
            yield found.take(np.delete(everyone, np.argmin(np.where(suspects, found.weights, np.inf))))
        gaps = (found.means[:, None] - found.means) / self._deviations
        partners = np.argsort(np.vecdot(gaps, gaps), axis=1, stable=True)[:, :4]
        pairs = np.unique(np.sort([everyone.repeat(partners.shape[1]), partners.ravel()], axis=0), axis=1)
        first, second = pairs[:, pairs[0] != pairs[1]]
        for pair in np.argsort(self._split_gains(found.take(first), found.take(second)), stable=True)[: _TRIALS - 1]:
            one, other = first[pair, None], second[pair, None]
            yield found.take(np.setdiff1d(everyone, [one, other])).beside(found.take(one).merge(found.take(other)))


def _times(matrices: HostArray, vectors: HostArray) -> HostArray:
    products: HostArray = np.einsum("kij,kj->ki", matrices, vectors) if matrices.ndim == 3 else matrices * vectors
    return products
