"""The moves of the search that grows a mixture: splits, merges and deletions, as moments to start from."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from anyclust.algorithms.kmeans.fit import centres_for
from anyclust.algorithms.mixture.em import EM, Estimate
from anyclust.algorithms.mixture.judge import Judge, Judged
from anyclust.algorithms.sampling import spaced_by_weight
from anyclust.algorithms.seeding import points_at
from anyclust.core.arrays import HostArray, to_host
from anyclust.core.block import Block
from anyclust.core.moments import Moments, diagonals, outer
from anyclust.rows import ResidentRows

_DIRECTIONS = 3  # tried for each component
_TRIALS = 3  # of the most promising splits or merges are offered
_SAMPLE_ROWS = 4096  # for fresh partitions, which are then judged on all rows like any candidate
_POWER_STEPS = 8
_OFFSET = 0.8  # in deviations: where the mean of half a Gaussian lies
_HALVING_LOSS = math.log(2) + math.log(1 - _OFFSET**2) / 2  # per row, of treating those halves as two clusters


class Moves:
    def __init__(
        self, em: EM, overall: Moments, judge: Judge, rng: np.random.Generator, probe: Callable[[EM, Moments], Estimate]
    ) -> None:
        """`overall` are the moments of all rows, and `probe` runs a few iterations."""
        self._em, self._judge, self._rng, self._probe = em, judge, rng, probe
        # Splits and merges are chosen by each component's own covariance, whatever the model shares.
        own_type = "full" if overall.is_full else "diag"
        self._loose = replace(em, update=replace(em.update, covariance_type=own_type), is_hard=False)
        self._deviations = np.sqrt(diagonals(self._loose.update(overall).covariances))
        indices = spaced_by_weight(em.rows, min(round(em.row_count), _SAMPLE_ROWS))
        self._sample = ResidentRows(Block(to_host(points_at(em.rows, indices)) / self._deviations))

    def splits(self, state: Estimate, extra: int) -> Iterator[Moments]:
        """Yield candidates with `extra` more components. All components are first split at once, on trial."""
        parents, count = state.found, state.model.k
        trials = [
            self._probe(self._loose, self._halves(parents, at_random=turn > 0)).found for turn in range(_DIRECTIONS)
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

    def recuts(self, judged: Judged) -> Iterator[Moments]:
        """Yield candidates of the same size: a reduction, with one component then cut at random."""
        for smaller in self.reductions(judged):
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
        fair = [np.where(self._judge.is_void, 0, own) for own in fair]
        terms = [part.weights * (np.log(part.weights) + own.sum(axis=1)) for part, own in zip(parts, fair, strict=True)]
        gains: HostArray = terms[1] + terms[2] - terms[0] + _HALVING_LOSS * both.weights
        return gains

    def reductions(self, judged: Judged) -> Iterator[Moments]:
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
