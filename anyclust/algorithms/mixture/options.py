"""The parameters of a Gaussian mixture: their defaults and checks."""

from dataclasses import dataclass
from typing import Any

from anyclust.algorithms.iterate import Callback, check_watching
from anyclust.core.checks import Seed, check_choice, check_integer, check_non_negative, is_auto

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")
INIT_METHODS = ("kmeans", "k-means++", "random", "random_from_data", "split")


@dataclass
class MixtureOptions:
    n_components: int | str = 1
    covariance_type: str = "full"
    tol: float = 1e-3
    reg_covar: float | str = "auto"
    max_iter: int = 100
    n_init: int = 1
    init_params: str = "kmeans"
    weights_init: Any = None
    means_init: Any = None
    precisions_init: Any = None
    random_state: Seed = None
    verbose: int = 0
    assignment: str = "soft"
    max_components: int = 50
    callback: Callback = None

    def __post_init__(self) -> None:
        if not is_auto(self.n_components):
            self.n_components = check_integer("n_components", self.n_components, least=1)
        elif any(given is not None for given in (self.weights_init, self.means_init, self.precisions_init)):
            raise ValueError("n_components='auto' grows its own components. Pass a number, or no starting values.")
        if not is_auto(self.reg_covar):
            self.reg_covar = check_non_negative("reg_covar", self.reg_covar)
        self.tol = check_non_negative("tol", self.tol)
        self.max_iter = check_integer("max_iter", self.max_iter, least=0)
        self.n_init = check_integer("n_init", self.n_init, least=1)
        self.max_components = check_integer("max_components", self.max_components, least=1)
        check_choice("covariance_type", self.covariance_type, COVARIANCE_TYPES)
        check_choice("init_params", self.init_params, INIT_METHODS)
        check_choice("assignment", self.assignment, ("soft", "hard"))
        check_watching(self.verbose, self.callback)

    @property
    def count(self) -> int | None:
        """The number of components, or None if it is to be chosen."""
        return None if isinstance(self.n_components, str) else self.n_components

    @property
    def absolute_floor(self) -> float | None:
        return None if isinstance(self.reg_covar, str) else self.reg_covar
