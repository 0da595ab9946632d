"""Draw what each clusterer makes of the same awkward shapes, in shapes.png."""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import make_blobs, make_circles, make_moons

import anyclust
from anyclust import plot


def blobs(centres, deviations):
    return make_blobs(500, centers=centres, cluster_std=deviations, random_state=0)[0]


corners, specks = [[-6, -4], [0, 3], [7, -3]], np.random.default_rng(0).uniform(-11, 11, (50, 2))
shapes = {  # rows, and their number of clusters
    "rings": (make_circles(500, factor=0.45, noise=0.04, random_state=0)[0], 2),
    "moons": (make_moons(500, noise=0.05, random_state=0)[0], 2),
    "stretched": (blobs([[0, -1], [0, 0], [0, 1]], 0.12) @ [[9, 9], [-1, 1]], 3),
    "uneven": (blobs(corners, [0.4, 2, 0.9]), 3),
    "speckled": (np.vstack([blobs(corners, 0.8), specks]), 3),
}
# k-modes and k-prototypes are for categories, which have no shape.
clusterers = {
    "k-means": lambda k: anyclust.KMeans(k, random_state=0),
    "mini-batch": lambda k: anyclust.MiniBatchKMeans(k, random_state=0),
    "k-medoids": lambda k: anyclust.KMedoids(k, random_state=0),
    # From a round start, EM gains little at first on the stretched groups, and the default `tol` would stop it there.
    "mixture": lambda k: anyclust.GaussianMixture(k, tol=1e-6, max_iter=1000, random_state=0),
    "Ward": lambda k: anyclust.AgglomerativeClustering(k),
    "single linkage": lambda k: anyclust.AgglomerativeClustering(k, linkage="single"),
    "spectral": lambda k: anyclust.SpectralClustering(k, affinity="nearest_neighbors", random_state=0),
    "DBSCAN": lambda _: anyclust.DBSCAN(eps=0.22),
    "HDBSCAN": lambda _: anyclust.HDBSCAN(min_cluster_size=20, min_samples=8),
}

figure, grid = pyplot.subplots(len(shapes), len(clusterers), figsize=(16, 9))
figure.subplots_adjust(left=0.025, bottom=0.01, right=0.995, top=0.965, wspace=0.04, hspace=0.04)
for (shape, (rows, k)), line in zip(shapes.items(), grid, strict=True):
    X = anyclust.StandardScaler().fit_transform(rows)
    for make, ax in zip(clusterers.values(), line, strict=True):
        plot.clusters(X, make(k).fit(X), legend=False, ax=ax).set(xticks=[], yticks=[], xlabel="", ylabel="")
    line[0].set_ylabel(shape)
for name, ax in zip(clusterers, grid[0], strict=True):
    ax.set_title(name)
figure.savefig("shapes.png")
print(f"saved shapes.png, with {len(clusterers)} clusterers on {len(shapes)} shapes")
