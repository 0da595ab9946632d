"""k-means on the CPU. A speed-up is the peer's time over ours."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np
from sklearn.cluster import KMeans as PeerKMeans

from anyclust import KMeans, functional

from . import data, kmeans_peers
from .harness import Table, describe, milliseconds, peak_memory, summarise

REAL = [
    ("photo", 64),
    ("geonames", 256),
    ("uci_letter", 26),
    ("uci_shuttle", 7),
    ("uci_skin", 16),
    ("sift_photos", 256),
    ("embeddings", 256),
    ("fashion-mnist", 10),
    ("fashion-mnist", 256),
]
SIPU = [f"sipu_{name}" for name in ("s1", "s2", "s3", "s4", "a1", "a2", "a3", "unbalance", "d31", "birch1", "birch2")]


def inertia(X, centres):
    return float((functional.nearest(X, centres).distances.astype(float) ** 2).sum())


def _lloyd_and_predict(run, cases, target):
    table = Table("Data", "20 iterations, ms", "Fastest peer", "Speed-up", "predict, ms", "Fastest peer", "Speed-up")
    ratios = []
    for name, X, k in cases:
        rng = np.random.default_rng(run.seed)
        start = rng.permutation(np.unique(X[rng.choice(len(X), min(len(X), 20 * k))], axis=0))[:k]
        times, inertias = {}, {}
        for library, fit in {"ours": kmeans_peers.ours, **kmeans_peers.INSTALLED}.items():
            if library.endswith("Elkan") and len(X) * k > 5e8:  # It holds an n x k array.
                continue
            fitting, (centres, predict) = run.time(partial(fit, X, start, 20), budget=0.7)
            predicting, labels = run.time(partial(predict, X), budget=0.3)
            times[library], inertias[library] = (fitting, predicting), inertia(X, centres)
            agreement = np.mean(labels == functional.nearest(X, centres).indices[:, 0])
            run.check(agreement > 0.99, f"{name}: {library} labels {agreement:.1%} of rows as we do")
        gap = inertias["ours"] / inertias["scikit-learn"] - 1
        run.check(abs(gap) < 0.01, f"{name}: our inertia is {gap:+.1%} from scikit-learn's")
        cells, ours = [], times.pop("ours")
        for column, own in enumerate(ours):
            seconds, peer = min((pair[column], library) for library, pair in times.items())
            cells += [milliseconds(own), f"{peer} {milliseconds(seconds)}", f"{seconds / own:.1f}"]
            ratios.append(seconds / own)
        table.row(describe(name, X, k), *cells)
    summarise("Iterations", ratios[::2], target)
    summarise("predict", ratios[1::2], "2 on large input")


def lloyd(run):
    """Twenty Lloyd iterations from one start, and `predict` on the same rows, on real float32 data."""
    print("Peers:", ", ".join(kmeans_peers.INSTALLED), end="\n\n")
    _lloyd_and_predict(run, data.real(run, REAL), "2 on each, 3 in the mean")


def shapes(run):
    """The same on generated shapes. A fit that reaches a fixed point stops early, except in faiss and SuperKMeans."""
    for kind in ("blobs", "noise"):
        _lloyd_and_predict(run, data.generated(run, kind, 8), "above 1")
        print()


def _fits(make, X, seeds):
    """Return the mean seconds of a fit, and each seed's inertia."""
    time.sleep(0.1)
    start = time.perf_counter()
    models = [make(random_state=seed).fit(X) for seed in seeds]
    return (time.perf_counter() - start) / len(seeds), np.array([inertia(X, m.cluster_centers_) for m in models])


def fits(run):
    """Whole fits against scikit-learn's default. Its best of ten is the mean over draws of ten from its seeds."""
    table = Table(
        "Data",
        "Seeds",
        "scikit-learn, ms",
        "`refine=False`: speed-up",
        "inertia",
        "Default: speed-up",
        "inertia over best of ten",
    )
    rows = []
    for name, X, k in data.real(run, REAL[:-1]):
        count = 2 if run.is_dry else int(np.clip(4e8 / (len(X) * k * (X.shape[1] + 16)), 10, 60))
        seeds = range(run.seed, run.seed + count)
        KMeans(k, max_iter=2).fit(X)
        (peer_time, peer), (plain_time, plain), (default_time, default) = (
            _fits(make, X, seeds)
            for make in (partial(PeerKMeans, k), partial(KMeans, k, refine=False), partial(KMeans, k))
        )
        tens = np.mean([np.random.default_rng(draw).permutation(peer)[:10].min() for draw in range(200)])
        rows.append(
            (
                peer_time / plain_time,
                plain.mean() / peer.mean(),
                peer_time / default_time,
                default.mean() / tens,
            )
        )
        cells = [f"{value:.4f}" if column % 2 else f"{value:.1f}" for column, value in enumerate(rows[-1])]
        table.row(describe(name, X, k), count, milliseconds(peer_time), *cells)
    targets = {
        "Speed-up with refine=False": "6",
        "Its inertia": "within 1.01",
        "Default speed-up": "1 on each",
        "Its inertia over the best of ten": "1 in the mean, 1.01 on each",
    }
    for (what, target), column in zip(targets.items(), zip(*rows, strict=True), strict=False):
        summarise(what, column, target)


def clusters(run):
    """The share of 40 seeds on which each true cluster gets exactly one centre. Target: 95 %."""
    table = Table("Data", "anyclust", "scikit-learn")
    for name, file in data.available([(name,) for name in SIPU], partial(data.from_folder, run)):
        X, y = file["X"], file["y"]
        truth = np.stack([X[y == label].mean(axis=0) for label in np.unique(y)])

        def finds_all(centres, truth=truth):
            return all(
                len(np.unique(functional.nearest(*pair).indices)) == len(truth)
                for pair in ((truth, centres), (centres, truth))
            )

        shares = [
            np.mean(
                [
                    finds_all(make(len(truth), random_state=run.seed + seed).fit(X).cluster_centers_)
                    for seed in range(40)
                ]
            )
            for make in (KMeans, PeerKMeans)
        ]
        table.row(describe(name, X, len(truth)), *(f"{share:.0%}" for share in shares))


def small(run):
    """Speed-ups over scikit-learn on small, warm calls. Fits have `refine=False`, over ten seeds. Target: 1."""
    table, rng = Table("Data", "fit", "predict 1 row", "predict 1,000 rows"), np.random.default_rng(run.seed)
    sizes = [
        (150, 4, 3),
        (300, 13, 8),
        (1000, 2, 8),
        (1800, 64, 10),
        (2000, 300, 20),
        (5000, 2, 15),
        (5000, 10, 100),
    ]
    for n, d, k in sizes[:1] if run.is_dry else sizes:
        X, times = data.generate("blobs", n, d, k, np.float64, rng), []
        for make in (partial(KMeans, k, refine=False), partial(PeerKMeans, k)):
            fitting, models = run.time(
                lambda make=make, X=X: [make(random_state=seed).fit(X) for seed in range(10)], 0.5
            )
            times.append([fitting, *(run.time(partial(models[0].predict, np.resize(X, (m, d))))[0] for m in (1, 1000))])
        table.row(describe("blobs", X, k), *(f"{peer / ours:.1f}" for ours, peer in zip(*times, strict=True)))


def startup(run):
    """Seconds for a new process to import and fit. Targets: 10 the first time; then 1.2 times scikit-learn's."""

    def process(module, d, **environment):
        script = f"import numpy; from {module} import KMeans; KMeans(20).fit(numpy.random.rand(5000, {d}))"
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | environment)
        return time.perf_counter() - start

    table = Table("Columns", "First ever", "Later", "scikit-learn", "Later over scikit-learn")
    for d in [4] if run.is_dry else [4, 64]:
        with tempfile.TemporaryDirectory() as cache:
            first = process("anyclust", d, ANYCLUST_CACHE_DIR=cache)
            later, peer = (
                run.time(partial(process, module, d, ANYCLUST_CACHE_DIR=cache), 6)[0]
                for module in ("anyclust", "sklearn.cluster")
            )
        table.row(d, f"{first:.1f}", f"{later:.2f}", f"{peer:.2f}", f"{later / peer:.2f}")


def scale(run):
    """Peak memory of a default fit beyond its input, and time per iteration on ten times the rows (target: 12)."""
    table, rng = (
        Table("Data", "Memory, MB", "Allowed, MB", "Time over a tenth's"),
        np.random.default_rng(run.seed),
    )
    for n, d, k in [(3000, 2, 5)] if run.is_dry else [(5_000_000, 2, 64), (2_000_000, 32, 256), (300_000, 512, 1024)]:
        X = data.generate("blobs", n, d, k, np.float32, rng)
        per_iteration = []
        for part in (X[: n // 10], X):
            seconds, model = run.time(partial(KMeans(k, init=X[:k], max_iter=8, tol=0).fit, part))
            per_iteration.append(seconds / model.n_iter_)
        KMeans(k, max_iter=1).fit(X[: n // 10])
        peak = peak_memory(partial(KMeans(k, max_iter=4, random_state=run.seed).fit, X))
        allowed = 100e6 + 32 * n + X.nbytes / 4
        table.row(
            describe("blobs", X, k),
            f"{peak / 1e6:.0f}",
            f"{allowed / 1e6:.0f}",
            f"{per_iteration[1] / per_iteration[0]:.1f}",
        )


SECTIONS = {section.__name__: section for section in (lloyd, shapes, fits, clusters, small, startup, scale)}
