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
    warn,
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
        _check_shared(self)
        check_choice("empty", self.empty, ("relocate", "drop"))
        if not is_auto(self.refine):
            check_flag("refine", self.refine)

    @property
    def method(self) -> str | None:
        return self.init if isinstance(self.init, str) else None

    @property
    def refines(self) -> bool:
        return self.method == "auto" if is_auto(self.refine) else bool(self.refine)

    @property
    def starts(self) -> int:
        return _starts(self, 1 if self.refines else 10)


@dataclass
class MiniBatchOptions:
    n_clusters: int = 8
    init: Any = "k-means++"
    max_iter: int = 100
    batch_size: int = 1024
    verbose: int = 0
    compute_labels: bool = True
    random_state: Seed = None
    tol: float = 0.0
    max_no_improvement: int | None = 10
    init_size: int | None = None
    n_init: int | str = "auto"
    reassignment_ratio: float = 0.01
    metric: str = "euclidean"
    callback: Callback = None

    def __post_init__(self) -> None:
        _check_shared(self)
        self.batch_size = check_integer("batch_size", self.batch_size, least=1)
        self.reassignment_ratio = check_non_negative("reassignment_ratio", self.reassignment_ratio)
        check_flag("compute_labels", self.compute_labels)
        if self.max_no_improvement is not None:
            check_integer("max_no_improvement", self.max_no_improvement, least=0)
        if self.init_size is not None:
            self.init_size = check_integer("init_size", self.init_size, least=1)

    @property
    def method(self) -> str | None:
        return self.init if isinstance(self.init, str) else None

    @property
    def starts(self) -> int:
        return _starts(self, 3)

    def sample_size(self) -> int:
        """Return the rows for the start."""
        if self.init_size is None:
            return 3 * max(self.batch_size, self.n_clusters)
        if self.init_size >= self.n_clusters:
            return self.init_size
        sizes = f"init_size={self.init_size} should be larger than n_clusters={self.n_clusters}"
        warn(f"{sizes}, so up to {3 * self.n_clusters} rows are used.", RuntimeWarning)
        return 3 * self.n_clusters


def _check_shared(options: KMeansOptions | MiniBatchOptions) -> None:
    options.n_clusters = check_integer("n_clusters", options.n_clusters, least=1)
    options.max_iter = check_integer("max_iter", options.max_iter, least=1)
    options.tol = check_non_negative("tol", options.tol)
    if options.method is not None or options.init is None:
        check_choice("init", options.init, INIT_METHODS)
    if not is_auto(options.n_init) and check_integer("n_init", options.n_init, least=1) > options.starts:
        warn(
            f"Explicit initial center position passed: performing only one init, not {options.n_init}.", RuntimeWarning
        )
    check_watching(options.verbose, options.callback)


def _starts(options: KMeansOptions | MiniBatchOptions, if_rough: int) -> int:
    """`if_rough` is the automatic number for random rows and for a function."""
    if options.method is None and not callable(options.init):
        return 1
    if is_auto(options.n_init):
        return if_rough if options.method in ("random", None) else 1
    return int(options.n_init)
