"""The parameters of k-modes and k-prototypes: their defaults and checks."""

from dataclasses import dataclass
from typing import Any

from anyclust.algorithms.kmeans.options import CentreOptions
from anyclust.core.checks import check_flag, check_non_negative, is_auto


@dataclass
class PrototypeOptions(CentreOptions):
    init_names = ("auto", "k-means++", "huang", "cao", "random")

    refine: bool | str = "auto"
    categorical: Any = None
    gamma: float | None = None
    standardise: bool | str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gamma is not None:
            self.gamma = check_non_negative("gamma", self.gamma)
        for name in ("refine", "standardise"):
            if not is_auto(getattr(self, name)):
                check_flag(name, getattr(self, name))

    @property
    def init_name(self) -> str | None:
        return self.init.lower() if isinstance(self.init, str) else None

    @property
    def refines(self) -> bool:
        return self.init_name == "auto" if is_auto(self.refine) else bool(self.refine)

    @property
    def standardises(self) -> bool:
        return self.gamma is None if is_auto(self.standardise) else bool(self.standardise)

    def starts(self, passes_are_dear: bool, has_numbers: bool) -> list[tuple[str | None, bool]]:
        """Return the method of each start, and whether it is refined."""
        start = (self.init_name, self.refines)
        if self.init_name is None or start == ("cao", False):
            return [start]
        if not is_auto(self.n_init):
            return [start] * int(self.n_init)
        if passes_are_dear or not self.refines:
            return [start] * (1 if passes_are_dear else 10)
        # Modes get stuck one row short of the best, which a start of another kind mends most cheaply.
        return [start, start if has_numbers else ("cao", False)]
