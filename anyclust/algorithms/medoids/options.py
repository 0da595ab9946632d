"""The parameters of k-medoids: their defaults and checks."""

from dataclasses import dataclass
from typing import Any

from anyclust.algorithms.iterate import check_watching
from anyclust.core.checks import Seed, check_choice, check_integer

QUADRATIC_INITS = ("heuristic", "build")


@dataclass
class MedoidOptions:
    n_clusters: int = 8
    metric: Any = "euclidean"
    metric_params: dict[str, Any] | None = None
    method: str = "fasterpam"
    init: Any = "k-medoids++"
    n_init: int = 1
    max_iter: int = 300
    sample_size: int | None = None
    n_draws: int = 5
    verbose: int = 0
    random_state: Seed = None

    def __post_init__(self) -> None:
        for name, least in {"n_clusters": 1, "n_init": 1, "max_iter": 0, "n_draws": 1}.items():
            setattr(self, name, check_integer(name, getattr(self, name), least=least))
        check_choice("method", self.method, ("fasterpam", "pam", "alternate"))
        if self.init_name is not None or self.init is None:
            check_choice("init", self.init, ("k-medoids++", "random", *QUADRATIC_INITS))
        if self.sample_size is not None:
            self.sample_size = check_integer("sample_size", self.sample_size, least=self.n_clusters)
            if self.init_name in QUADRATIC_INITS:
                raise ValueError(f"init={self.init!r} measures every pair of rows. Leave it out, or sample_size.")
        check_watching(self.verbose, None)

    @property
    def init_name(self) -> str | None:
        return self.init if isinstance(self.init, str) else None

    @property
    def starts(self) -> int:
        return self.n_init if self.init_name in ("k-medoids++", "random") else 1
