"""The parameters of spectral clustering, and their checks."""

from dataclasses import dataclass
from typing import Any

from anyclust.algorithms.iterate import check_watching
from anyclust.core.checks import (
    Seed,
    check_choice,
    check_finite_number,
    check_integer,
    check_keywords,
    check_non_negative,
    is_auto,
)

PRECOMPUTED = ("precomputed", "precomputed_nearest_neighbors")
_KERNELS = ("rbf", "laplacian", "linear", "poly", "polynomial", "sigmoid", "cosine", "chi2")
_TOLERANCE = 1e-8


@dataclass
class SpectralOptions:
    n_clusters: int
    eigen_solver: str | None
    n_components: int | None
    random_state: Seed
    n_init: int | str
    gamma: float
    affinity: Any
    n_neighbors: int
    eigen_tol: float | str
    assign_labels: str
    degree: float
    coef0: float
    kernel_params: dict[str, Any] | None
    verbose: int

    def __post_init__(self) -> None:
        for name in ("n_clusters", "n_neighbors"):
            setattr(self, name, check_integer(name, getattr(self, name), least=1))
        self.gamma, self.degree = check_non_negative("gamma", self.gamma), check_non_negative("degree", self.degree)
        self.coef0 = check_finite_number("coef0", self.coef0)
        if not is_auto(self.n_init):
            check_integer("n_init", self.n_init, least=1)
        if self.n_components is not None:
            check_integer("n_components", self.n_components, least=1)
        if self.eigen_solver is not None:
            check_choice("eigen_solver", self.eigen_solver, ("arpack", "lobpcg", "amg"))
        if not callable(self.affinity):
            check_choice("affinity", self.affinity, ("nearest_neighbors", *PRECOMPUTED, *_KERNELS))
        if not is_auto(self.eigen_tol):
            check_non_negative("eigen_tol", self.eigen_tol)
        check_keywords("kernel_params", self.kernel_params)
        check_choice("assign_labels", self.assign_labels, ("kmeans", "discretize", "cluster_qr"))
        check_watching(self.verbose, None)

    @property
    def tolerance(self) -> float:
        return _TOLERANCE if is_auto(self.eigen_tol) else float(self.eigen_tol)
