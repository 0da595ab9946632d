"""The result of `describe`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.printing import format_table, percent

_MOST_PRINTED = 50


class Trait(NamedTuple):
    """One way in which a cluster differs from all other rows.

    Attributes
    ----------
    column : name or int
    kind : {"mean", "share"}
    category : object
        Whose share it is. None is the missing cells, and is also what a mean has here.
    inside, outside : float
        The mean, in the column's own units, or the share, in the cluster and in the rest. The mean of
        dates or durations is a NumPy one.
    effect : float
        From -1 to 1: the correlation of the value with being in the cluster, were the cluster half of the rows.
    """

    column: Any
    kind: str
    category: Any
    inside: Any
    outside: Any
    effect: float


class Cluster(NamedTuple):
    """One label's rows.

    Attributes
    ----------
    label : object
    size : int
    share : float
    traits : list of Trait
        The strongest first, and one for each column at most.
    central_rows : NumPy array of int
        Positions in `X`, the most central first. Noise has none.
    is_noise : bool
        Whether the label is -1.
    """

    label: Any
    size: int
    share: float
    traits: list[Trait]
    central_rows: HostArray
    is_noise: bool


@dataclass(frozen=True, eq=False)
class Description:
    """The `clusters`, in order of label. It prints as a table, and ``description[label]`` is one of them."""

    clusters: list[Cluster]

    def __getitem__(self, label: object) -> Cluster:
        return {cluster.label: cluster for cluster in self.clusters}[label]

    def __iter__(self) -> Iterator[Cluster]:
        return iter(self.clusters)

    def __len__(self) -> int:
        return len(self.clusters)

    def __repr__(self) -> str:
        headings = ["cluster", "size", "share", "set apart by", "here", "elsewhere", "central rows"]
        table = format_table(headings, (line for cluster in self.clusters[:_MOST_PRINTED] for line in _lines(cluster)))
        left_out = len(self) - _MOST_PRINTED
        return f"{table}\n... and {left_out:,} more in .clusters" if left_out > 0 else table


def _lines(cluster: Cluster) -> Iterator[list[object]]:
    head = "noise" if cluster.is_noise else str(cluster.label), cluster.size, percent(cluster.share)
    central = ", ".join(map(str, cluster.central_rows))
    for first, trait, last in zip_longest([head], map(_cells, cluster.traits), [central]):
        yield [*(first or [None] * 3), *(trait or [None] * 3), last]


def _cells(trait: Trait) -> list[str]:
    name = f"column {trait.column}" if isinstance(trait.column, int) else str(trait.column)
    if trait.kind == "share":
        name += " is missing" if trait.category is None else f" = {trait.category!s:.40}"
        return [name, percent(trait.inside), percent(trait.outside)]
    means = trait.inside, trait.outside
    if not isinstance(trait.inside, float):
        is_long = abs(trait.inside - trait.outside) > np.timedelta64(10, "s")
        return [name, *(str((mean.astype(f"{type(mean).__name__}[s]") if is_long else mean).item()) for mean in means)]
    return [name, *(f"{mean:.{_digits(*means)}g}" for mean in means)]


def _digits(first: float, second: float) -> int:
    """Return enough to show the difference, however large the offset, and a whole part that is not huge."""
    size = max(abs(first), abs(second))
    shared = max(int(math.log10(size / abs(first - second))), 0)
    return max(shared + 3, len(f"{size:.0f}") if size < 1e9 else 0)
