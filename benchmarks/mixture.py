"""Gaussian mixtures on the CPU. A speed-up is scikit-learn's time over ours."""

import warnings
from functools import partial
from itertools import chain

import numpy as np
from sklearn.mixture import GaussianMixture as PeerMixture

from anyclust import GaussianMixture

from . import data
from .harness import Table, describe, milliseconds, peak_memory

KINDS = ("full", "diag", "tied", "spherical")
TEN_ITERATIONS = {"max_iter": 10, "tol": 0, "reg_covar": 1e-2}
# Published with the R package mclust 6.0.0.
PUBLISHED = [("faithful", "tied", -1126.326), ("mclust_diabetes", "full", -2303.496)]


def starting_values(X, k, kind, seed):
    with warnings.catch_warnings(action="ignore"):
        model = GaussianMixture(
            k, covariance_type=kind, init_params="k-means++", max_iter=0, reg_covar=1e-2, random_state=seed
        ).fit(X)
    precisions = model.precisions_.astype(float)
    if kind in ("full", "tied"):
        precisions = (precisions + precisions.mT) / 2
    values = {
        "weights_init": model.weights_ / model.weights_.sum(),
        "means_init": model.means_,
        "precisions_init": precisions,
    }
    return {name: value.astype(X.dtype) for name, value in values.items()}


def _compare(run, cases, kinds_for):
    table = Table(
        "Data", "Covariance", "10 iterations, ms", "scikit-learn", "Speed-up", "`score_samples`", "`predict_proba`"
    )
    for position, (name, X, k) in enumerate(cases):
        for kind in kinds_for(position):
            start, times, scores = starting_values(X, k, kind, run.seed), [], []
            for make in (GaussianMixture, PeerMixture):
                with warnings.catch_warnings(action="ignore"):
                    fitting, model = run.time(
                        partial(make(k, covariance_type=kind, **TEN_ITERATIONS, **start).fit, X), 0.5
                    )
                times.append(
                    [
                        fitting,
                        *(run.time(partial(call, X), 0.2)[0] for call in (model.score_samples, model.predict_proba)),
                    ]
                )
                scores.append(model.score(X))
            allowed = 1e-8 if X.dtype == np.float64 else 1e-3
            run.check(abs(scores[0] / scores[1] - 1) < allowed, f"{name}, {kind}: likelihoods {scores}")
            ratios = [f"{peer / ours:.1f}" for ours, peer in zip(*times, strict=True)]
            table.row(describe(name, X, k), kind, milliseconds(times[0][0]), milliseconds(times[1][0]), *ratios)


def iterations(run):
    """Ten iterations from one start, then scoring the same rows. SIFT is float32, and the others float64."""
    doubles = data.real(run, [("sipu_birch1", 100), ("uci_letter", 26)], np.float64)
    _compare(run, chain(doubles, data.real(run, [("sift_photos", 32)])), lambda _: KINDS)


def shapes(run):
    """The same on generated shapes. Target: 3."""
    rng, cases = np.random.default_rng(run.seed), []
    while len(cases) < (1 if run.is_dry else 8):
        n, d, k = np.exp(rng.uniform(np.log([1000, 2, 2]), np.log([500_000, 200, 200]))).round().astype(int).tolist()
        if 20 * k * d < n and n * k * (d + 20) < (1e6 if run.is_dry else 1e8):
            dtype = (np.float64, np.float32)[len(cases) // 4]
            cases.append((f"blobs {dtype.__name__}", data.generate("blobs", n, d, k, dtype, rng), k))
    _compare(run, cases, lambda position: [KINDS[position % 4]])


def growth(run):
    """Over ten seeds: the worst log likelihood of three components by splitting, and the counts that "auto" finds."""
    table = Table("Data", "Published or true", "Found")
    for name, file, kind, published in data.available(PUBLISHED, partial(data.from_folder, run)):
        fits = (
            GaussianMixture(3, covariance_type=kind, init_params="split", random_state=run.seed + i) for i in range(10)
        )
        table.row(name, published, f"{min(model.fit(file['X']).lower_bound_ for model in fits) * len(file['X']):.3f}")
    for name, file in data.available([("sipu_r15",), ("sipu_unbalance",)], partial(data.from_folder, run)):
        counts = {GaussianMixture("auto", random_state=run.seed + i).fit(file["X"]).n_components_ for i in range(10)}
        table.row(name, len(np.unique(file["y"])), ", ".join(map(str, sorted(counts))))


def memory(run):
    """Peak memory beyond the input, with the default start and full covariances. Target: 300 MB."""
    n, d, k = (3000, 4, 3) if run.is_dry else (5_000_000, 16, 256)
    X, model = (
        data.generate("blobs", n, d, k, np.float32, np.random.default_rng(run.seed)),
        GaussianMixture(k, max_iter=2),
    )
    with warnings.catch_warnings(action="ignore"):
        model.fit(X[: n // 100])
        print(f"{describe('blobs', X, k)}: {peak_memory(partial(model.fit, X)) / 1e6:.0f} MB")


SECTIONS = {section.__name__: section for section in (iterations, shapes, growth, memory)}
