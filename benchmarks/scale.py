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
from sklearn import cluster

import anyclust

from .data import documents, generate, real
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
        start = np.stack([X[turn::k][:5].toarray().mean(axis=0) for turn in range(k)])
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


def own_bytes():
    """The process's anonymous memory, which leaves out the pages of mapped files. Only Linux tells it."""
    status = Path("/proc/self/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((1024 * int(line.split()[1]) for line in lines if line.startswith("RssAnon")), 0)


def with_peak(work):
    """Return the seconds, the result and the most own memory, sampled every 20 ms."""
    samples, is_over = [own_bytes()], threading.Event()

    def watch():
        while not is_over.wait(0.02):
            samples.append(own_bytes())

    threading.Thread(target=watch, daemon=True).start()
    try:
        return *once(work), max(*samples, own_bytes())
    finally:
        is_over.set()


def write_blobs(path, n, d, k, rng):
    X, middles = np.lib.format.open_memmap(path, "w+", np.float32, (n, d)), rng.normal(0, 2, (k, d)).astype(np.float32)
    for start in range(0, n, 100_000):
        part = X[start : start + 100_000]
        part[:] = rng.standard_normal(part.shape, np.float32) + middles[rng.integers(k, size=len(part))]


def mapped(run):
    """20 iterations at k = 100 on a cached, mapped file of 8 GB, and on a copy in memory.

    ANYCLUST_BENCHMARK_FILE names a .npy file to use instead of a temporary one.
    """
    n, d, k, memory = (20_000, 16, 5, 1_000_000) if run.is_dry else (15_625_000, 128, 100, None)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(os.environ.get("ANYCLUST_BENCHMARK_FILE") or Path(folder) / "rows.npy")
        if not path.exists():
            write_blobs(path, n, d, k, np.random.default_rng(run.seed))
        X = np.load(path, mmap_mode="r")
        start = np.array(X[:: len(X) // k][:k])
        anyclust.KMeans(k, init=start, max_iter=2).fit(np.array(X[:20_000])).score(X)
        model = anyclust.KMeans(k, init=start, max_iter=20, tol=0)
        with anyclust.config(memory=memory):
            ours, centres, peak = with_peak(lambda: model.fit(X).cluster_centers_)
        labels, name, X = model.labels_, describe("blobs", X, k), np.array(X)
    resident, _ = once(lambda: model.fit(X))
    run.check(np.allclose(centres, model.cluster_centers_, atol=1e-5), "mapped centres")
    run.check(np.mean(labels != model.labels_) < 1e-6, "mapped labels")
    table = Table("Data", "Mapped, ms", "In memory, ms", "Ratio (target 1.5)", "Own memory, MB (target 1,000)")
    table.row(name, *map(milliseconds, (ours, resident)), f"{ours / resident:.2f}", f"{peak / 1e6:,.0f}")


@contextmanager
def two_workers():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers, Client(workers) as client:
        yield client


def dask(run):
    """k-means on a persisted Dask array with two worker processes, beside the same rows in memory, and dask-ml."""
    if importlib.util.find_spec("distributed") is None:
        print("Left out: needs the package distributed")
        return
    import dask.array as da
    from distributed import wait

    n, d, k, chunks = (4000, 4, 3, 2) if run.is_dry else (10_000_000, 32, 100, 10)
    with two_workers():
        rng = da.random.default_rng(run.seed)
        middles = np.random.default_rng(run.seed).normal(0, 2, (k, d)).astype(np.float32)
        groups = rng.integers(k, size=(n, 1), chunks=(n // chunks, 1))
        noise = rng.standard_normal((n, d), dtype=np.float32, chunks=(n // chunks, d))
        data = da.map_blocks(lambda rows, group: rows + middles[group[:, 0]], noise, groups, dtype="f4").persist()
        wait(data)
        X = data.compute()
        anyclust.KMeans(k, max_iter=2, refine=False).fit(data[::200]).fit(X[::200])
        table = Table(
            "Data", "Fit", "Dask, ms", "In memory, ms", "Ratio (target 1.5)", "dask-ml, ms", "Ratio (target 5)"
        )
        fits = {
            "20 iterations": {"init": X[:k], "max_iter": 20, "tol": 0},
            "own seeding, no refinement": {"random_state": run.seed, "refine": False},
        }
        for title, options in fits.items():
            (ours, model), (resident, local) = (
                once(lambda: anyclust.KMeans(k, **options).fit(rows))  # noqa: B023
                for rows in (data, X)
            )
            run.check(model.inertia_ < local.inertia_ * (1 + 1e-6 if "tol" in options else 1.5), f"Dask, {title}")
            cells = [*map(milliseconds, (ours, resident)), f"{ours / resident:.2f}"]
            table.row(describe("blobs", X, k), title, *cells, *peer_cells(run, data, k, options, ours))


def peer_cells(run, data, k, options, ours):
    """dask-ml is timed only from the given start, where both do the same work."""
    if "tol" not in options or run.is_dry or importlib.util.find_spec("dask_ml") is None:
        return "", ""
    kind = importlib.import_module("dask_ml.cluster").KMeans
    kind(k, **options | {"max_iter": 1}).fit(data[::200])
    theirs, _ = once(lambda: kind(k, **options).fit(data))
    return milliseconds(theirs), f"{theirs / ours:.1f}"


SECTIONS = {"minibatch": minibatch, "sparse": sparse, "mapped": mapped, "dask": dask}
