"""The loop that every iterative fit runs, and what watches it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from anyclust.core.arrays import Array


class State(Protocol):
    @property
    def is_done(self) -> bool: ...


S = TypeVar("S", bound=State)


@dataclass(frozen=True)
class Progress:
    """What a callback is told after each iteration.

    Attributes
    ----------
    start : int
        Which of the `n_init` starts is running, from 0.
    phase : str
        ``"lloyd"``, or ``"refine"`` for a trial, which may have extra centres and may be rejected.
    iteration : int
        Counts from 1 in each run of iterations.
    inertia : float
        Of all rows, at `centres`.
    centres : array of shape (k, n_features)
        A copy, in the input's array library.
    """

    start: int
    phase: str
    iteration: int
    inertia: float
    centres: Array


class Monitor:
    """Shows a progress bar, calls the callback, and remembers whether that asked to stop."""

    def __init__(self, callback: Callable[[Progress], object] | None = None, bar: Any = None) -> None:
        self._callback, self._bar = callback, bar
        self.start = 0
        self.is_stopped = False

    def report(self, phase: str, iteration: int, inertia: float, centres: Callable[[], Array]) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(f"start {self.start + 1}, {phase}, inertia {inertia:.6g}", refresh=False)
            self._bar.update()
        if self._callback is not None and self._callback(Progress(self.start, phase, iteration, inertia, centres())):
            self.is_stopped = True


@contextmanager
def monitored(title: str, verbose: bool, callback: Callable[[Progress], object] | None) -> Iterator[Monitor]:
    if not verbose:
        yield Monitor(callback)
        return
    from tqdm.auto import tqdm

    with tqdm(desc=title, unit=" iterations") as bar:
        yield Monitor(callback, bar)


def iterate(step: Callable[[S], S], state: S, max_iter: int, observe: Callable[[int, S], bool]) -> S:
    """Step until the state is done, `max_iter` steps are made, or `observe` returns True."""
    for iteration in range(1, max_iter + 1):
        state = step(state)
        if observe(iteration, state) or state.is_done:
            break
    return state


def best_of(starts: int, run: Callable[[], S], loss: Callable[[S], float], monitor: Monitor) -> S:
    """Return the run of least loss. A later one must win by more than rounding, so that devices agree."""
    best = run()
    for monitor.start in range(1, starts):
        if monitor.is_stopped:
            break
        state = run()
        if loss(state) < loss(best) - 1e-10 * abs(loss(best)):
            best = state
    return best
