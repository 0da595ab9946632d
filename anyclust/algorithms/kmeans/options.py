"""The parameters of k-means: their defaults and checks, for the estimator and the function alike."""

from dataclasses import dataclass
from typing import Any

from anyclust.algorithms.iterate import Callback, check_watching
from anyclust.core.checks import (
    Seed,
    check_choice,
    check_flag,
    check_integer,
    check_non_negative,
    is_auto,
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
    callback: Callback = None

    def __post_init__(self) -> None:
        self.n_clusters = check_integer("n_clusters", self.n_clusters, least=1)
        self.max_iter = check_integer("max_iter", self.max_iter, least=1)
        self.tol = check_non_negative("tol", self.tol)
        check_choice("empty", self.empty, ("relocate", "drop"))
        if self.method is not None or self.init is None:
            check_choice("init", self.init, INIT_METHODS)
        if not is_auto(self.n_init):
            check_integer("n_init", self.n_init, least=1)
        if not is_auto(self.refine):
            check_flag("refine", self.refine)
        check_watching(self.verbose, self.callback)

    @property
    def method(self) -> str | None:
        return self.init if isinstance(self.init, str) else None

    @property
    def refines(self) -> bool:
        return self.method == "auto" if is_auto(self.refine) else bool(self.refine)

    @property
    def starts(self) -> int:
        if self.method is None and not callable(self.init):
            return 1
        if is_auto(self.n_init):
            return 10 if self.method in ("random", None) and not self.refines else 1
        return int(self.n_init)
