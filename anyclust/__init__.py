"""Fast, exact clustering for NumPy, CuPy and other Array API libraries."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from anyclust import evaluation, functional, metrics, plot
    from anyclust.core.config import config
    from anyclust.estimators.agglomerative import AgglomerativeClustering
    from anyclust.estimators.dbscan import DBSCAN
    from anyclust.estimators.hdbscan import HDBSCAN
    from anyclust.estimators.kmeans import KMeans
    from anyclust.estimators.kmedoids import KMedoids
    from anyclust.estimators.kmodes import KModes
    from anyclust.estimators.kprototypes import KPrototypes
    from anyclust.estimators.linear_svc import LinearSVC
    from anyclust.estimators.minibatch import MiniBatchKMeans
    from anyclust.estimators.mixture import GaussianMixture
    from anyclust.estimators.pca import PCA
    from anyclust.estimators.quantizer import VectorQuantizer
    from anyclust.estimators.scaler import StandardScaler
    from anyclust.estimators.spectral import SpectralClustering
    from anyclust.estimators.svc import SVC
    from anyclust.report import backend_of
    from anyclust.selection.choose import choose_k
    from anyclust.selection.describe import describe
    from anyclust.storage import load, save
    from anyclust.trees import cut_tree, linkage

__version__ = "0.1.0"
__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "PCA",
    "SVC",
    "AgglomerativeClustering",
    "GaussianMixture",
    "KMeans",
    "KMedoids",
    "KModes",
    "KPrototypes",
    "LinearSVC",
    "MiniBatchKMeans",
    "SpectralClustering",
    "StandardScaler",
    "VectorQuantizer",
    "backend_of",
    "choose_k",
    "config",
    "cut_tree",
    "describe",
    "evaluation",
    "functional",
    "linkage",
    "load",
    "metrics",
    "plot",
    "save",
]

# Imported on first use, so that `functional` never brings in scikit-learn.
_HOMES = {
    "AgglomerativeClustering": "estimators.agglomerative",
    "DBSCAN": "estimators.dbscan",
    "GaussianMixture": "estimators.mixture",
    "HDBSCAN": "estimators.hdbscan",
    "KMeans": "estimators.kmeans",
    "KMedoids": "estimators.kmedoids",
    "KModes": "estimators.kmodes",
    "KPrototypes": "estimators.kprototypes",
    "LinearSVC": "estimators.linear_svc",
    "MiniBatchKMeans": "estimators.minibatch",
    "PCA": "estimators.pca",
    "SVC": "estimators.svc",
    "SpectralClustering": "estimators.spectral",
    "StandardScaler": "estimators.scaler",
    "VectorQuantizer": "estimators.quantizer",
    "backend_of": "report",
    "choose_k": "selection.choose",
    "config": "core.config",
    "cut_tree": "trees",
    "describe": "selection.describe",
    "linkage": "trees",
    "load": "storage",
    "save": "storage",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f"{__name__}.{_HOMES.get(name, name)}")
    globals()[name] = getattr(module, name) if name in _HOMES else module
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
