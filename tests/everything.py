"""A small, seeded use of every public estimator, for the tests that hold for all of them."""

import numpy as np
from oracle import blobs

import anyclust

PARAMETERS = {
    "AgglomerativeClustering": {"n_clusters": 3},
    "DBSCAN": {"eps": 3.0},
    "GaussianMixture": {"n_components": 3},
    "HDBSCAN": {"min_cluster_size": 10},
    "KMeans": {"n_clusters": 3},
    "KMedoids": {"n_clusters": 3},
    "KModes": {"n_clusters": 3},
    "KPrototypes": {"n_clusters": 3},
    "LinearSVC": {},
    "MiniBatchKMeans": {"n_clusters": 3},
    "PCA": {"n_components": 2},
    "SVC": {},
    "SpectralClustering": {"n_clusters": 3, "gamma": 0.01},
    "StandardScaler": {},
    "VectorQuantizer": {"n_clusters": 3},
}


def make(name, **changes):
    model = getattr(anyclust, name)(**PARAMETERS[name] | changes)
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def sample(n=60, d=3):
    """Three groups of small whole numbers, which every type holds exactly and which can pass for categories."""
    X, y = blobs(n, d, 3, spread=0.06, dtype=np.float64)
    return np.round((X - X.min()) / np.ptp(X) * 40), y


def use(model, X):
    method = next((name for name in ("encode", "predict", "transform") if hasattr(model, name)), None)
    return model.labels_ if method is None else getattr(model, method)(X)


def result(name, X, y):
    return np.asarray(use(make(name).fit(X, y), X))


def fingerprint(name, X, y):
    """The bits of all that a fit finds."""
    model = make(name).fit(X, y)
    numbers = [value for value in vars(model).values() if isinstance(value, float | np.ndarray)]
    return [np.asarray(part).tobytes() for part in (use(model, X), *numbers) if np.asarray(part).dtype != object]
