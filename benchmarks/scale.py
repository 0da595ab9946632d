"""Rows on disk and in Dask, mini-batches, and sparse rows."""

import importlib.util
import itertools
import os
import statistics
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import scipy.sparse
from sklearn import cluster
from sklearn.feature_extraction.text import TfidfTransformer

import anyclust

from .data import generate, real
from .harness import Table, describe, milliseconds, summarise


def once(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def minibatch(run):
    """MiniBatchKMeans with default parameters: the mean over three seeds. Inertia is ours over scikit-learn's."""
    cases = [("photo", 64), ("geonames", 256), ("uci_letter", 26), ("sift_photos", 256), ("fashion-mnist", 10)]
    rng = np.random.default_rng(run.seed)
    shapes = [(2000, 8, 5)] if run.is_dry else [(100, 4, 3), (5000, 50, 10), (30_000, 256, 100), (500_000, 32, 100)]
    made = (("blobs", generate("blobs", n, d, k, np.float32, rng), k) for n, d, k in shapes)
    table, speeds, losses = Table("Data", "anyclust, ms", "scikit-learn, ms", "Ratio", "Inertia"), [], []
    for name, X, k in itertools.chain(real(run, cases), made):
        means = []
        for kind in (anyclust.MiniBatchKMeans, cluster.MiniBatchKMeans):
            kind(k, max_iter=1).fit(X[:4000])
            time.sleep(0 if run.is_dry else 0.1)
            fits = [once(lambda: kind(k, random_state=run.seed + turn).fit(X)) for turn in range(3)]  # noqa: B023
            means.append([statistics.mean(part) for part in zip(*((t, fit.inertia_) for t, fit in fits), strict=True)])
        (ours, inertia), (theirs, their_inertia) = means
        speeds.append(theirs / ours)
        losses.append(inertia / their_inertia)
        run.check(losses[-1] < 1.5, f"mini-batch inertia on {name}")
        table.row(describe(name, X, k), *map(milliseconds, (ours, theirs)), f"{speeds[-1]:.1f}", f"{losses[-1]:.3f}")
    summarise("Speed over scikit-learn", speeds, "3")
    summarise("Inertia over scikit-learn's", losses, "at most 1")


def documents(n, words, length, topics, dtype, rng):
    """TF-IDF of made-up text: Zipf's law, with three words in ten from the document's own topic."""
    owners = np.repeat(np.arange(n), np.maximum(rng.lognormal(np.log(length), 0.6, n).astype(int), 3))
    ranks = (words ** rng.random(len(owners))).astype(np.int64) - 1
    shifts = rng.integers(words, size=topics)[rng.integers(topics, size=n)][owners] * (rng.random(len(owners)) < 0.3)
    columns = rng.permutation(words)[(ranks + shifts) % words]
    places = owners.astype(np.int32), columns.astype(np.int32)
    counts = scipy.sparse.csr_array((np.ones(len(owners), dtype), places), (n, words))
    return TfidfTransformer().fit_transform(counts).astype(dtype)


def sparse(run):
    """k-means on TF-IDF rows: ten iterations from one start, and whole fits from k-means++."""
    shapes = [
        (4000, 8000, 60, 5, np.float64),
        (18_000, 100_000, 180, 20, np.float64),
        (100_000, 30_000, 30, 50, np.float32),
        (20_000, 20_000, 100, 200, np.float32),
    ]
    table = Table("Data", "Fit", "anyclust, ms", "scikit-learn, ms", "Ratio", "Inertia")
    rng, speeds = np.random.default_rng(run.seed), []
    for n, words, length, k, dtype in [(300, 500, 20, 3, np.float64)] if run.is_dry else shapes:
        X = documents(n, words, length, k, dtype, rng)
        start = np.stack([X[turn::k][:5].mean(axis=0).ravel() for turn in range(k)]).reshape(k, -1)
        anyclust.KMeans(3, max_iter=1).fit(X[:300])
        fits = {"10 iterations": {"init": start, "max_iter": 10, "tol": 0}, "k-means++": {"init": "k-means++"}}
        for title, options in fits.items():
            (ours, model), (theirs, peer) = (
                run.time(lambda: kind(k, random_state=run.seed, **options).fit(X), 0.3)  # noqa: B023
                if kind is anyclust.KMeans
                else once(lambda: kind(k, random_state=run.seed, **options).fit(X))  # noqa: B023
                for kind in (anyclust.KMeans, cluster.KMeans)
            )
            loss = model.inertia_ / peer.inertia_
            run.check(loss < (1.002 if "tol" in options else 1.05), f"sparse inertia, {title}, {n} rows")
            speeds.append(theirs / ours)
            name = f"{n:,} x {words:,} {dtype.__name__}, {X.nnz:,} values, k = {k}"
            table.row(name, title, *map(milliseconds, (ours, theirs)), f"{speeds[-1]:.1f}", f"{loss:.4f}")
    summarise("Speed over scikit-learn", speeds, "2, at an inertia no worse")


SECTIONS = {"minibatch": minibatch, "sparse": sparse}
