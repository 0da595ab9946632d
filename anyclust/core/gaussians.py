"""A Gaussian mixture as the primitives see it, and what they return for one."""

from dataclasses import dataclass
from typing import NamedTuple

from anyclust.core.arrays import Array, space_of

# Which products of differences a pass sums: none, each column's square, or every pair of columns.
NO_PRODUCTS, DIAGONAL, FULL = range(3)


class Gaussians(NamedTuple):
    """Component j has the weighted log density ``log_offsets[j] - |(x - means[j]) @ factors[j]|^2 / 2``."""

    means: Array  # (k, d), float64 like the others
    factors: Array  # (k, d, d) upper triangular, or their (k, d) diagonals
    log_offsets: Array  # (k,)
    real: str  # the least precision for the distances; all that follows them is float64

    @property
    def cutoff(self) -> float:
        """A component may be left out of a row's sums if its log density is this far behind the best."""
        return -25.0 if self.real == "float32" else -40.0

    def in_working_type(self) -> tuple[Array, Array, Array]:
        """Return heads, factors and shifts of type `real`, with (x - means) @ factors = (x - heads) @ factors + shifts.

        The shifts restore what rounding takes from a mean that is far from the origin.
        """
        space = space_of(self.means)
        heads = space.put(self.means, self.real)
        tails = space.put(heads, "float64") - self.means
        shifts = (
            tails * self.factors if self.factors.ndim == 2 else space.xp.sum(tails[:, :, None] * self.factors, axis=1)
        )
        return heads, space.put(self.factors, self.real), space.put(shifts, self.real)


@dataclass(frozen=True)
class GaussianSums:
    """Weighted float64 sums about each component's mean, in one array so that one read fetches them."""

    # The log likelihood; then for each component its weight, d offset sums, and 0, d or d * d products.
    cells: Array

    @staticmethod
    def pack(log_likelihood: Array, weights: Array, offsets: Array, products: Array) -> "GaussianSums":
        xp = space_of(weights).xp
        table = xp.concat([weights[:, None], offsets, xp.reshape(products, (weights.shape[0], -1))], axis=1)
        return GaussianSums(xp.concat([xp.reshape(log_likelihood, (1,)), xp.reshape(table, (-1,))]))

    def merge(self, later: "GaussianSums") -> "GaussianSums":
        return GaussianSums(self.cells + later.cells)


class RowDensities(NamedTuple):
    scores: Array  # (n,) float64 log densities of the mixture
    labels: Array  # (n,) int32: the likeliest component, or the first of equals
    probabilities: Array | None  # (n, k)
