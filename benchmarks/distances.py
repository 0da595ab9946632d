"""Silhouettes and matrices of distances on the CPU. A speed-up is scikit-learn's time over ours."""

from functools import partial

import numpy as np
import sklearn.metrics

from anyclust import functional, metrics

from . import data
from .harness import Table, describe, milliseconds


def silhouette(run):
    """The exact silhouette of a k-means clustering. Targets: 10 on letter, 6 on SIFT."""
    table = Table("Data", "anyclust, ms", "scikit-learn", "Speed-up")
    for dtype in (np.float64, np.float32):
        small = data.generate("blobs", 100, 5, 3, dtype, np.random.default_rng(run.seed))
        for name, X, k in [*data.real(run, [("uci_letter", 26), ("sift_photos", 64)], dtype), ("blobs", small, 3)]:
            X = X[:20_000]
            labels = functional.kmeans(X, k, random_state=run.seed).labels
            ours, score = run.time(partial(metrics.silhouette_score, X, labels), 0.5)
            timer = run.time if X is small or len(X) < 2000 else run.once
            theirs, expected = timer(partial(sklearn.metrics.silhouette_score, X, labels))
            run.check(abs(score - expected) < (1e-9 if dtype is np.float64 else 1e-5), f"{name}: {score}, {expected}")
            table.row(
                describe(f"{name} {dtype.__name__}", X, k), *map(milliseconds, (ours, theirs)), f"{theirs / ours:.1f}"
            )


def pairwise(run):
    """Speed-ups of `pairwise_distances` on generated float64 rows."""
    names, rng = (
        ("euclidean", "cosine", "correlation", "manhattan", "chebyshev", "hamming"),
        np.random.default_rng(run.seed),
    )
    table = Table("Shape", *names)
    for n, m, d in [(100, 100, 5), (5000, 5000, 16), (2000, 2000, 500), (1_000_000, 10, 8)][
        : 1 if run.is_dry else None
    ]:
        X, Y, ratios = rng.normal(size=(n, d)).round(1), rng.normal(size=(m, d)).round(1), []
        for name in names:
            (ours, found), (theirs, expected) = (
                run.time(partial(library.pairwise_distances, X, Y, metric=name), 0.1)
                for library in (metrics, sklearn.metrics)
            )
            run.check(np.allclose(found[:100], expected[:100], atol=1e-7), f"{name}: distances differ")
            ratios.append(f"{theirs / ours:.1f}")
        table.row(f"{n:,} x {m:,} rows of {d}", *ratios)


SECTIONS = {section.__name__: section for section in (silhouette, pairwise)}
