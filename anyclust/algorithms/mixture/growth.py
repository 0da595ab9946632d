"""Growing a mixture from one component: split those that gain most, and take back those that earn nothing.

The best model of each size is kept. After each split the search also steps back, by deleting or
merging, for as long as that beats the best model of the smaller size (Pudil's floating search).
"""

from collections.abc import Iterator

import numpy as np

from anyclust.algorithms.mixture.em import EM, Estimate, Observer
from anyclust.algorithms.mixture.judge import LEAST_ROWS, Judge, Judged
from anyclust.algorithms.mixture.model import Mixture
from anyclust.algorithms.mixture.moves import Moves
from anyclust.algorithms.mixture.starts import overall_moments
from anyclust.core.moments import Moments

_SHORT_RUN = 8
_FEW_ROWS, _RECUTS = 2000, 12
_SEARCH_TOL, _FINAL_TOL = 1e-4, 1e-7


class Growth:
    def __init__(self, em: EM, max_iter: int, rng: np.random.Generator, observe: Observer) -> None:
        self._em, self._max_iter, self._observe = em, max_iter, observe
        overall = overall_moments(em)
        root = em.evaluate(em.update(overall))
        self._judge = Judge(em, root.model)
        self._moves = Moves(em, overall, self._judge, rng, self._briefly)
        self._best, self._is_stopped = {1: self._judge(root)}, False

    def grow_to(self, count: int) -> Mixture:
        current = self._best[1]
        while current.k < count:
            current = self._advance(current, max(1, min(current.k // 4, (count - current.k) // 2)))
        if 1 < count < self._em.rows.n:  # A step too far lets the search come back by a better way.
            self._keep(self._best_of(self._moves.reductions(self._best_of(self._moves.splits(current.state, 1)))))
            # On few rows, it costs next to nothing to recut pairs at random too.
            for _ in range(_RECUTS if self._em.rows.n < _FEW_ROWS else 0):
                self._keep(self._best_of(self._moves.recuts(self._best[count])))
        return self._polished(self._best[count]).state.model

    def choose(self, most: int) -> tuple[Mixture, dict[int, float]]:
        """Return the model of lowest BIC, and the BIC of each size that was visited."""
        current, most = self._best[1], min(most, self._em.rows.n, int(self._em.row_count // LEAST_ROWS))
        while current.k < most and not self._is_stopped:
            # Strides lengthen as the best is left behind. Stepping back fills in the sizes that matter.
            current = self._advance(current, max(1, min((current.k - self._lowest().k) // 3, most - current.k)))
        chosen = self._keep(self._polished(self._lowest()))
        return chosen.state.model, {count: self._best[count].bic for count in sorted(self._best)}

    def _lowest(self) -> Judged:
        return min(self._best.values(), key=lambda judged: judged.bic)

    def _advance(self, current: Judged, extra: int) -> Judged:
        """Split `extra` components, step back while that finds something better, and return where to go on."""
        current = furthest = self._keep(self._best_of(self._moves.splits(current.state, extra)))
        while current.k > 2 and not self._is_stopped:
            smaller, known = self._best_of(self._moves.reductions(current)), self._best.get(current.k - 1)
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

    def _briefly(self, em: EM, moments: Moments, iterations: int = _SHORT_RUN) -> Estimate:
        return self._run(em, em.evaluate(em.update(moments)), _SEARCH_TOL, min(iterations, self._max_iter))

    def _best_of(self, candidates: Iterator[Moments]) -> Judged:
        """Compare candidates after a short run, and go on with the best. It must lead by more than rounding."""
        iterations = _SHORT_RUN * (3 if self._em.rows.n < _FEW_ROWS else 1)
        tried = [self._judge(self._briefly(self._em, moments, iterations)) for moments in candidates]
        lead = max(judged.score for judged in tried) - _SEARCH_TOL / 10
        best = next(judged for judged in tried if judged.score >= lead)
        return best if best.state.is_done else self._judge(self._run(self._em, best.state, _SEARCH_TOL, self._max_iter))

    def _polished(self, judged: Judged) -> Judged:
        polished = self._judge(self._run(self._em, judged.state, _FINAL_TOL, 3 * self._max_iter))
        return polished if polished.score >= judged.score else judged
