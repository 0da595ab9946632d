"""Saying what each cluster is."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from anyclust.algorithms.profiles import central_rows, profile_of
from anyclust.core.arrays import HostArray, space_of, to_host
from anyclust.core.checks import check_integer
from anyclust.core.devices import activated
from anyclust.core.sparse import with_sparse_as_block
from anyclust.frames.fetching import encode_on_host
from anyclust.frames.mixed import Schema, read_table
from anyclust.rows import open_rows
from anyclust.selection.contrasts import MEAN, Contrast, contrast_categories, contrast_numbers
from anyclust.selection.description import Cluster, Description, Trait

_NOISE = -1
_LEAST_EFFECT = 0.05


class _Table(NamedTuple):
    numbers: Any  # with a column of zeros if there is none, so that there are rows to pass over
    number_columns: HostArray
    codes: dict[int, HostArray]  # of each column of categories
    schema: Schema | None
    names: list[Any] | None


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
    n_traits, n_central = check_integer("n_traits", n_traits, least=1), check_integer("n_central", n_central, least=1)
    (classes, codes), table = encode_on_host(labels, "labels"), _read(X, categorical)
    groups = codes.astype(np.intp)
    with open_rows(table.numbers, device=device, targets=groups) as rows:
        sizes, profile = np.bincount(groups), profile_of(rows, len(classes))
        contrasts, surcharges = [contrast_numbers(profile, sizes, table.number_columns)], None
        for column, cells in table.codes.items():
            contrast, shares = contrast_categories(column, cells, groups, sizes)
            contrasts.append(contrast)
            surcharges = 1 - shares + (0 if surcharges is None else surcharges)
        central = central_rows(rows, profile, n_central, surcharges)
    joined = Contrast(*(np.concatenate(parts, axis=-1) for parts in zip(*contrasts, strict=True)))
    clusters = []
    for group, (label, size) in enumerate(zip(classes.tolist(), sizes.tolist(), strict=True)):
        traits, is_noise = list(_traits(joined, group, n_traits, table)), label == _NOISE
        examples = central[group][: 0 if is_noise else n_central]
        clusters.append(Cluster(label, size, size / len(groups), traits, examples, is_noise))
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


def _traits(contrast: Contrast, group: int, most: int, table: _Table) -> Iterator[Trait]:
    schema = table.schema
    strengths = np.abs(contrast.effects[group]).round(12)  # Rounding must not decide between equal columns.
    for at in np.lexsort((contrast.columns, -strengths))[: min(most, np.count_nonzero(strengths >= _LEAST_EFFECT))]:
        column = int(contrast.columns[at])
        inside, outside, effect, code = (part[group, at].item() for part in contrast[1:])
        name = table.names[column] if table.names else column
        category = (schema["categories"][column] or [])[code] if schema and code >= 0 else None
        if code == MEAN and schema and (time := schema["details"][column].get("time")):
            inside, outside = np.round([inside, outside]).astype(f"{time}[us]")
        yield Trait(name, "mean" if code == MEAN else "share", category, inside, outside, effect)
