"""Saying what each cluster is."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from anyclust.algorithms.profiles import Profile, central_rows, profile_of
from anyclust.core.arrays import HostArray, space_of, to_host
from anyclust.core.checks import check_integer
from anyclust.core.devices import activated
from anyclust.core.sparse import with_sparse_as_block
from anyclust.frames.fetching import as_host
from anyclust.frames.labels import encode_labels
from anyclust.frames.mixed import Schema, read_table
from anyclust.rows import open_rows
from anyclust.selection.description import Cluster, Description, Trait

_NOISE = -1
_LEAST_EFFECT = 0.05
_ABSENCE_DISCOUNT = 0.9  # What a cluster is says more than what it is not.


class _Table(NamedTuple):
    numbers: Any  # with a column of zeros if there is none, so that there are rows to pass over
    number_columns: HostArray
    codes: dict[int, HostArray]  # of each column of categories
    schema: Schema | None
    names: list[Any] | None


class _Contrast(NamedTuple):
    """For each cluster and some columns, its strongest difference from the rest. All but `columns` are (k, m)."""

    columns: HostArray
    inside: HostArray
    outside: HostArray
    effects: HostArray
    categories: HostArray  # codes, or one of the two below


_MEAN, _MISSING = -1, -2


def describe(
    X: Any, labels: Any, *, n_traits: int = 3, n_central: int = 3, categorical: Any = None, device: str | None = None
) -> Description:
    """Say what each cluster is: its size, what most sets it apart from the other rows, and its most central rows.

    Parameters
    ----------
    X : array-like or data frame of shape (n_samples, n_features)
        In the units that you want to read, so usually as it was before scaling. It may hold text,
        categories, dates and missing cells.
    labels : array-like of shape (n_samples,)
        Numbers or strings. -1 is noise.
    n_traits : int, default=3
        The most columns to name for each cluster.
    n_central : int, default=3
    categorical : list of names or positions, boolean mask, "all" or None, default=None
        The columns that hold categories. None takes those of text, categories and booleans.
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None

    Returns
    -------
    Description
        It prints as a table. Each of its `clusters` has `label`, `size`, `share`, `traits` and `central_rows`.

    Examples
    --------
    >>> from anyclust import describe
    >>> describe([["red", 1], ["red", 3], ["red", 2], ["blue", 9]], [0, 0, 0, 1], n_central=1)
    cluster  size  share  set apart by     here  elsewhere  central rows
    0           3  75%    column 0 = red   100%  0%         2
                          column 1         2     9
    1           1  25%    column 0 = blue  100%  0%         3
                          column 1         9     2
    """
    most, limit = check_integer("n_traits", n_traits, least=1), check_integer("n_central", n_central, least=1)
    (classes, codes), table = encode_labels(labels), _read(X, categorical)
    groups = as_host(codes).astype(np.intp)
    with open_rows(table.numbers, device=device, targets=groups) as rows:
        sizes, profile = np.bincount(groups), profile_of(rows, len(classes))
        contrasts, surcharges = [_of_numbers(profile, sizes, table.number_columns)], None
        for column, cells in table.codes.items():
            contrast, shares = _of_categories(column, cells, groups, sizes)
            contrasts, surcharges = [*contrasts, contrast], 1 - shares + (0 if surcharges is None else surcharges)
        central = central_rows(rows, profile, limit, surcharges)
    joined = _Contrast(*(np.concatenate(parts, axis=-1) for parts in zip(*contrasts, strict=True)))
    clusters = []
    for group, (label, size) in enumerate(zip(classes.tolist(), sizes.tolist(), strict=True)):
        traits, is_noise = list(_traits(joined, group, most, table)), label == _NOISE
        clusters.append(
            Cluster(label, size, size / len(groups), traits, central[group][: limit * (not is_noise)], is_noise)
        )
    return Description(clusters)


def _read(X: Any, categorical: Any) -> _Table:
    """An array of numbers is left as it is, wherever it is stored."""
    is_frame = nw.dependencies.is_into_dataframe(X) or nw.dependencies.is_polars_lazyframe(X)
    has_cells = isinstance(X, list | tuple | np.ma.MaskedArray) or (
        isinstance(X, np.ndarray) and X.dtype.kind not in "iuf"
    )
    if categorical is None and not is_frame and not has_cells:
        shape, names = list(getattr(X, "shape", ())), list(getattr(X, "columns", ()))  # A Dask frame has names.
        return _Table(with_sparse_as_block(X), np.arange(shape[1] if len(shape) == 2 else 0), {}, None, names)
    values, schema = read_table(X, categorical)
    space, is_category = space_of(values), schema["is_categorical"]
    columns = np.flatnonzero(~is_category)
    with activated(space):
        codes = {int(j): to_host(values[:, int(j)]).astype(np.intp) for j in np.flatnonzero(is_category)}
        if codes:
            values = space.take(values.T, columns).T if columns.size else space.full((values.shape[0], 1), 0.0)
    return _Table(values, columns, codes, schema, schema["names"])


def _effects(inside: HostArray, outside: HostArray, variances: HostArray) -> HostArray:
    """`variances` is the sum of the two sides'. The result is 0 where nothing varies, or a side is NaN."""
    gaps = inside - outside
    return np.where(np.abs(gaps) > 4 * np.spacing(np.abs(inside)), gaps / np.hypot(np.sqrt(2 * variances), gaps), 0)


def _of_shares(counts: HostArray, totals: HostArray, sizes: HostArray, n: int) -> tuple[HostArray, ...]:
    inside, outside = counts / sizes, (totals - counts) / (n - sizes)
    return inside, outside, _effects(inside, outside, inside * (1 - inside) + outside * (1 - outside))


def _of_numbers(profile: Profile, sizes: HostArray, columns: HostArray) -> _Contrast:
    """Take each column's mean, or its share of missing cells if that differs more."""
    profile = Profile(*(part[:, : len(columns)] for part in profile))
    rest, missing = profile.of_the_rest(), sizes[:, None] - profile.counts
    effects = _effects(profile.means, rest.means, profile.variances + rest.variances)
    means = profile.means, rest.means, np.where((profile.counts > 0) & (rest.counts > 0), effects, 0)
    gaps = _of_shares(missing, missing.sum(axis=0), sizes[:, None], sizes.sum())
    is_gap = np.abs(gaps[2]) > np.abs(means[2])
    inside, outside, effects = np.where(is_gap, gaps, means)
    return _Contrast(columns, inside, outside, effects, np.where(is_gap, _MISSING, _MEAN))


def _of_categories(column: int, cells: HostArray, groups: HostArray, sizes: HostArray) -> tuple[_Contrast, HostArray]:
    """Also return the share of each row's cluster that has its category. No table of all pairs is made."""
    totals = np.bincount(cells)
    # A cluster may be marked by its lack of the commonest category, so that pair is always listed.
    commonest = np.arange(len(sizes)) * len(totals) + totals.argmax()
    pairs, places = np.unique_inverse(np.concatenate([groups * len(totals) + cells, commonest]))
    owners, categories = np.divmod(pairs, len(totals))
    counts = np.bincount(places[: len(cells)], minlength=len(pairs))
    inside, outside, effects = _of_shares(counts, totals[categories], sizes[owners], len(cells))
    effects[(totals[categories] == 1) & (inside < 1)] = 0  # An ID or a name says nothing of a cluster.
    order = np.lexsort((-np.maximum(effects, -_ABSENCE_DISCOUNT * effects), owners))
    best = order[np.searchsorted(owners, np.arange(len(sizes)))][:, None]
    contrast = _Contrast(np.array([column]), inside[best], outside[best], effects[best], categories[best])
    return contrast, inside[places[: len(cells)]]


def _traits(contrast: _Contrast, group: int, most: int, table: _Table) -> Iterator[Trait]:
    schema = table.schema
    strengths = np.abs(contrast.effects[group]).round(12)  # Rounding must not decide between equal columns.
    for at in np.lexsort((contrast.columns, -strengths))[: min(most, np.count_nonzero(strengths >= _LEAST_EFFECT))]:
        column, (inside, outside, effect, code) = int(contrast.columns[at]), (a[group, at].item() for a in contrast[1:])
        name = table.names[column] if table.names else column
        category = (schema["categories"][column] or [])[code] if schema and code >= 0 else None
        if code == _MEAN and schema and (time := schema["details"][column].get("time")):
            inside, outside = np.round([inside, outside]).astype(f"{time}[us]")
        yield Trait(name, "mean" if code == _MEAN else "share", category, inside, outside, effect)
