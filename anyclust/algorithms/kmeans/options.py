"""The parameters of k-means: their defaults and checks, for the estimator and the function alike."""

from dataclasses import dataclass
from typing import Any, ClassVar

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


@dataclass
class CentreOptions:
    """What every method shares that moves centres from a start: k-means, k-modes and k-prototypes."""

    init_names: ClassVar[tuple[str, ...]]

    n_clusters: int = 8
    init: Any = "auto"
    n_init: int | str = "auto"
    max_iter: int = 300
    verbose: int = 0
    random_state: Seed = None
    callback: Callback = None

    def __post_init__(self) -> None:
        self.n_clusters = check_integer("n_clusters", self.n_clusters, least=1)
        self.max_iter = check_integer("max_iter", self.max_iter, least=1)
        if self.init_name is not None or self.init is None:
            check_choice("init", self.init_name, self.init_names)
        if not is_auto(self.n_init):
            check_integer("n_init", self.n_init, least=1)
        check_watching(self.verbose, self.callback)

    @property
    def init_name(self) -> str | None:
        """None if `init` is a function, or the centres themselves."""
        return self.init if isinstance(self.init, str) else None


@dataclass
class MeanOptions(CentreOptions):
    """What the full and the mini-batch k-means share."""

    init_names = ("auto", "k-means++", "random", "farthest", "k-means||")

    tol: float = 1e-4
    metric: str = "euclidean"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.tol = check_non_negative("tol", self.tol)
        if not is_auto(self.n_init) and int(self.n_init) > 1 and self.has_given_centres:
            warn(
                f"Explicit initial center position passed: performing only one init, not {self.n_init}.", RuntimeWarning
            )

    @property
    def has_given_centres(self) -> bool:
        return self.init_name is None and not callable(self.init)

    def _starts(self, if_rough: int) -> int:
        """`if_rough` is the automatic number for random rows and for a function."""
        if self.has_given_centres:
            return 1
        if is_auto(self.n_init):
            return if_rough if self.init_name in ("random", None) else 1
        return int(self.n_init)


@dataclass
class KMeansOptions(MeanOptions):
    empty: str = "relocate"
    refine: bool | str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("empty", self.empty, ("relocate", "drop"))
        if not is_auto(self.refine):
            check_flag("refine", self.refine)

    @property
    def refines(self) -> bool:
        return self.init_name == "auto" if is_auto(self.refine) else bool(self.refine)

    @property
    def starts(self) -> int:
        return self._starts(1 if self.refines else 10)


@dataclass
class MiniBatchOptions(MeanOptions):
    init: Any = "k-means++"
    max_iter: int = 100
    tol: float = 0.0
    batch_size: int = 1024
    compute_labels: bool = True
    max_no_improvement: int | None = 10
    init_size: int | None = None
    reassignment_ratio: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        self.batch_size = check_integer("batch_size", self.batch_size, least=1)
        self.reassignment_ratio = check_non_negative("reassignment_ratio", self.reassignment_ratio)
        check_flag("compute_labels", self.compute_labels)
        if self.max_no_improvement is not None:
            check_integer("max_no_improvement", self.max_no_improvement, least=0)
        if self.init_size is not None:
            self.init_size = check_integer("init_size", self.init_size, least=1)

    @property
    def starts(self) -> int:
        return self._starts(3)

    def sample_size(self) -> int:
        """Return the rows for the start."""
        if self.init_size is None:
            return 3 * max(self.batch_size, self.n_clusters)
        if self.init_size >= self.n_clusters:
            return self.init_size
        sizes = f"init_size={self.init_size} should be larger than n_clusters={self.n_clusters}"
        warn(f"{sizes}, so up to {3 * self.n_clusters} rows are used.", RuntimeWarning)
        return 3 * self.n_clusters
