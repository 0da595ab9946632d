"""k-means: seeding, Lloyd's iterations, refinement and restarts."""

from anyclust.algorithms.kmeans.course import KMeansProgress
from anyclust.algorithms.kmeans.fit import KMeansResult, fit_kmeans
from anyclust.algorithms.kmeans.options import KMeansOptions

__all__ = ["KMeansOptions", "KMeansProgress", "KMeansResult", "fit_kmeans"]
