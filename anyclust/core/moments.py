"""The weight, mean and covariance of each component's rows."""

from typing import NamedTuple

import numpy as np

from anyclust.core.arrays import Array, HostArray, space_of

FARTHEST = 16  # the squared distance from the mean, in variances, at which sums have lost a digit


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


class Factor(NamedTuple):
    """Moments with a root of the covariance, which holds small variances that its square would round away."""

    weight: float
    mean: HostArray  # (d,)
    root: HostArray  # (at most d, d); root' root is the weighted sum of products about the mean

    @staticmethod
    def from_triangle(upper: HostArray, about: HostArray) -> "Factor":
        """Take R of the rows sqrt(w) [1, x - about]. Eliminating the first column has centred the others."""
        length = float(upper[0, 0])
        return Factor(length * length, about + upper[0, 1:] / (length or np.inf), upper[1:, 1:])

    def merge(self, other: "Factor") -> "Factor":
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / (weight or np.inf)
        root = np.vstack([self.root, other.root, np.sqrt(self.weight * share) * gap])
        if len(root) > len(gap):
            root = np.asarray(np.linalg.qr(root, mode="r"))
        return Factor(weight, self.mean + share * gap, root)


def split_origin(origin: Array, matrix: Array, shifts: Array, real: str) -> tuple[Array, Array]:
    """Round the origin of (x - origin) @ matrix + shifts to `real`, and return it with shifts that make up for that."""
    if real == "float64":
        return origin, shifts
    space = space_of(origin)
    head = space.rounded(origin, real)
    # Not a matrix product, because BLAS would leave its threads spinning against the kernels'.
    return head, shifts + space.xp.sum((head - origin)[:, None] * matrix, axis=0)


def outer(vectors: HostArray, is_full: bool) -> HostArray:
    products: HostArray = vectors[:, :, None] * vectors[:, None, :] if is_full else vectors * vectors
    return products


def diagonals(matrices: HostArray) -> HostArray:
    """Return a writable view of each matrix's diagonal. Matrices that are stored as diagonals are their own."""
    view: HostArray = np.einsum("kii->ki", matrices) if matrices.ndim == 3 else matrices
    return view
