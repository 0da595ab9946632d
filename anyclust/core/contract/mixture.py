"""Rows under a mixture of Gaussians."""

from typing import Protocol

from anyclust.core.block import Block
from anyclust.core.gaussians import Gaussians, GaussianSums, RowDensities


class Mixture(Protocol):
    def gaussian(self, block: Block, model: Gaussians, products: int, is_hard: bool) -> GaussianSums:
        """Sum the rows by responsibility. With NO_PRODUCTS only the log likelihood is summed.

        If `is_hard`, a row belongs to its likeliest component alone, and is scored by that alone.
        A row with no finite density spoils the log likelihood likewise.
        """

    def log_densities(self, block: Block, model: Gaussians, dtype: str | None) -> RowDensities:
        """Return probabilities too if they have a `dtype`. A row with no finite density scores NaN."""
