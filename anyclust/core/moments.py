"""The weight, mean and covariance of each component's rows."""

from typing import NamedTuple

import numpy as np

from anyclust.core.arrays import HostArray


class Moments(NamedTuple):
    weights: HostArray  # (k,)
    means: HostArray  # (k, d)
    covariances: HostArray  # (k, d, d), or their (k, d) diagonals; each about its own mean

    @staticmethod
    def from_sums(table: HostArray, about: HostArray, is_full: bool) -> "Moments":
        """Take rows of weight, offset sums and products about `about`. A component with no weight stays there."""
        width, weights = about.shape[1], table[:, 0]
        averages = table[:, 1:] / np.where(weights > 0, weights, np.inf)[:, None]
        steps = averages[:, :width]
        squares = outer(steps, is_full)
        return Moments(weights, about + steps, averages[:, width:].reshape(squares.shape) - squares)

    @property
    def is_full(self) -> bool:
        return self.covariances.ndim == 3

    def take(self, indices: HostArray) -> "Moments":
        return Moments(*(part[indices] for part in self))

    def beside(self, other: "Moments") -> "Moments":
        return Moments(*map(np.concatenate, zip(self, other, strict=True)))

    def merge(self, other: "Moments") -> "Moments":
        """Return the moments of each component's rows together with those of its counterpart."""
        weights = self.weights + other.weights
        share, gaps = other.weights / np.where(weights > 0, weights, np.inf), other.means - self.means
        each = share.reshape(-1, *[1] * (self.covariances.ndim - 1))
        within = (1 - each) * self.covariances + each * other.covariances
        return Moments(
            weights, self.means + share[:, None] * gaps, within + each * (1 - each) * outer(gaps, self.is_full)
        )

    def pooled_within(self, overall: "Moments") -> "Moments | None":
        """Give every component the pooled full covariance: that of all rows, less that of the means.

        Return None if the subtraction would lose more than five digits.
        """
        shares, gaps = self.weights / self.weights.sum(), self.means - overall.means
        if (np.einsum("k,ki->i", shares, self.covariances) < 1e-5 * diagonals(overall.covariances)).any():
            return None
        pooled = overall.covariances - np.einsum("ki,kj->ij", shares[:, None] * gaps, gaps)
        return self._replace(covariances=np.broadcast_to(pooled, (len(shares), *pooled.shape[1:])))


def outer(vectors: HostArray, is_full: bool) -> HostArray:
    products: HostArray = vectors[:, :, None] * vectors[:, None, :] if is_full else vectors * vectors
    return products


def diagonals(matrices: HostArray) -> HostArray:
    """Return a writable view of each matrix's diagonal. Matrices that are stored as diagonals are their own."""
    view: HostArray = np.einsum("kii->ki", matrices) if matrices.ndim == 3 else matrices
    return view
