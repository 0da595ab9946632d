"""The loop that every iterative fit runs, and what watches it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, Protocol, TypeVar

import numpy as np

from anyclust.core.checks import ParameterTypeError, check_integer

Callback = Callable[[Any], object] | None
T = TypeVar("T")


class State(Protocol):
    @property
    def is_done(self) -> bool: ...


S = TypeVar("S", bound=State)


def check_watching(verbose: object, callback: object) -> None:
    if not isinstance(verbose, bool | np.bool_):
        check_integer("verbose", verbose, least=0)
    if callback is not None and not callable(callback):
        raise ParameterTypeError(f"callback must be a function or None, not {callback!r}.")


class Monitor:
    """Shows a progress bar, calls the callback, and remembers whether that asked to stop."""

    def __init__(self, callback: Callback = None, bar: Any = None) -> None:
        self._callback, self._bar = callback, bar
        self.start = 0
        self.best: Any = None  # the outcome of the best start before it
        self.is_stopped = False

    def report(self, record: type, phase: str, iteration: int, objective: float, *parts: Callable[[], Any]) -> bool:
        """Return whether to stop. The fields of `record` are the start and the other arguments, in order.

        Its `parts`, such as a copy of the model, are made only if there is a callback.
        """
        if self._bar is not None:
            name = fields(record)[3].name.replace("_", " ")
            self._bar.set_postfix_str(f"start {self.start + 1}, {phase}, {name} {objective:.6g}", refresh=False)
            self._bar.update()
        if self._callback is not None:
            progress = record(self.start, phase, iteration, objective, *(make() for make in parts))
            self.is_stopped |= bool(self._callback(progress))
        return self.is_stopped


@contextmanager
def monitored(title: str, verbose: int, callback: Callback) -> Iterator[Monitor]:
    if not verbose:
        yield Monitor(callback)
        return
    from tqdm.auto import tqdm

    with tqdm(desc=title, unit=" iterations") as bar:
        yield Monitor(callback, bar)


def unobserved(iteration: int, state: object) -> bool:
    return False


def iterate(step: Callable[[S], S], state: S, max_iter: int, observe: Callable[[int, S], bool] = unobserved) -> S:
    """Step until the state is done, `max_iter` steps are made, or `observe` returns True."""
    for iteration in range(1, max_iter + 1):
        state = step(state)
        if observe(iteration, state) or state.is_done:
            break
    return state


def best_of(starts: int, run: Callable[[], T], loss: Callable[[T], float], monitor: Monitor) -> T:
    """Return the run of least loss. A later one must win by more than rounding, so that devices agree.

    A resumed fit sets the monitor's `start` and `best` first.
    """
    best: T = monitor.best
    first = monitor.start
    for monitor.start in range(first, max(starts, first + 1)):
        state = run()
        if best is None or loss(state) < loss(best) - 1e-10 * abs(loss(best)):
            best = monitor.best = state
        if monitor.is_stopped:
            break
    monitor.start, monitor.best = 0, None
    return best
