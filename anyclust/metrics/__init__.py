"""Scores of clusterings and classifiers, and distances."""

import importlib
import pkgutil
from typing import Any


def __getattr__(name: str) -> Any:
    for found in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{found.name}")
        if name in getattr(module, "__all__", ()):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
