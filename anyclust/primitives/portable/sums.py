"""Sums by label. The standard has no scatter-add, so they come from matrix products, or from sorted keys."""

from anyclust.core.arrays import Array, Space

_RUN = 32


def cells_per_row(width: int, count: int) -> int:
    """Return the cells that the largest temporary array of `sum_by_label` takes for each row of terms."""
    return max(width, 2 * _RUN, count // _RUN)


def sum_by_label(space: Space, terms: Array, owners: Array, count: int) -> Array:
    """Add up the rows of `terms` by label, in a fixed order, never mixing two labels' terms."""
    xp, (n, width) = space.xp, terms.shape
    wanted = space.put(space.arange(count), "int32")
    if count <= 2 * _RUN:
        return space.put(wanted[:, None] == owners, "float64") @ terms
    # Sorted rows are summed within short runs first, which costs far less than a row for every label.
    order = xp.argsort(owners, stable=True)
    owners = xp.concat([xp.take(owners, order), space.full(-n % _RUN, count, "int32")])
    terms = xp.concat([xp.take(terms, order, axis=0), space.full((-n % _RUN, width), 0.0)])
    runs = xp.reshape(owners, (-1, _RUN))
    same = space.put(runs[:, :, None] == runs[:, None, :], "float64")
    partial = same @ xp.reshape(terms, (-1, _RUN, width))
    # A label's total is its part of the run where it starts, and of each later run that it opens.
    starts = xp.searchsorted(owners, wanted)
    starts = xp.where(starts < n, starts, 0)
    starts_inside = (xp.take(owners, starts) == wanted) & (starts % _RUN != 0)
    heads = xp.where(starts_inside[:, None], xp.take(xp.reshape(partial, (-1, width)), starts, axis=0), 0.0)
    return heads + space.put(wanted[:, None] == runs[:, 0], "float64") @ partial[:, 0, :]


def ends_of_runs(space: Space, keys: Array) -> Array:
    """Return the last place in each run of equal keys."""
    return space.xp.nonzero(space.xp.concat([keys[1:] != keys[:-1], space.full(1, True, "bool")]))[0]


def running_sums(space: Space, keys: Array, weights: Array, longest: int) -> Array:
    """Sum within each run of equal keys. In one long cumulative sum, a heavy cell would erase the light ones."""
    xp, step = space.xp, 1
    while step < longest:
        earlier = xp.where(keys[step:] == keys[:-step], weights[:-step], 0.0)
        weights = xp.concat([weights[:step], weights[step:] + earlier])
        step *= 2
    return weights
