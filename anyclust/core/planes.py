"""Separating planes, and the sums of their hinge losses."""

from dataclasses import dataclass
from typing import NamedTuple

from anyclust.core.arrays import Array, HostArray


class Hinges(NamedTuple):
    """k losses, each of one class against the rest. The arrays are float64, on the host.

    A row x is read as z = (x - origin, 1). Under plane p with label y = 1 or -1, its shortfall is u = 1 - y p.z,
    its force a = clip(u / softness, 0, ceiling), and its loss a u - softness a^2 / 2, times its cost and weight.
    That is the squared hinge for softness 1/2 and no ceiling, and nears the hinge for ceiling 1 as softness falls.
    A row is in the band where its force is strictly between its limits.
    """

    origin: HostArray  # (d,)
    planes: HostArray  # (k, d + 1)
    table: HostArray  # (4, k): the positive class, its cost, the cost of the rest, and the softness
    ceiling: float

    @property
    def softness(self) -> HostArray:
        softness: HostArray = self.table[3]
        return softness

    def take(self, indices: HostArray) -> "Hinges":
        return Hinges(self.origin, self.planes[indices], self.table[:, indices], self.ceiling)


@dataclass(slots=True)
class HingeSums:
    losses: Array  # (k,)
    slack: Array  # (k,) of u (1 - a) in the band: the duality gap that softness leaves in a hinge
    pull: Array  # (k, d + 1) of a y z, which is minus the gradient
    band_pull: Array  # the band's part of `pull`; may be left at 0 if there is no ceiling
    curvature: Array  # (k, d + 1, d + 1) of z z' / softness in the band, or the (k, d + 1) diagonals

    @property
    def parts(self) -> tuple[Array, ...]:
        return self.losses, self.slack, self.pull, self.band_pull, self.curvature

    def merge(self, later: "HingeSums") -> "HingeSums":
        return HingeSums(*(a + b for a, b in zip(self.parts, later.parts, strict=True)))
