"""DBSCAN, HDBSCAN and spectral clustering on the CPU. A speed-up is the fastest peer's time over ours."""

import importlib
import importlib.util
import warnings
from functools import partial

import numpy as np
import sklearn.cluster
from sklearn.metrics import adjusted_rand_score

from anyclust import DBSCAN, HDBSCAN, SpectralClustering

from . import data
from .harness import Table, milliseconds

_SHAPES = [
    *(f"fcps_{name}" for name in ("atom", "chainlink", "engytime", "hepta", "lsun", "target", "tetra", "twodiamonds")),
    *("fcps_wingnut", *(f"other_chameleon_{name}" for name in ("t4_8k", "t5_8k", "t7_10k", "t8_8k"))),
]


def _blobs(run, n, d):
    return data.generate("blobs", min(n, 500) if run.is_dry else n, d, 10, np.float64, np.random.default_rng(run.seed))


def _race(run, table, name, X, ours, peers):
    """Print a row, and return our model and the first peer's."""
    seconds, model = run.time(partial(ours.fit, X), 0.5)
    with warnings.catch_warnings(action="ignore"):
        timed = {peer: run.once(partial(theirs.fit, X)) for peer, theirs in peers.items()}
    least, first = min(time for time, _ in timed.values()), next(iter(timed.values()))[1]
    times = ", ".join(f"{peer} {milliseconds(time)}" for peer, (time, _) in timed.items())
    agreement = f"{adjusted_rand_score(model.labels_, first.labels_):.3f}"
    table.row(f"{name}, {len(X):,} x {X.shape[1]}", milliseconds(seconds), times, f"{least / seconds:.1f}", agreement)
    return model, first


def _table():
    return Table("Data", "anyclust, ms", "Peers, ms", "Speed-up", "ARI with the first")


def dbscan(run):
    """10 samples. Target: 3."""
    table, real = _table(), data.real(run, [("geonames", 0.3), ("sift_photos", 250), ("uci_letter", 3)], np.float64)
    for name, X, eps in [*real, ("blobs", _blobs(run, 30_000, 6), 1.2), ("blobs", _blobs(run, 100, 2), 1)]:
        peers = {"scikit-learn": sklearn.cluster.DBSCAN(eps, min_samples=10, n_jobs=-1 if len(X) > 2000 else None)}
        if importlib.util.find_spec("sklearnex") and not run.is_dry and len(X) < 100_000:  # It measures every pair.
            peers["intelex"] = importlib.import_module("sklearnex.cluster").DBSCAN(eps, min_samples=10)
        ours, theirs = _race(run, table, f"{name}, eps {eps}", X, DBSCAN(eps, min_samples=10), peers)
        cores = theirs.core_sample_indices_
        run.check(np.array_equal(ours.core_sample_indices_, cores), f"{name}: core rows differ")
        run.check(adjusted_rand_score(ours.labels_[cores], theirs.labels_[cores]) == 1, f"{name}: clusters differ")


def _check_heights(run, name, ours, theirs):
    run.check(np.allclose(ours.linkage_matrix_[:, 2], theirs._single_linkage_tree_["value"]), f"{name}: heights differ")


def hdbscan(run):
    """Size 20. scikit-learn takes quadratic time, so it gets only the smaller sets. Target: 2."""
    table, real = _table(), data.real(run, [("geonames",), ("uci_letter",)], np.float64)
    for name, X in [*real, ("blobs", _blobs(run, 5000, 50)), ("blobs", _blobs(run, 100, 2))]:
        peers = {"scikit-learn": sklearn.cluster.HDBSCAN(20, copy=True)} if len(X) <= 20_000 else {}
        if importlib.util.find_spec("fast_hdbscan") and not run.is_dry and X.shape[1] <= 16:
            # It is approximate for wide rows. Its min_samples leaves out the row itself, and its first call compiles.
            peers["fast_hdbscan"] = importlib.import_module("fast_hdbscan").HDBSCAN(min_cluster_size=20, min_samples=19)
            peers["fast_hdbscan"].fit(X[:1000])
        if peers:
            ours, theirs = _race(run, table, name, X, HDBSCAN(20), peers)
            if "scikit-learn" in peers:
                _check_heights(run, name, ours, theirs)
            else:
                run.check(adjusted_rand_score(ours.labels_, theirs.labels_) > 0.9, f"{name}: clusters differ")


def agreement(run):
    """HDBSCAN of size 20 against scikit-learn's, whose result moves with row order. Target: an ARI of 0.98."""
    table = Table("Data", "ARI")
    cases = [(name,) for name in _SHAPES[: 1 if run.is_dry else None]]
    for name, X in data.available(cases, lambda name: data.from_folder(run, name)["X"]):
        ours, theirs = HDBSCAN(20).fit(X), sklearn.cluster.HDBSCAN(20, copy=True).fit(X)
        order = np.random.default_rng(run.seed).permutation(len(X))
        score = adjusted_rand_score(ours.labels_, theirs.labels_)
        _check_heights(run, name, ours, theirs)
        run.check(score >= 0.98, f"{name}: clusters differ")
        run.check(np.array_equal(HDBSCAN(20).fit_predict(X[order]), ours.labels_[order]), f"{name}: order matters")
        table.row(name, f"{score:.3f}")


def _normalised_cut(graph, labels):
    members = (labels[:, None] == np.unique(labels)).astype(float)
    links = graph @ members
    return (1 - (links * members).sum(axis=0) / links.sum(axis=0)).sum()


def spectral(run):
    """Ten nearest neighbours. Our cut must be about as good as the peer's, on our graph. Target: 2."""
    table, rng = _table(), np.random.default_rng(run.seed)
    sets = data.real(
        run, [("sipu_birch1", 100), ("sipu_worms_2", 35), ("uci_shuttle", 7), ("uci_letter", 26)], np.float64
    )
    real = [(name, X[rng.permutation(len(X))[:20_000]], k) for name, X, k in sets]
    for name, X, k in [*real, *(("blobs", _blobs(run, n, d), 8) for n, d in [(20_000, 2), (20_000, 3), (100, 2)])]:
        options = {"n_clusters": k, "affinity": "nearest_neighbors", "random_state": run.seed}
        peers = {"scikit-learn": sklearn.cluster.SpectralClustering(**options)}
        with warnings.catch_warnings(action="ignore"):
            models = _race(run, table, f"{name}, k = {k}", X, SpectralClustering(**options), peers)
        ours, theirs = (_normalised_cut(models[0].affinity_matrix_, model.labels_) for model in models)
        run.check(ours <= 1.15 * theirs + 1e-9, f"{name}: the cut is {ours:.4f}, and the peer's {theirs:.4f}")


SECTIONS = {section.__name__: section for section in (dbscan, hdbscan, agreement, spectral)}
