"""What it costs to join two rows, for both kinds of search. See `anyclust.core.pairs.Cloud`."""

from typing import NamedTuple

import numpy as np

from anyclust_cpu.jobs.pairs import Traits
from anyclust_cpu.kernels.language import compiled, is_set
from anyclust_cpu.kernels.vectors import Vector, convert, gather, maximum, where

_ROUNDING = 1 + 2.0**-50


class Askers(NamedTuple):
    """The traits of one query in each lane."""

    groups: Vector
    shares: Vector
    cores: Vector


@compiled
def askers(traits: Traits, rows: Vector) -> Askers:
    unused = convert(rows, np.float64)
    return Askers(
        convert(gather(traits.groups, rows), np.float64) if is_set(traits.groups) else unused,
        gather(traits.shares, rows) if is_set(traits.shares) else unused,
        gather(traits.cores, rows) if is_set(traits.cores) else unused,
    )


@compiled
def cost(distances: Vector, own: Askers, traits: Traits, index: int) -> Vector:
    """Within one group it is NaN."""
    if is_set(traits.shares):
        distances = distances / (own.shares + traits.shares[index])
    if is_set(traits.cores):
        distances = maximum(maximum(distances, own.cores), traits.cores[index])
    return where(own.groups != traits.groups[index], distances, np.nan) if is_set(traits.groups) else distances


@compiled
def distance_limit(costs: Vector, own: Askers, share: float) -> Vector:
    """Return a distance beyond which a row of at most this `share` costs more than `costs`."""
    return costs * (own.shares + share) * _ROUNDING
