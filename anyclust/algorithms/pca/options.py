"""The parameters of PCA, and how many components they keep."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.checks import (
    ParameterTypeError,
    Seed,
    check_choice,
    check_flag,
    check_integer,
    check_non_negative,
    is_auto,
)

_TRUNCATED = ("randomized", "arpack")
_NEGLIGIBLE = 1e-15  # of the first variance
_SHARE_ROUNDING = 1e-14  # A share that is met exactly must count as met on every solver.


@dataclass
class PCAOptions:
    n_components: int | float | str | None = None
    scale: bool = False
    svd_solver: str = "auto"
    tol: float = 0.0
    iterated_power: int | str = "auto"
    n_oversamples: int = 10
    random_state: Seed = None

    def __post_init__(self) -> None:
        self.n_components = _check_components(self.n_components)
        self.scale, self.tol = check_flag("scale", self.scale), check_non_negative("tol", self.tol)
        self.n_oversamples = check_integer("n_oversamples", self.n_oversamples, least=1)
        check_choice("svd_solver", self.svd_solver, ("auto", "covariance_eigh", "full", *_TRUNCATED))
        if not is_auto(self.iterated_power):
            self.iterated_power = check_integer("iterated_power", self.iterated_power, least=0)

    def count_for(self, n: int, d: int, solver: str) -> int | None:
        """Return the number of components of n rows and d columns, or None if it depends on their variances."""
        wanted, most, least = self.n_components, min(n, d), int(solver in _TRUNCATED)
        if isinstance(wanted, str) and least:
            raise ValueError(f"n_components='mle' cannot be a string with svd_solver={solver!r}. Use 'auto'.")
        if isinstance(wanted, str):
            if n < d:
                raise ValueError("n_components='mle' is only supported if n_samples >= n_features. Give a number.")
            return None
        if wanted is None:
            wanted = most - (solver == "arpack")
        if not least <= wanted <= most:
            raise ValueError(
                f"n_components={wanted} must be between {least} and min(n_samples, n_features)={most} "
                f"with svd_solver={solver!r}."
            )
        if solver == "arpack" and wanted == most:
            raise ValueError(
                f"n_components={wanted} must be strictly less than min(n_samples, n_features)={most} "
                "with svd_solver='arpack'."
            )
        return wanted if isinstance(wanted, int) else None

    def count_among(self, variances: HostArray, n: int) -> int:
        """Return the number of components, given all the variances of n rows, largest first."""
        wanted, most = self.n_components, min(n, len(variances))
        if wanted is None or isinstance(wanted, int):
            return most - (self.svd_solver == "arpack") if wanted is None else wanted
        if variances[0] == 0:
            return 1
        if isinstance(wanted, str):
            return _likeliest_count(variances / variances[0], n)
        running = np.cumsum(variances / variances.sum())
        return min(int(np.searchsorted(running, wanted - _SHARE_ROUNDING)) + 1, most)


def _check_components(wanted: object) -> int | float | str | None:
    if wanted is None or (isinstance(wanted, str) and wanted == "mle"):
        return wanted
    if isinstance(wanted, Integral):
        return check_integer("n_components", wanted, least=0)
    if isinstance(wanted, Real) and 0 < float(wanted) < 1:
        return float(wanted)
    raise ParameterTypeError(
        f"n_components must be an integer, a share of the variance between 0 and 1, 'mle' or None, not {wanted!r}."
    )


def _likeliest_count(variances: HostArray, n: int) -> int:
    """Maximise Laplace's approximation to the evidence (Minka, "Automatic choice of dimensionality for PCA", 2000)."""
    d = len(variances)
    noises = np.maximum(np.cumsum(variances[::-1])[::-1] / np.arange(d, 0, -1), _NEGLIGIBLE)
    evidence, kept_terms = [], 0.0
    for k in range(1, min(d, int(np.count_nonzero(variances >= _NEGLIGIBLE)) + 1)):
        newest, half = variances[k - 1], (d - k + 1) / 2
        curvature = _log_product(newest - variances[k:]) + _log_product(1 / newest - 1 / variances[: k - 1])
        kept_terms += (
            math.lgamma(half) - half * math.log(math.pi) - math.log(2) - (n * math.log(newest) + curvature) / 2
        )
        parameters = d * k - k * (k - 1) / 2
        noise_terms = (d - k) * (n * math.log(noises[k]) + _log_product(1 / noises[k] - 1 / variances[:k]))
        evidence.append(kept_terms + (parameters * math.log(2 * math.pi / n) - noise_terms) / 2)
    return 1 + int(np.argmax(evidence)) if evidence else 1


def _log_product(gaps: HostArray) -> float:
    return float(np.log(np.maximum(gaps, 1e-300)).sum())
