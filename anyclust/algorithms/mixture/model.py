"""A mixture's parameters, and how the four covariance types map onto diagonal and full ones."""

import math
from typing import NamedTuple

import numpy as np

from anyclust.core.arrays import HostArray, Space
from anyclust.core.gaussians import Gaussians
from anyclust.core.moments import diagonals

_NONE_FLOORED = np.zeros((1, 1), bool)


class Mixture(NamedTuple):
    """Covariances and factors are (k, d, d) or (k, d). Tied ones have k = 1, and spherical ones d = 1."""

    weights: HostArray  # (k,), summing to 1
    means: HostArray  # (k, d)
    covariances: HostArray
    factors: HostArray  # upper triangular, with factor @ factor.T the precision
    floored: HostArray = _NONE_FLOORED  # as the diagonals: where the floor, not the rows, sets a variance

    @property
    def k(self) -> int:
        return len(self.weights)

    def log_scales(self) -> HostArray:
        """Return (k, d) logs of one over each column's deviation, given the columns before it."""
        return np.broadcast_to(np.log(diagonals(self.factors)), self.means.shape)

    def gaussians(self, space: Space, real: str) -> Gaussians:
        count, width = self.means.shape
        log_offsets = np.log(self.weights) + self.log_scales().sum(axis=1) - width / 2 * math.log(2 * math.pi)
        factors = np.broadcast_to(self.factors, (count, width, width)[: self.factors.ndim])
        return Gaussians(space.put(self.means), space.put(factors), space.put(log_offsets), real)

    def rounded(self, dtype: str) -> "Mixture":
        weights, means, covariances, factors = (part.astype(dtype).astype(np.float64) for part in self[:4])
        if not (np.isfinite(covariances).all() and np.isfinite(np.square(factors, dtype=dtype)).all()):
            raise ValueError(f"The variances or their inverses overflow {dtype}. Rescale X, or pass it as float64.")
        return Mixture(weights, means, covariances, factors, self.floored)

    def sample(self, count: int, rng: np.random.Generator) -> tuple[HostArray, HostArray]:
        """Return rows, in order of component, and the component of each."""
        counts = rng.multinomial(count, self.weights / self.weights.sum())
        rows, width = rng.standard_normal((count, self.means.shape[1])), self.means.shape[1]
        covariances = np.broadcast_to(self.covariances, (self.k, width, width)[: self.covariances.ndim])
        for part, mean, covariance in zip(np.split(rows, counts.cumsum()[:-1]), self.means, covariances, strict=True):
            deviations = np.sqrt(diagonals(covariance[None])[0])
            if covariance.ndim == 2:  # Unlike a Cholesky factor, this root exists for one that rounding made singular.
                values, vectors = np.linalg.eigh(covariance / np.outer(deviations, deviations))
                np.add(part @ ((vectors * np.sqrt(np.maximum(values, 0))).T * deviations), mean, out=part)
            else:
                np.add(part * deviations, mean, out=part)
        return rows, np.repeat(np.arange(self.k, dtype=np.int32), counts)


def product_of(factors: HostArray) -> HostArray:
    products: HostArray = factors @ factors.mT if factors.ndim == 3 else factors * factors
    return products


def is_full(covariance_type: str) -> bool:
    return covariance_type in ("full", "tied")


def public_shape(covariance_type: str, count: int, width: int) -> tuple[int, ...]:
    """Return the shape in which scikit-learn gives covariances and precisions."""
    shapes = {"full": (count, width, width), "tied": (width, width), "diag": (count, width), "spherical": (count,)}
    return shapes[covariance_type]


def from_public(covariance_type: str, array: HostArray) -> HostArray:
    return array[None] if covariance_type == "tied" else array[:, None] if covariance_type == "spherical" else array


def parameter_count(covariance_type: str, count: int, width: int) -> int:
    triangle = width * (width + 1) // 2
    spreads = {"full": count * triangle, "tied": triangle, "diag": count * width, "spherical": count}
    return spreads[covariance_type] + count * width + count - 1


def information_criterion(log_likelihood: float, parameters: int, weight: float | None = None) -> float:
    """Return BIC for rows of this total `weight`, or AIC without one."""
    return -2 * log_likelihood + parameters * (2 if weight is None else math.log(weight))
