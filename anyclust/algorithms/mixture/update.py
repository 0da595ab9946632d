"""The M-step: from moments to a mixture whose covariances are always safe to invert."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from anyclust.algorithms.mixture.model import Mixture, product_of
from anyclust.core.arrays import HostArray
from anyclust.core.moments import Moments, diagonals, outer

_OWN_SHARE = 1e-6
# How finely values are resolved, as a share of their size. Float64's is taken well above its
# rounding, or the rounding of a mean would show in the densities of rows that equal it.
_RESOLUTION = {"float32": 2.0**-25, "float64": 1e-14}
_LEAST_VARIANCE = {"float32": 1e-36, "float64": 1e-290}
_LOST_SHARE = {"float32": 2e-7, "float64": 1e-13}  # of a variance, to rounding when it is summed or stored
_FLOORED = 10  # a variance within this many times its floor sits on it
_LEAF_WIDTH = 32
_LEAST_WEIGHT = 1e-30


@dataclass(frozen=True)
class Update:
    covariance_type: str
    absolute_floor: float | None
    dtype: str
    smallest: HostArray  # (d,) a small size for each column, which sets the resolution of a mean at 0

    def __call__(self, moments: Moments) -> Mixture:
        weights = np.maximum(moments.weights / moments.weights.sum(), _LEAST_WEIGHT)
        covariances = moments.covariances.copy()
        resolutions = np.square(_RESOLUTION[self.dtype] * np.maximum(np.abs(moments.means), self.smallest))
        if self.covariance_type == "tied":
            covariances, resolutions = np.einsum("k,kij->ij", weights, covariances)[None], resolutions.min(axis=0)[None]
        elif self.covariance_type == "spherical":
            covariances, resolutions = (part.mean(axis=1, keepdims=True) for part in (covariances, resolutions))
        variances = diagonals(covariances)
        np.maximum(variances, 0, out=variances)
        resolutions += _LEAST_VARIANCE[self.dtype]
        floors = _OWN_SHARE * variances + resolutions
        variances += floors if self.absolute_floor is None else self.absolute_floor
        factors = _precision_factors(covariances)
        pivots = diagonals(factors) ** -2.0  # each column's variance, given the columns before it
        # An explicit floor stands as it is, unless it is lost in rounding.
        least = (
            0
            if self.absolute_floor is None
            else _LOST_SHARE[self.dtype] * variances + 1e-6 * resolutions + _LEAST_VARIANCE[self.dtype]
        )
        broken = ~np.all(pivots > least, axis=1)
        has_own_floor, added = broken | (self.absolute_floor is None), floors
        while broken.any():
            variances[broken] += added[broken]
            factors[broken], added = _precision_factors(covariances[broken]), 100 * added
            broken = np.isnan(diagonals(factors)).any(axis=1) & np.isfinite(added).all(axis=1)
        floored = has_own_floor[:, None] & ~(diagonals(factors) ** -2.0 > _FLOORED * floors)
        return Mixture(weights, moments.means, covariances, factors, floored)


def _roots(covariances: HostArray) -> HostArray:
    """Return lower Cholesky factors, which are NaN for a matrix that has none."""
    if covariances.ndim == 2:
        return np.sqrt(covariances)
    with suppress(np.linalg.LinAlgError):
        return np.linalg.cholesky(covariances)
    if len(covariances) == 1:
        return np.full_like(covariances, np.nan)
    return np.concatenate([_roots(one[None]) for one in covariances])


def _precision_factors(covariances: HostArray) -> HostArray:
    """Return the transposed inverses of `_roots`.

    Wide ones are built from halves. That is quicker than LAPACK, whose threads would go on spinning against ours.
    """
    if covariances.ndim == 2:
        return 1 / _roots(covariances)
    if covariances.shape[1] <= _LEAF_WIDTH:  # An upper triangular matrix needs no pivoting, so it stays triangular.
        return np.linalg.inv(_roots(covariances).mT)
    half, factors = covariances.shape[1] // 2, np.zeros_like(covariances)
    first = factors[:, :half, :half] = _precision_factors(covariances[:, :half, :half])
    link = first.mT @ covariances[:, :half, half:]
    second = factors[:, half:, half:] = _precision_factors(covariances[:, half:, half:] - link.mT.copy() @ link)
    factors[:, :half, half:] = -(first @ link) @ second
    return factors


def from_precisions(precisions: HostArray, name: str) -> tuple[HostArray, HostArray]:
    """Return covariances and factors."""
    is_full = precisions.ndim == 3
    if is_full and not np.allclose(
        precisions, precisions.mT, atol=1e-6 * np.sqrt(np.abs(outer(diagonals(precisions), True)))
    ):
        raise ValueError(f"{name} must be symmetric, positive-definite matrices, but one is not symmetric.")
    # Reversing rows and columns turns the lower Cholesky factor into an upper one.
    factors = _roots(precisions[:, ::-1, ::-1])[:, ::-1, ::-1] if is_full else _roots(precisions)
    if not (diagonals(factors) > 0).all():
        raise ValueError(f"{name} must be {'symmetric, positive-definite matrices' if is_full else 'positive'}.")
    return product_of(_precision_factors(precisions)), factors
