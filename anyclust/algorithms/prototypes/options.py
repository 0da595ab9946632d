"""The parameters of k-modes and k-prototypes: their defaults and checks."""

from dataclasses import dataclass
from typing import Any

from anyclust.algorithms.iterate import Callback, check_watching
from anyclust.core.checks import Seed, check_choice, check_flag, check_integer, check_non_negative, is_auto

INIT_METHODS = ("auto", "k-means++", "huang", "cao", "random")


@dataclass
class PrototypeOptions:
    n_clusters: int = 8
    init: Any = "auto"
    n_init: int | str = "auto"
    max_iter: int = 300
    refine: bool | str = "auto"
    verbose: int = 0
    random_state: Seed = None
    callback: Callback = None
    categorical: Any = None
    gamma: float | None = None
    standardise: bool | str = "auto"

    def __post_init__(self) -> None:
        self.n_clusters = check_integer("n_clusters", self.n_clusters, least=1)
        self.max_iter = check_integer("max_iter", self.max_iter, least=1)
        if self.method is not None or self.init is None:
            check_choice("init", self.method, INIT_METHODS)
        if not is_auto(self.n_init):
            check_integer("n_init", self.n_init, least=1)
        if self.gamma is not None:
            self.gamma = check_non_negative("gamma", self.gamma)
        for name in ("refine", "standardise"):
            if not is_auto(getattr(self, name)):
                check_flag(name, getattr(self, name))
        check_watching(self.verbose, self.callback)

    @property
    def method(self) -> str | None:
        return self.init.lower() if isinstance(self.init, str) else None

    @property
    def refines(self) -> bool:
        return self.method == "auto" if is_auto(self.refine) else bool(self.refine)

    @property
    def standardises(self) -> bool:
        return self.gamma is None if is_auto(self.standardise) else bool(self.standardise)

    def starts(self, passes_are_dear: bool, has_numbers: bool) -> list[tuple[str | None, bool]]:
        """Return the method of each start, and whether it is refined."""
        start = (self.method, self.refines)
        if self.method is None or start == ("cao", False):
            return [start]
        if not is_auto(self.n_init):
            return [start] * int(self.n_init)
        if passes_are_dear or not self.refines:
            return [start] * (1 if passes_are_dear else 10)
        # Modes get stuck one row short of the best, which a start of another kind mends most cheaply.
        return [start, start if has_numbers else ("cao", False)]
