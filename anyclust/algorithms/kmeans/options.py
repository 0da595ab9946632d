"""The parameters of k-means: their defaults and checks, for the estimator and the function alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from anyclust.algorithms.iterate import Progress
from anyclust.core.checks import (
    ParameterTypeError,
    Seed,
    check_choice,
    check_flag,
    check_integer,
    check_non_negative,
)

INIT_METHODS = ("auto", "k-means++", "random", "farthest", "k-means||")


@dataclass
class KMeansOptions:
    n_clusters: int = 8
    init: Any = "auto"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    verbose: int = 0
    random_state: Seed = None
    metric: str = "euclidean"
    empty: str = "relocate"
    refine: bool | str = "auto"
    callback: Callable[[Progress], object] | None = None

    def __post_init__(self) -> None:
        self.n_clusters = check_integer("n_clusters", self.n_clusters, least=1)
        self.max_iter = check_integer("max_iter", self.max_iter, least=1)
        self.tol = check_non_negative("tol", self.tol)
        check_choice("empty", self.empty, ("relocate", "drop"))
        if self.method is not None:
            check_choice("init", self.init, INIT_METHODS)
        if not _is_auto(self.n_init):
            check_integer("n_init", self.n_init, least=1)
        if not _is_auto(self.refine):
            check_flag("refine", self.refine)
        if not isinstance(self.verbose, bool | np.bool_):
            check_integer("verbose", self.verbose, least=0)
        if self.callback is not None and not callable(self.callback):
            raise ParameterTypeError(f"callback must be a function or None, not {self.callback!r}.")

    @property
    def method(self) -> str | None:
        return self.init if isinstance(self.init, str) else None

    @property
    def refines(self) -> bool:
        return self.method == "auto" if _is_auto(self.refine) else bool(self.refine)

    @property
    def starts(self) -> int:
        if self.method is None and not callable(self.init):
            return 1
        if _is_auto(self.n_init):
            return 10 if self.method in ("random", None) and not self.refines else 1
        return int(self.n_init)


def _is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"
