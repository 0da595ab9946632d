"""Timing, checking and printing."""

import statistics
import time
import tracemalloc
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Run:
    folder: Path | None
    seed: int
    is_dry: bool
    only: list = field(default_factory=list)
    failures: list = field(default_factory=list)

    def time(self, work, budget=1.5):
        """Return the least seconds of several calls, of which the first warms up, and the last result."""
        if not self.is_dry:
            time.sleep(0.15)  # The previous library's threads may still be spinning.
        times = []
        while len(times) < (1 if sum(times) > 8 else 2) or (
            not self.is_dry and sum(times) < budget and len(times) < 200
        ):
            start = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - start)
        return min(times), result

    def once(self, work):
        """As `time`, for work that may be too slow to repeat."""
        start = time.perf_counter()
        result = work()
        seconds = time.perf_counter() - start
        return (seconds, result) if seconds > 1 else self.time(work, 0.5)

    def briefly(self, work, is_cold=False):
        """Return the least seconds of the calls that fit in a twentieth of a second. A cold one may compile."""
        times = []
        while len(times) <= is_cold or (not self.is_dry and sum(times[1:]) < 0.05 and times[-1] < 0.5):
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
        return min(times)

    def check(self, agrees, what):
        if not agrees:
            self.failures.append(what)


class Table:
    """Prints Markdown, a row at a time."""

    def __init__(self, *headings):
        self.row(*headings)
        self.row(*["---"] * len(headings))

    def row(self, *cells):
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def describe(name, X, k):
    return f"{name}, {len(X):,} x {X.shape[1]}, k = {k}"


def peak_memory(work):
    """Every buffer, the kernels' too, is a NumPy array, which tracemalloc sees."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def milliseconds(seconds):
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def summarise(what, ratios, target):
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"\n{what}: geometric mean {mean:.3f}, from {min(ratios):.3f} to {max(ratios):.3f}. Target: {target}.")
