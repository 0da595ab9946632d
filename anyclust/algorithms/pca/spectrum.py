"""What a solver finds: the axes of the rows' covariance, and the variance along each."""

from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.lapack import dpstrf

from anyclust.algorithms.scaling import divisors, measure_columns
from anyclust.core.arrays import HostArray
from anyclust.core.blas import serial_blas_if_alone
from anyclust.core.moments import Factor
from anyclust.rows import Rows

# Sums of products resolve a variance that is at least this share of those that went into it:
# to nine digits in float64, and to four in float32.
RESOLVED = {"float64": 1e-6, "float32": 1e-3}
_FLOAT32_VARIANCES = 1e-24, 1e24
_MOST_SPARE_CELLS = 1 << 20
# On these, BLAS's threads gain less than they then cost the next pass, by spinning against it.
_SERIAL_SIZES = range(400, 1025)


class Columns(NamedTuple):
    weight: float
    mean: HostArray
    scales: HostArray  # what each column is divided by
    variances: HostArray  # after that division

    @staticmethod
    def of(weight: float, mean: HostArray, variances: HostArray, scale: bool) -> "Columns":
        variances = np.maximum(variances, 0)
        scales = divisors(weight, mean, variances) if scale else np.ones(len(mean))
        return Columns(float(weight), mean, scales, variances / (scales * scales))

    @staticmethod
    def measured(rows: Rows, scale: bool) -> "Columns":
        found = measure_columns(rows)
        return Columns.of(found.weights[0], found.means[:, 0], found.covariances[:, 0], scale)


class Spectrum(NamedTuple):
    columns: Columns
    variances: HostArray  # largest first, with no correction for bias; perhaps only the leading ones
    axes: HostArray  # a row for each of the leading variances
    is_complete: bool  # whether the axes span all the rows
    covariance: HostArray | None = None

    def contributions(self, count: int) -> HostArray:
        """Return the variance that each axis would have if no columns cancelled, which sets its rounding error."""
        axes = self.axes[:count]
        sums: HostArray = np.einsum("ij,ij,j->i", axes, axes, self.columns.variances)
        return sums

    def factor(self) -> Factor | None:
        """Return what `partial_fit` would need, if that is known and not too large to keep just in case."""
        weight, mean, scales, _ = self.columns
        if self.is_complete and self.axes.size <= _MOST_SPARE_CELLS:
            return Factor(weight, mean, np.sqrt(weight * self.variances)[:, None] * self.axes * scales)
        if self.covariance is not None and self.covariance.size <= _MOST_SPARE_CELLS:
            return Factor(weight, mean, root_of(self.covariance) * (np.sqrt(weight) * scales))
        return None


def suits_float32(variances: HostArray) -> bool:
    """Whether products of columns with these variances stay well inside the range of float32."""
    least, most = _FLOAT32_VARIANCES
    return bool(((variances == 0) | ((least < variances) & (variances < most))).all())


def descending_eigh(matrix: HostArray, wanted: object = None) -> tuple[HostArray, HostArray]:
    """Return the eigenvalues of a positive semidefinite matrix, largest first, and its eigenvectors as rows.

    If a few are `wanted` of many, only those are found.
    """
    size = len(matrix)
    with _serial(size):
        if isinstance(wanted, int) and 0 < 8 * wanted <= size and size >= _SERIAL_SIZES.start:
            values, vectors = eigh(matrix, subset_by_index=(size - wanted, size - 1), check_finite=False)
            if len(values) == wanted:  # LAPACK may return fewer when many are equal.
                return np.maximum(values[::-1], 0), vectors.T[::-1]
        values, vectors = np.linalg.eigh(matrix)
    return np.maximum(values[::-1], 0), vectors.T[::-1]


def root_of(covariance: HostArray) -> HostArray:
    """Return a square root whose every column is accurate to its own size, by Cholesky's method with pivots."""
    deviations = np.sqrt(np.maximum(covariance.diagonal(), 0))
    inverses = 1 / np.where(deviations > 0, deviations, np.inf)
    with _serial(len(covariance)):
        upper, pivots, rank, _ = dpstrf((covariance * inverses * inverses[:, None]).T, overwrite_a=True)
    upper[rank:] = 0
    root: HostArray = np.triu(upper)[:, np.argsort(pivots)] * deviations
    return root


def _serial(size: int) -> AbstractContextManager[None]:
    return serial_blas_if_alone() if size in _SERIAL_SIZES else nullcontext()
