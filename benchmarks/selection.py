"""Choosing k, and the scores without a reference. A speed-up is scikit-learn's time over ours."""

from functools import partial
from itertools import chain

import numpy as np
from sklearn import cluster
from sklearn import metrics as peer

from anyclust import KMeans, choose_k, metrics

from . import data
from .harness import Table, describe, milliseconds, summarise

METHODS = ("elbow", "silhouette", "gap", "bic", "stability")
SIPU = [("sipu_s1",), ("sipu_s2",), ("sipu_r15",), ("sipu_d31",)]


def _blobs(run, shapes):
    rng = np.random.default_rng(run.seed)
    for n, d, k, dtype in [(300, 3, 4, np.float64)] if run.is_dry else shapes:
        yield f"blobs {dtype.__name__}", data.generate("blobs", n, d, k, dtype, rng)


def _loop_of_fits(X, ks, seed):
    return np.array([cluster.KMeans(k, random_state=seed).fit(X).inertia_ / len(X) for k in ks])


def elbow(run):
    """The elbow over k = 2..30, with the best model fitted, against a loop of default fits. Target: 8."""
    ks, ratios = range(2, 6 if run.is_dry else 31), []
    table = Table("Data", "ms", "scikit-learn", "Speed-up", "Distortion over scikit-learn's: mean", "worst")
    real = data.real(run, [] if run.is_dry else [*SIPU, ("uci_letter",), ("sipu_birch1",)], np.float64)
    for name, X in chain(real, _blobs(run, [(2000, 8, 8, np.float64), (30_000, 64, 12, np.float32)])):
        ours, choice = run.time(partial(choose_k, KMeans(random_state=run.seed), X, ks, "elbow"), 0.3)
        theirs, curve = run.time(partial(_loop_of_fits, X, ks, run.seed), 0.3)
        shares = choice.scores / curve
        run.check((np.diff(choice.scores) <= 0).all() and shares.mean() < 1.02, f"{name}: distortions {shares}")
        ratios.append(theirs / ours)
        cells = (
            milliseconds(ours),
            milliseconds(theirs),
            f"{ratios[-1]:.1f}",
            f"{shares.mean():.3f}",
            f"{shares.max():.3f}",
        )
        table.row(f"{name}, {len(X):,} x {X.shape[1]}", *cells)
    summarise("Speed-up", ratios, 8)


def truth(run):
    """The k that each method finds in 2..40, over five seeds. The elbow and the silhouette must find the true one."""
    table = Table("Data", "True k", *METHODS)
    for name, file in data.available([] if run.is_dry else SIPU, partial(data.from_folder, run)):
        X, k = file["X"], len(np.unique(file["y"]))
        found = [
            {choose_k(KMeans(random_state=run.seed + i), X, range(2, 41), method).best_k for i in range(5)}
            for method in METHODS
        ]
        run.check(found[0] == found[1] == {k}, f"{name}: found {found[:2]}")
        table.row(name, k, *(", ".join(sorted(map(str, each))) for each in found))


def noise(run):
    """How often a k is claimed for uniform or Gaussian rows with random scales, which have no clusters."""
    rng, sets = np.random.default_rng(run.seed), []
    for position in range(1 if run.is_dry else 100):
        shape = np.exp(rng.uniform(np.log([40, 1]), np.log([2000, 30]))).round().astype(int)
        sets.append((rng.random, rng.standard_normal)[position % 2](shape) * rng.lognormal(0, 0.5, shape[1]))
    claims = (
        sum(choose_k(KMeans(random_state=run.seed), X, range(2, 11), m).best_k is not None for X in sets)
        for m in METHODS
    )
    Table("Sets", *METHODS).row(len(sets), *claims)


def scores(run):
    """The scores that are sums, with random labels."""
    table, rng = Table("Data", "Score", "ms", "scikit-learn", "Speed-up"), np.random.default_rng(run.seed)
    for name, X in _blobs(
        run, [(100, 4, 5, np.float64), (1_000_000, 16, 20, np.float64), (50_000, 128, 20, np.float32)]
    ):
        labels = rng.integers(20, size=len(X))
        for score in ("calinski_harabasz_score", "davies_bouldin_score"):
            (ours, found), (theirs, expected) = (
                run.time(partial(getattr(library, score), X, labels), 0.2) for library in (metrics, peer)
            )
            run.check(abs(found / expected - 1) < (1e-9 if X.dtype == np.float64 else 1e-3), f"{name}: {score}")
            table.row(describe(name, X, 20), score, milliseconds(ours), milliseconds(theirs), f"{theirs / ours:.1f}")


SECTIONS = {section.__name__: section for section in (elbow, truth, noise, scores)}
