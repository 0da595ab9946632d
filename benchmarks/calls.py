"""Every public call that scikit-learn or SciPy also has, through each interface, on a shape drawn from the seed.

A figure is the peer's time over ours. The peer gets the same frames, and a NumPy array in the other columns.
"""

import importlib
import importlib.util
import warnings
from contextlib import nullcontext
from functools import partial

import numpy as np
import scipy.cluster.hierarchy
from sklearn import cluster, decomposition, metrics, mixture, model_selection, preprocessing, svm

import anyclust

from . import data
from .harness import Table, milliseconds

ANY, ALL_PAIRS = 10**9, 20_000  # the most rows
AGREEMENT = [
    *("adjusted_rand_score", "rand_score", "mutual_info_score", "normalized_mutual_info_score"),
    *("adjusted_mutual_info_score", "homogeneity_score", "completeness_score", "v_measure_score"),
    *("fowlkes_mallows_score", "pair_confusion_matrix", "confusion_matrix", "accuracy_score"),
]


def estimators(k, d):
    """Yield the peer's module, the name, the most rows, the parameters and the methods beside `fit`."""
    seeded = {"random_state": 0}
    yield cluster, "KMeans", ANY, {"n_clusters": k, **seeded}, ["predict", "transform", "score"]
    yield cluster, "MiniBatchKMeans", ANY, {"n_clusters": k, **seeded}, ["predict", "partial_fit"]
    yield (
        mixture,
        "GaussianMixture",
        ANY,
        {"n_components": k, **seeded},
        ["predict", "predict_proba", "score_samples", "bic"],
    )
    yield preprocessing, "StandardScaler", ANY, {}, ["transform", "inverse_transform", "partial_fit"]
    yield decomposition, "PCA", ANY, {"n_components": d}, ["transform", "inverse_transform", "score_samples"]
    yield cluster, "AgglomerativeClustering", ALL_PAIRS, {"n_clusters": k}, []
    yield cluster, "DBSCAN", ALL_PAIRS, {"eps": 0.8 * d**0.5}, []
    yield cluster, "HDBSCAN", ALL_PAIRS, {"copy": False}, []
    yield cluster, "SpectralClustering", ALL_PAIRS, {"n_clusters": k, "affinity": "nearest_neighbors", **seeded}, []
    yield svm, "LinearSVC", ANY, {}, ["predict", "decision_function"]
    yield svm, "SVC", ALL_PAIRS, {}, ["predict", "decision_function"]


def method_calls(kinds, name, options, methods):
    """Yield a title and two functions, ours and the peer's, that each take the data and return a call."""
    yield f"{name}.fit", *(lambda X, y, kind=kind: lambda: kind(**options).fit(X, y) for kind in kinds)
    for method in methods:

        def prepare(kind, method, X, y):
            rows = slice(ALL_PAIRS)
            return partial(getattr(kind(**options).fit(X[rows], y[rows]), method), X)

        yield f"{name}.{method}", *(partial(prepare, kind, method) for kind in kinds)


def function_calls(n, guesses):
    def both(name, call, home=metrics, ours=anyclust.metrics):
        return name, *(partial(partial, call, getattr(module, name)) for module in (ours, home))

    for name in AGREEMENT:
        yield both(name, lambda f, X, y: f(y, guesses))
    yield both("contingency_matrix", lambda f, X, y: f(y, guesses), metrics.cluster)
    for name in ("precision_score", "recall_score", "f1_score"):
        yield both(name, lambda f, X, y: f(y, guesses, average="macro"))
    is_first, scores = guesses == 0, np.random.default_rng(0).random(n)
    yield both("precision_recall_curve", lambda f, X, y: f(is_first, scores))
    for name in ("calinski_harabasz_score", "davies_bouldin_score", *["silhouette_score"] * (n <= ALL_PAIRS)):
        yield both(name, lambda f, X, y: f(X, y))
    yield both("pairwise_distances", lambda f, X, y: f(X, X[:50]))
    yield (
        "train_val_test_split",
        lambda X, y: partial(anyclust.evaluation.train_val_test_split, X, y),
        lambda X, y: (
            lambda: model_selection.train_test_split(*model_selection.train_test_split(X, y, train_size=0.8)[::2])
        ),
    )
    for method in ("single", "ward", "average", "centroid") * (n <= ALL_PAIRS):
        _, *pair = both("linkage", lambda f, X, y, method=method: f(X, method), scipy.cluster.hierarchy, anyclust)
        yield f"linkage, {method}", *pair
    if n <= ALL_PAIRS:
        tree = anyclust.linkage(scores[:, None], "ward")
        yield both("cut_tree", lambda f, X, y: f(tree, 5), scipy.cluster.hierarchy, anyclust)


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
    X = data.generate("blobs", n, d, k, np.float64, rng)
    y = anyclust.functional.kmeans(X, k, random_state=run.seed).labels.astype(np.int64)
    y, guesses = (np.where(rng.random(n) < 0.9, y, rng.integers(k, size=n)) for _ in range(2))
    calls = [*function_calls(n, guesses)]
    for home, name, most, options, methods in estimators(k, d):
        if n <= most:
            calls += method_calls((getattr(anyclust, name), getattr(home, name)), name, options, methods)
    forms, results = list(interfaces(X, y))[: 1 if run.is_dry else None], []
    for title, ours, peer in calls:
        if any(word in title for word in run.only or [""]):
            with warnings.catch_warnings(action="ignore"):
                results.append((title, *_speed_ups(run, ours, peer, forms)))
    print(f"{n:,} x {d}, k = {k}. The worst on the default path comes first.\n")
    table = Table("Call", "anyclust, ms", *(form[0] for form in forms))
    for title, seconds, ratios in sorted(results, key=lambda result: min(result[2][:-1] or result[2])):
        table.row(title, milliseconds(seconds), *(f"{ratio:.2f}" if ratio < 2 else f"{ratio:.1f}" for ratio in ratios))


def _speed_ups(run, ours, peer, forms):
    own_times, peer_times = [], []
    for _, given, is_shared, context in forms:
        # Beside so slow a call, converting a frame takes no time that would show.
        is_timed = not peer_times or (is_shared and peer_times[0] < 0.5)
        peer_times.append(run.briefly(peer(*given)) if is_timed else peer_times[0])
        with context():
            own_times.append(run.briefly(ours(*given), is_cold=not own_times))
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


SECTIONS = {section.__name__: section for section in (small, medium, large)}
