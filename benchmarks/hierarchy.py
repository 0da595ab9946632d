"""Hierarchies on the CPU, in float64. A speed-up is the peer's time over ours."""

import importlib
import importlib.util
from functools import partial

import numpy as np
import scipy.cluster.hierarchy

from anyclust import linkage

from . import data
from .harness import Table, milliseconds, peak_memory

SETS = [("uci_letter", 20_000), ("sipu_birch1", 20_000), ("sift_photos", 10_000)]


def _peer(X, method):
    """Return the name of the fastest installed peer, and a call that returns its heights."""
    if method == "single" and importlib.util.find_spec("quitefastmst"):
        return "quitefastmst", lambda: importlib.import_module("quitefastmst").mst_euclid(X)[0]
    if importlib.util.find_spec("fastcluster"):
        fastcluster = importlib.import_module("fastcluster")
        is_vector = method in ("single", "ward", "centroid", "median") and X.shape[1] <= 32
        return "fastcluster", lambda: (fastcluster.linkage_vector if is_vector else fastcluster.linkage)(X, method)[
            :, 2
        ]
    return "SciPy", lambda: scipy.cluster.hierarchy.linkage(X, method)[:, 2]


def _compare(run, cases):
    table = Table("Data", "Method", "anyclust, ms", "Fastest peer", "Speed-up")
    for name, X, methods in cases:
        for method in methods:
            peer, call = _peer(X, method)
            (ours, tree), (theirs, heights) = run.time(partial(linkage, X, method), 0.5), run.once(call)
            # Ties allow different trees, except for single linkage's heights.
            tolerance = 1e-9 if method == "single" else 0.01
            run.check(abs(tree[:, 2].sum() / heights.sum() - 1) < tolerance, f"{name}, {method}: heights differ")
            shape = f"{name}, {len(X):,} x {X.shape[1]}"
            table.row(shape, method, milliseconds(ours), f"{peer} {milliseconds(theirs)}", f"{theirs / ours:.1f}")


def _real(run, *methods):
    for name, X, rows in data.real(run, SETS, np.float64):
        yield name, X[np.random.default_rng(run.seed).permutation(len(X))[:rows]], methods


def searches(run):
    """Methods that hold no matrix. Targets: 5 for Ward, 2 for single, and a third for single on a million rows."""
    plane = data.generate(
        "blobs", 2000 if run.is_dry else 1_000_000, 2, 50, np.float64, np.random.default_rng(run.seed)
    )
    _compare(run, [*_real(run, "ward", "single", "centroid"), ("blobs", plane, ["single"])])


def matrices(run):
    """Methods that hold a condensed matrix. Target: 3."""
    _compare(run, _real(run, "average", "complete"))


def shapes(run):
    """Generated shapes."""
    rng, cases = np.random.default_rng(run.seed), []
    for method in ("ward", "single", "average") * (1 if run.is_dry else 3):
        n, d = np.exp(rng.uniform(np.log([100, 2]), np.log([200 if run.is_dry else 10_000, 500]))).astype(int)
        cases.append(("blobs", data.generate("blobs", n, d, 10, np.float64, rng), [method]))
    _compare(run, cases)


def memory(run):
    """Peak memory of Ward linkage beyond its input. Target: 500 MB."""
    X = data.generate("blobs", 2000 if run.is_dry else 200_000, 16, 50, np.float64, np.random.default_rng(run.seed))
    linkage(X[:2000], "ward")
    seconds, peak = run.once(partial(peak_memory, partial(linkage, X, "ward")))
    print(f"blobs, {len(X):,} x 16: {peak / 1e6:.0f} MB, in {seconds:.1f} s")


SECTIONS = {section.__name__: section for section in (searches, matrices, shapes, memory)}
