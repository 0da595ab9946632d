"""Pictures of clusterings and classifiers. They need matplotlib, which is imported with the first one used.

Each function draws on `ax`, or on a new figure, and returns the axes. None shows or saves anything.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from anyclust.plot.classifiers import learning_curve, precision_recall
    from anyclust.plot.curves import elbow, k_distance, scree
    from anyclust.plot.scatter import clusters
    from anyclust.plot.silhouettes import silhouette
    from anyclust.plot.tables import confusion_matrix, contingency
    from anyclust.plot.trees import dendrogram

_HOMES = {
    "clusters": "scatter",
    "silhouette": "silhouettes",
    "dendrogram": "trees",
    **dict.fromkeys(("elbow", "k_distance", "scree"), "curves"),
    **dict.fromkeys(("confusion_matrix", "contingency"), "tables"),
    **dict.fromkeys(("learning_curve", "precision_recall"), "classifiers"),
}
__all__ = [
    "clusters",
    "confusion_matrix",
    "contingency",
    "dendrogram",
    "elbow",
    "k_distance",
    "learning_curve",
    "precision_recall",
    "scree",
    "silhouette",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        importlib.import_module("matplotlib")
    except ImportError as error:
        raise ImportError(
            f"anyclust.plot.{name} needs matplotlib, which cannot be imported. Install it with: pip install matplotlib"
        ) from error
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
