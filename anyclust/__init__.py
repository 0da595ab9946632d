"""Fast, exact clustering for NumPy, CuPy and other Array API libraries."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from anyclust import functional
    from anyclust.core.config import config
    from anyclust.estimators.kmeans import KMeans
    from anyclust.estimators.mixture import GaussianMixture
    from anyclust.report import backend_of

__version__ = "0.1.0"
__all__ = ["GaussianMixture", "KMeans", "backend_of", "config", "functional"]

# Imported on first use, so that `functional` never brings in scikit-learn.
_HOMES = {
    "GaussianMixture": "estimators.mixture",
    "KMeans": "estimators.kmeans",
    "backend_of": "report",
    "config": "core.config",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f"{__name__}.{_HOMES.get(name, name)}")
    globals()[name] = getattr(module, name) if name in _HOMES else module
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
