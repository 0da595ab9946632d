"""Every public method and function, each with its twin in scikit-learn or SciPy if it has one.

A call is made in two steps, of which only the second is timed: `prepare(X, y)` returns a function of no arguments.
"""

import inspect
import io
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.cluster.hierarchy
from sklearn import cluster, decomposition, metrics, mixture, model_selection, preprocessing, svm

import anyclust

ANY, ALL_PAIRS = 10**9, 20_000  # the most rows
NO_WORK = ("get_params", "get_metadata_routing", "get_feature_names_out", "compression_ratio")


class Call(NamedTuple):
    title: str
    ours: Callable
    peer: Callable | None


def estimators(k, d):
    """Yield the peer's module, the name, the most rows and the parameters."""
    seeded = {"random_state": 0}
    for home, name in ((cluster, "KMeans"), (cluster, "MiniBatchKMeans"), (None, "VectorQuantizer")):
        yield home, name, ANY, {"n_clusters": k, **seeded}
    yield None, "KPrototypes", ANY, {"n_clusters": k, **seeded}
    yield None, "KModes", ALL_PAIRS, {"n_clusters": k, **seeded}  # Every value is a category of its own.
    yield None, "KMedoids", ALL_PAIRS, {"n_clusters": k, **seeded}
    yield mixture, "GaussianMixture", ANY, {"n_components": k, **seeded}
    yield preprocessing, "StandardScaler", ANY, {}
    yield decomposition, "PCA", ANY, {"n_components": d}
    yield cluster, "AgglomerativeClustering", ALL_PAIRS, {"n_clusters": k}
    yield cluster, "DBSCAN", ALL_PAIRS, {"eps": 0.8 * d**0.5}
    yield cluster, "HDBSCAN", ALL_PAIRS, {"copy": False}
    yield cluster, "SpectralClustering", ALL_PAIRS, {"n_clusters": k, "affinity": "nearest_neighbors", **seeded}
    yield svm, "LinearSVC", ANY, {}
    yield svm, "SVC", ALL_PAIRS, {}


def method_calls(n, k, d):
    for home, name, most, options in estimators(k, d):
        kinds = getattr(anyclust, name), getattr(home, name, None)
        for method, _ in inspect.getmembers(kinds[0], inspect.isfunction) if n <= most else ():
            if not method.startswith(("_", "set_")) and method not in NO_WORK:
                pair = (partial(_method, kind, options, method) if hasattr(kind, method) else None for kind in kinds)
                yield Call(f"{name}.{method}", *pair)


def _method(kind, options, method, X, y):
    if method.startswith("fit"):
        return lambda: getattr(kind(**options), method)(X, y)
    model = kind(**options | ({"probability": True} if "proba" in method and kind.__name__ == "SVC" else {}))
    if method == "partial_fit" and kind.__name__ == "PCA":
        return partial(model.partial_fit, X)
    work = getattr(model.fit(X[:ALL_PAIRS], y[:ALL_PAIRS]), method)
    if hasattr(model, "encode") and method in ("decode", "inverse_transform"):
        return partial(work, model.encode(X))
    given = {"X": X, "y": y, "n_samples": X.shape[0], "cut_distance": 1.0}
    return partial(work, *(given[name] for name in inspect.signature(work).parameters if name in given))


def score_calls(n, guesses):
    is_first, scores = guesses == 0, np.random.default_rng(0).random(n)
    for name in anyclust.metrics.__all__:
        ours = getattr(anyclust.metrics, name)
        first, *others = inspect.signature(ours).parameters
        options = {"average": "macro"} if "average" in others else {}
        arguments = {
            "pairwise_distances": lambda X, y: (X, X[:50]),
            "precision_recall_curve": lambda X, y: (is_first, scores),
        }.get(name, (lambda X, y: (X, y)) if first == "X" else (lambda X, y: (y, guesses)))
        if n <= ALL_PAIRS or "silhouette" not in name:
            peer = getattr(metrics, name, None) or getattr(metrics.cluster, name, None)
            yield _twins(name, ours, peer, arguments, **options)


def _twins(title, ours, peer, arguments, **options):
    def prepare(function, X, y):
        return partial(function, *arguments(X, y), **options)

    return Call(title, partial(prepare, ours), peer and partial(prepare, peer))


def other_calls(n, k):
    def split_twice(X, y):
        return model_selection.train_test_split(*model_selection.train_test_split(X, y, train_size=0.8)[::2])

    def with_fit(function):
        return lambda X, y: partial(function, anyclust.LinearSVC().fit(X[:ALL_PAIRS], y[:ALL_PAIRS]), X, y)

    def store(model, *_):
        anyclust.save(model, file := io.BytesIO())
        anyclust.load(io.BytesIO(file.getvalue()))

    def curve(function, kind):
        return lambda X, y: partial(function, kind(), X, y, cv=2)

    evaluation, functional, hierarchy = anyclust.evaluation, anyclust.functional, scipy.cluster.hierarchy
    yield _twins("train_val_test_split", evaluation.train_val_test_split, split_twice, lambda X, y: (X, y))
    yield _twins("nearest", functional.nearest, metrics.pairwise_distances_argmin_min, lambda X, y: (X, X[:k]))
    yield _twins("kmeans", functional.kmeans, cluster.k_means, lambda X, y: (X, k), random_state=0)
    yield _twins("gaussian_mixture", functional.gaussian_mixture, None, lambda X, y: (X, k), random_state=0)
    yield _twins("describe", anyclust.describe, None, lambda X, y: (X, y))
    yield _twins("choose_k", anyclust.choose_k, None, lambda X, y: (anyclust.KMeans(), X), random_state=0)
    yield Call("worst_errors", with_fit(evaluation.worst_errors), None)
    yield Call("save, load", with_fit(store), None)
    if n <= ALL_PAIRS:
        pair = (evaluation.learning_curve, anyclust.LinearSVC), (model_selection.learning_curve, svm.LinearSVC)
        yield Call("learning_curve", *(curve(*both) for both in pair))
        for method in ("single", "complete", "average", "weighted", "ward", "centroid", "median"):
            yield _twins(f"linkage, {method}", anyclust.linkage, hierarchy.linkage, lambda X, y: (X,), method=method)
        tree = anyclust.linkage(np.random.default_rng(0).random((n, 1)), "ward")
        yield _twins("cut_tree", anyclust.cut_tree, hierarchy.cut_tree, lambda X, y: (tree, 5))


def special_calls(text, distances, wide):
    """Yield each call with the data that it takes."""

    def both(what, home, name, method, **options):
        kinds = getattr(anyclust, name), getattr(home, name)
        return Call(f"{name}.{method}, {what}", *(partial(_method, kind, options, method) for kind in kinds))

    for what, X in (("sparse", text), ("wide", wide)):
        yield both(what, svm, "LinearSVC", "fit"), X
        yield both(what, cluster, "MiniBatchKMeans", "fit", n_clusters=10, random_state=0), X
        for method in ("fit", "transform"):
            yield both(what, decomposition, "PCA", method, n_components=10), X
    for metric in ("euclidean", "cosine"):
        functions = anyclust.metrics.pairwise_distances, metrics.pairwise_distances
        yield _twins(f"pairwise_distances, wide, {metric}", *functions, lambda X, y: (X, X[::2]), metric=metric), wide
    for name, options in (
        ("DBSCAN", {"eps": 1}),
        ("HDBSCAN", {"copy": True}),
        ("AgglomerativeClustering", {"linkage": "average"}),
    ):
        yield both("precomputed", cluster, name, "fit", metric="precomputed", **options), distances
