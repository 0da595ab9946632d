"""The weight of each class, and turning the number of a class back into its label."""

from collections.abc import Mapping

import numpy as np

from anyclust.algorithms.svm.options import ClassWeight
from anyclust.core.arrays import Array, HostArray, Space, to_host


def class_weights(given: ClassWeight, classes: HostArray, totals: HostArray) -> HostArray:
    """`totals` is the amount of each class that "balanced" evens out."""
    if given is None:
        return np.ones(len(classes))
    if not isinstance(given, Mapping):
        balanced: HostArray = totals.sum() / len(classes) / np.where(totals > 0, totals, np.inf)
        return balanced
    labels = classes.tolist()
    # A fold may lack a class, but with a class unnamed too, an unknown name is likely a slip.
    if (unknown := set(given) - set(labels)) and (unnamed := [label for label in labels if label not in given]):
        raise ValueError(f"The classes, {unnamed}, are not in class_weight, which has the unknown {list(unknown)}.")
    return np.array([given.get(label, 1.0) for label in labels], np.float64)


def require_two_classes(totals: HostArray) -> None:
    if np.count_nonzero(totals) < 2:
        raise ValueError(
            "Invalid input - all samples with positive weights belong to the same class. "
            "Give some weight to a second class, in both sample_weight and class_weight."
        )


def labels_of(codes: Array, classes: HostArray, space: Space) -> Array:
    """Return labels in `space` if it can hold them, and otherwise on the host."""
    return space.take(space.put(classes), codes) if classes.dtype.kind in "biuf" else classes[to_host(codes)]
