"""The primitives of `anyclust.core.contract.counting`."""

from anyclust.core.arrays import Array, HostArray
from anyclust.core.block import Block
from anyclust.core.contract.counting import Counting
from anyclust.core.counts import Counts
from anyclust.primitives.dispatch import backend_for


def _backend(labels: Array, primitive: str) -> Counting:
    backend: Counting = backend_for(Block(labels[:, None]), "counting", primitive)
    return backend


def number_labels(labels: Array) -> tuple[HostArray, Array]:
    return _backend(labels, "number_labels").number_labels(labels)


def count_pairs(first: Array, second: Array, weights: Array | None = None) -> Counts:
    return _backend(first, "count_pairs").count_pairs(first, second, weights)
