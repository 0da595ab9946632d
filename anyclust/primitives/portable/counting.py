"""Counting by sorting, since the standard has no scatter-add. Only the cells that occur leave the device."""

from anyclust.core.arrays import HOST, Array, HostArray, space_of, to_host
from anyclust.core.counts import Counts, number_on_host, tally
from anyclust.primitives.portable.sums import ends_of_runs, running_sums


def number_labels(labels: Array) -> tuple[HostArray, Array]:
    space = space_of(labels)
    if space is HOST:
        return number_on_host(labels)
    xp, is_boolean = space.xp, labels.dtype == space.xp.bool
    numbers = space.put(labels, "int8") if is_boolean else labels
    distinct = xp.sort(xp.unique_values(numbers))
    codes = space.put(xp.searchsorted(distinct, numbers), "int32")
    return HOST.put(distinct, "bool" if is_boolean else None), codes


def count_pairs(first: Array, second: Array, weights: Array | None) -> Counts:
    space = space_of(first)
    (firsts, rows), (seconds, columns) = number_labels(first), number_labels(second)
    if space is HOST:
        return tally((firsts, rows), (seconds, columns), weights)
    xp, keys = space.xp, space.put(rows, "int64") * len(seconds) + space.put(columns, "int64")
    if weights is None:
        keys = xp.sort(keys)
    else:
        order = xp.argsort(keys, stable=True)
        keys, weights = xp.take(keys, order), xp.take(weights, order)
    ends = ends_of_runs(space, keys)
    amounts = counts = HOST.put(ends - xp.concat([space.full(1, -1, "int64"), ends[:-1]]), "int64")
    if weights is not None:
        amounts = to_host(xp.take(running_sums(space, keys, weights, int(counts.max())), ends))
    return Counts.from_cells(firsts, seconds, to_host(xp.take(keys, ends)), amounts)
