"""Every public call but the plots, through each interface, on a shape and a float type drawn from the seed.

A figure is the peer's time over ours. The peer gets the same frames, and a NumPy array in the other columns.
"""

import importlib
import importlib.util
import warnings
from contextlib import nullcontext
from functools import partial

import numpy as np

import anyclust

from . import data
from .harness import Table, milliseconds
from .public_calls import method_calls, other_calls, score_calls, special_calls


def interfaces(X, y):
    """Yield a name, the data for us, whether the peer gets it too, and a context for our calls."""
    yield "NumPy", (X, y), True, nullcontext
    names = [f"x{column}" for column in range(X.shape[1])]
    for library, keyword in (("pandas", "columns"), ("polars", "schema")):
        if importlib.util.find_spec(library):
            module = importlib.import_module(library)
            yield library, (module.DataFrame(X, **{keyword: names}), module.Series(y)), True, nullcontext
    if importlib.util.find_spec("torch"):
        yield "PyTorch", tuple(map(importlib.import_module("torch").from_numpy, (X, y))), False, nullcontext
    yield "portable", (X, y), False, partial(anyclust.config, backend="portable")


def _compare(run, rows):
    rng = np.random.default_rng([run.seed, rows])
    n, d, k = round(rows * rng.uniform(0.8, 1.2)), int(rng.integers(3, 33)), int(rng.integers(3, 13))
    X = data.generate("blobs", n, d, k, rng.choice([np.float32, np.float64]), rng)
    y = anyclust.functional.kmeans(X, k, random_state=run.seed).labels.astype(np.int64)
    y, guesses = (np.where(rng.random(n) < 0.9, y, rng.integers(k, size=n)) for _ in range(2))
    calls = [*score_calls(n, guesses), *other_calls(n, k), *method_calls(n, k, d)]
    forms, compared, alone = list(interfaces(X, y))[: 1 if run.is_dry else None], [], []
    for title, ours, peer in calls:
        if any(word in title for word in run.only or [""]):
            with warnings.catch_warnings(action="ignore"):
                (compared if peer else alone).append((title, *_speed_ups(run, ours, peer, forms)))
    print(f"{n:,} x {d} of {X.dtype}, k = {k}. The worst on the default path comes first.\n")
    _rank(compared, forms)
    print("\nThese have no peer, so a figure is their time through NumPy over that through the interface.\n")
    _rank(alone, forms)


def _rank(results, forms):
    table = Table("Call", "anyclust, ms", *(form[0] for form in forms))
    for title, seconds, ratios in sorted(results, key=lambda result: min(result[2][:-1] or result[2])):
        table.row(title, milliseconds(seconds), *(f"{ratio:.2f}" if ratio < 2 else f"{ratio:.1f}" for ratio in ratios))


def _speed_ups(run, ours, peer, forms):
    own_times, peer_times = [], []
    for _, given, is_shared, context in forms:
        with context():
            own_times.append(run.briefly(ours(*given), is_cold=not own_times))
        # Beside so slow a call, converting a frame takes no time that would show.
        is_timed = peer and (not peer_times or (is_shared and peer_times[0] < 0.5))
        peer_times.append(run.briefly(peer(*given)) if is_timed else (peer_times or own_times)[0])
    return own_times[0], [theirs / own for own, theirs in zip(own_times, peer_times, strict=True)]


def small(run):
    """About 100 rows."""
    _compare(run, 100)


def medium(run):
    """About 10,000 rows."""
    _compare(run, 200 if run.is_dry else 10_000)


def large(run):
    """About a million rows, for the methods that do not compare all pairs."""
    _compare(run, 300 if run.is_dry else 1_000_000)


def special(run):
    """Sparse, wide and precomputed input, through NumPy and SciPy alone."""
    rng, table = np.random.default_rng(run.seed), Table("Call", "Data", "anyclust, ms", "Speed-up")
    for n, words in ((150, 400),) if run.is_dry else ((1000, 5000), (10_000, 20_000)):
        text = data.documents(n, words, 80, 10, np.float64, rng)
        rows = data.generate("blobs", min(n, 4000), 4, 5, np.float64, rng)
        wide = data.generate("noise", min(n // 4, 1000), words // 8, 0, np.float32, rng)
        for (title, ours, peer), X in special_calls(text, anyclust.metrics.pairwise_distances(rows), wide):
            y = (X[:, :200] @ rng.standard_normal((min(X.shape[1], 200), 5))).argmax(axis=1)
            with warnings.catch_warnings(action="ignore"):
                own, theirs = (run.time(prepare(X, y))[0] for prepare in (ours, peer))
            table.row(title, f"{X.shape[0]:,} x {X.shape[1]:,}", milliseconds(own), f"{theirs / own:.2f}")


SECTIONS = {section.__name__: section for section in (small, medium, large, special)}
