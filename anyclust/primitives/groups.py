"""The primitives of `anyclust.core.contract.groups`."""

from anyclust.core.arrays import Array
from anyclust.core.block import Block
from anyclust.core.contract.groups import Groups
from anyclust.core.statistics import GroupSums
from anyclust.primitives.dispatch import backend_for


def group_sums(block: Block, points: Array) -> GroupSums:
    # Kernels read dense rows only. The portable form makes a tile of any format dense.
    backend: Groups = backend_for(block, "groups", "group_sums", is_portable=not block.is_dense)
    return backend.group_sums(block, points)
