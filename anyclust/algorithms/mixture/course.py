"""The course of a mixture's fit: for each start, a model and then EM. It can be taken up after any iteration."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from anyclust.algorithms.checkpoints import Checkpoint, checked_checkpoint, generator_at, identity_of
from anyclust.algorithms.iterate import Monitor, best_of
from anyclust.algorithms.mixture.em import EM, Estimate
from anyclust.algorithms.mixture.growth import Growth
from anyclust.algorithms.mixture.model import Mixture
from anyclust.algorithms.mixture.options import MixtureOptions
from anyclust.algorithms.mixture.starts import Given, drawn_start, overall_moments
from anyclust.core.arrays import Array, Space
from anyclust.core.devices import deliver

_MOST_TIED_PRODUCTS = 100  # components times columns, beyond which two more passes at the start are repaid


@dataclass(frozen=True)
class MixtureProgress:
    """What a mixture's callback is told after each iteration.

    Attributes
    ----------
    start : int
        Which of the `n_init` starts is running, from 0.
    phase : str
        ``"em"``, or ``"split"`` for a trial of any size during growth.
    iteration : int
        Counts from 1 in each run of iterations.
    log_likelihood : float
        The weighted mean over rows.
    means : array of shape (k, n_features)
        A copy, in the input's array library.
    state : dict
        Plain values and NumPy arrays. Save it, and pass it to `fit` as `resume` to go on from here.
        Growth is not saved, so from the phase ``"split"`` that start is made again.
    """

    start: int
    phase: str
    iteration: int
    log_likelihood: float
    means: Array
    state: Checkpoint = field(repr=False)


_Outcome = tuple[Estimate, dict[int, float] | None]


@dataclass
class Course:
    em: EM
    options: MixtureOptions
    rng: np.random.Generator
    monitor: Monitor
    home: Space
    is_warm: bool = field(default=False, init=False)

    def best(self, warm: Mixture | None, resume: object) -> _Outcome:
        saved = None if resume is None else checked_checkpoint(resume, self._identity())
        self.is_warm = warm is not None if saved is None else saved["is_warm"]
        if saved is not None:
            self.rng, self.monitor.start = generator_at(saved["draws"]), saved["start"]
            self.monitor.best = None if saved["best"] is None else _restored(saved["best"])

        def run() -> _Outcome:
            if saved and saved["run"] and saved["start"] == self.monitor.start:
                return self._run(*_restored(saved["run"]))
            model, path = (warm, None) if warm else self._start()
            return self._run(Estimate(model, math.nan, None), path)

        starts = 1 if self.is_warm or self.options.means_init is not None else self.options.n_init
        return best_of(starts, run, self.loss, self.monitor)

    def _run(self, past: Estimate, path: dict[int, float] | None) -> _Outcome:
        """Go on from a model, whose moments are not known, and from the history that led to it."""
        em, options, done = self.em, self.options, len(past.history)
        if past.is_done or 0 < options.max_iter <= done:
            return past, path
        if options.covariance_type == "tied" and past.model.k * em.rows.d > _MOST_TIED_PRODUCTS:
            em = replace(em, overall=overall_moments(em))

        def save(current: Estimate) -> Checkpoint:
            return self._checkpoint((current._replace(history=past.history + current.history), path))

        def observe(iteration: int, current: Estimate) -> bool:
            return self._report("em", save, done + iteration, current)

        state = em.evaluate(past.model)._replace(earlier_score=past.earlier_score)
        if not self.monitor.is_stopped:
            state = em.run(state, options.tol, options.max_iter - done, observe, is_final=True)
        state = state._replace(history=past.history + state.history)
        if state.moments is not None:
            final = em.finalise(state.model)
            state = final._replace(history=(*state.history[:-1], final.score)[: len(state.history)])
        elif self.is_warm and not state.is_done:  # A fit of one iteration at a time must also be able to converge.
            state = state._replace(is_done=abs(state.score - state.earlier_score) < options.tol)
        return state, path

    def loss(self, outcome: _Outcome) -> float:
        state, path = outcome
        return -state.score if path is None else path[state.model.k]

    def _start(self) -> tuple[Mixture, dict[int, float] | None]:
        em, options, count = self.em, self.options, self.options.count
        if count is None:
            return self._growth().choose(options.max_components)
        given = Given(options, count, em.rows.d)
        if given.means is not None:
            return given.model(em), None
        if options.init_params == "split":
            model = self._growth().grow_to(count)
        else:
            model = drawn_start(em, options.init_params, count, self.rng, self.monitor.start == 0)
        return given.over(model), None

    def _growth(self) -> Growth:
        before = self._checkpoint(None) if self.options.callback else {}
        return Growth(self.em, self.options.max_iter, self.rng, partial(self._report, "split", lambda _: before))

    def _report(self, phase: str, save: Callable[[Estimate], Checkpoint], iteration: int, state: Estimate) -> bool:
        parts = lambda: deliver(state.model.means.copy(), self.home), lambda: save(state)
        return self.monitor.report(MixtureProgress, phase, iteration, state.score, *parts)

    def _identity(self) -> dict[str, object]:
        settings = {name: getattr(self.options, name) for name in ("n_components", "covariance_type", "assignment")}
        return identity_of("GaussianMixture", self.em.rows, **settings)

    def _checkpoint(self, outcome: _Outcome | None) -> Checkpoint:
        run, best = (None if part is None else _saved(*part) for part in (outcome, self.monitor.best))
        place = {"start": self.monitor.start, "is_warm": self.is_warm, "draws": self.rng.bit_generator.state}
        return {"fit": self._identity(), **place, "run": run, "best": best}


def _saved(state: Estimate, path: dict[int, float] | None) -> Checkpoint:
    course = [state.earlier_score, state.is_done, state.history]
    return {"model": [part.copy() for part in state.model], "score": state.score, "course": course, "path": path}


def _restored(saved: Checkpoint) -> _Outcome:
    model = Mixture(*(part.copy() for part in saved["model"]))
    return Estimate(model, saved["score"], None, *saved["course"]), saved["path"]
