"""Columns of labels. These primitives take 1-d arrays of any layout, all in one space that has float64."""

from typing import Protocol

from anyclust.core.arrays import Array, HostArray
from anyclust.core.counts import Counts


class Counting(Protocol):
    def number_labels(self, labels: Array) -> tuple[HostArray, Array]:
        """Return the sorted distinct labels, and each label's int32 position among them.

        On the host, labels may be of any fixed-width type that NumPy sorts. NaN shows as a last label.
        This one needs no float64.
        """

    def count_pairs(self, first: Array, second: Array, weights: Array | None) -> Counts:
        """Count the rows, or add their float64 weights, for each pair of real labels that occurs."""
