"""Fast, exact clustering for NumPy, CuPy and other Array API libraries."""

import importlib
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `functional` never brings in scikit-learn.
_HOMES = {
    "GaussianMixture": "estimators.mixture",
    "KMeans": "estimators.kmeans",
    "backend_of": "report",
    "config": "core.config",
    "MiniBatchKMeans": "estimators.minibatch",
    "VectorQuantizer": "estimators.quantizer",
    "PCA": "estimators.pca",
    "StandardScaler": "estimators.scaler",
    "AgglomerativeClustering": "estimators.agglomerative",
    "linkage": "estimators.trees",
    "cut_tree": "estimators.trees",
    "KModes": "estimators.kmodes",
    "KPrototypes": "estimators.kprototypes",
    "KMedoids": "estimators.kmedoids",
    "DBSCAN": "estimators.dbscan",
    "HDBSCAN": "estimators.hdbscan",
    "SpectralClustering": "estimators.spectral",
    "SVC": "estimators.svc",
    "LinearSVC": "estimators.linear_svc",
    "choose_k": "selection.choose",
    "describe": "selection.describe",
    "save": "storage",
    "load": "storage",
}
__all__ = [*_HOMES, "functional", "metrics", "evaluation", "plot"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f"{__name__}.{_HOMES.get(name, name)}")
    globals()[name] = getattr(module, name) if name in _HOMES else module
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
