"""Each library's k-means, set to do the same work: all rows, one start, no early stop.

`fit(X, start, iterations)` returns the centres and a function that labels rows.
"""

import importlib
import importlib.util
from functools import partial

import numpy as np


def estimator(module, X, start, iterations, **options):
    model = importlib.import_module(module).KMeans(
        len(start), init=start, n_init=1, max_iter=iterations, tol=0, **options
    )
    return model.fit(X).cluster_centers_, model.predict


def faiss(X, start, iterations):
    """It has only float32, so float64 rows are converted inside the timing."""
    library = importlib.import_module("faiss")
    model = library.Kmeans(
        X.shape[1], len(start), niter=iterations, min_points_per_centroid=1, max_points_per_centroid=len(X)
    )
    model.train(X.astype(np.float32, copy=False), init_centroids=start.astype(np.float32))
    return model.centroids, lambda rows: model.index.search(rows.astype(np.float32, copy=False), 1)[1][:, 0]


def superkmeans(X, start, iterations):
    """It has only float32 and takes no start, so it draws its own from the rows."""
    model = importlib.import_module("superkmeans").SuperKMeans(
        len(start),
        X.shape[1],
        hierarchical=False,
        iters=iterations,
        sampling_fraction=1.0,
        max_points_per_cluster=len(X),
        early_termination=False,
    )
    centres = model.train(X.astype(np.float32, copy=False))
    return centres, lambda rows: model.assign(rows.astype(np.float32, copy=False), centres)


ours = partial(estimator, "anyclust")
_ALL = {
    "scikit-learn": ("sklearn", partial(estimator, "sklearn.cluster")),
    "scikit-learn Elkan": ("sklearn", partial(estimator, "sklearn.cluster", algorithm="elkan")),
    "intelex": ("sklearnex", partial(estimator, "sklearnex.cluster")),
    "faiss": ("faiss", faiss),
    "SuperKMeans": ("superkmeans", superkmeans),
}
INSTALLED = {name: fit for name, (package, fit) in _ALL.items() if importlib.util.find_spec(package)}
