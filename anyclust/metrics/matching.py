"""Renaming the clusters of one labelling after those of another."""

from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from numbers import Real
from typing import Any, cast

import numpy as np

from anyclust.core.arrays import HOST, Array, HostArray, space_of
from anyclust.core.counts import Counts
from anyclust.core.devices import activated, deliver
from anyclust.core.inputs import home_of
from anyclust.core.stored import is_dask
from anyclust.frames.labels import encode_labels
from anyclust.metrics.crosstab import cross_tabulate


def match_labels(labels_true: object, labels_pred: object) -> Array:
    """Rename the clusters of `labels_pred`, one to one, so that the most rows agree with `labels_true`.

    The partition stays the same. If there are more clusters than reference labels, the spare ones get new labels:
    numbers after the largest, or "unmatched 1", "unmatched 2" and so on among strings.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n,)

    Returns
    -------
    array of shape (n,)
        Numbers come back where `labels_pred` lives, and strings on the host.

    Examples
    --------
    >>> match_labels(["cat", "cat", "dog", "dog"], [1, 1, 1, 0]).tolist()
    ['cat', 'cat', 'cat', 'dog']
    >>> match_labels([0, 0, 0, 1], [5, 5, 6, 7]).tolist()
    [0, 0, 2, 1]
    """
    codes = encode_labels(labels_pred, "labels_pred").codes
    counts = cross_tabulate(labels_true, codes)
    names = _with_spares(counts.firsts, len(counts.seconds))[_partners(counts)]
    if is_dask(codes):
        return codes.map_blocks(partial(_rename, names), meta=names[:0])
    return deliver(_rename(names, codes), home_of(labels_pred) if names.dtype.kind in "biuf" else HOST)


def _rename(names: HostArray, codes: Array) -> Array:
    space = space_of(codes).wide if names.dtype.kind in "biuf" else HOST
    with activated(space):
        return space.take(space.put(names), codes)


def _with_spares(labels: HostArray, wanted: int) -> HostArray:
    spare = wanted - len(labels)
    if spare <= 0:
        return labels
    if labels.dtype.kind in "mM":
        return np.concatenate([labels, labels[-1] + np.arange(1, spare + 1).astype(np.diff(labels).dtype)])
    taken = set(labels.tolist())
    fresh = list(islice((name for name in _names_after(labels[-1], spare) if name not in taken), spare))
    if labels.dtype.kind in "biuf":
        dtype = labels.dtype if labels.itemsize >= 8 else np.result_type(labels, np.int64)
    else:
        dtype = np.dtype(labels.dtype.kind if labels.dtype.kind in "US" else object)
    return np.concatenate([labels, np.array(fresh, dtype)])


def _names_after(last: Any, spare: int) -> Iterator[Any]:
    """New labels are of the same kind as the old, so that the result can be sorted and scored."""
    if isinstance(last, Real | np.bool_):
        # The smallest labels serve where nothing fits after the largest, and none may pass for noise.
        whole = int(cast(Any, last))
        return count(whole + 1 if -1 <= whole < 2**53 - spare else 0)
    names = map("unmatched {}".format, count(1))
    return map(str.encode, names) if isinstance(last, bytes) else names


def _partners(counts: Counts) -> HostArray:
    """Return a different row for each column. Rows past the last stand for new labels."""
    partners = np.full(len(counts.seconds), -1)
    rows, columns, amounts = counts.rows, counts.columns, counts.amounts
    # Settling the clear cases first spares the solver, whose time grows with the square of the labels.
    while len(rows) and len(clear := _clear_winners(rows, columns, amounts)):
        partners[columns[clear]] = rows[clear]
        is_open = ~np.isin(rows, rows[clear]) & (partners[columns] < 0)
        rows, columns, amounts = rows[is_open], columns[is_open], amounts[is_open]
        if is_open.mean() > 0.99:
            break
    if len(rows):
        matched_rows, matched_columns = _solve(rows, columns, amounts)
        partners[matched_columns] = matched_rows
    is_left = partners < 0
    partners[is_left] = np.setdiff1d(np.arange(max(counts.shape)), partners)[: is_left.sum()]
    return partners


def _clear_winners(rows: HostArray, columns: HostArray, amounts: HostArray) -> HostArray:
    """Return cells that some best matching holds: each outweighs its best rivals in its row and column together."""
    clear = np.flatnonzero(amounts >= _best_rival(rows, amounts) + _best_rival(columns, amounts))
    for lines in (rows, columns):
        clear = clear[np.unique(lines[clear], return_index=True)[1]]
    return clear


def _best_rival(lines: HostArray, amounts: HostArray) -> HostArray:
    best, second = np.zeros((2, lines.max() + 1), np.int64)
    np.maximum.at(best, lines, amounts)
    is_best = amounts == best[lines]
    is_sole_best = is_best & (np.bincount(lines[is_best])[lines] == 1)
    np.maximum.at(second, lines[~is_sole_best], amounts[~is_sole_best])
    return np.asarray(np.where(is_sole_best, second[lines], best[lines]))


def _solve(rows: HostArray, columns: HostArray, amounts: HostArray) -> tuple[HostArray, HostArray]:
    from scipy.sparse import csr_array, eye_array, hstack
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    (firsts, down), (seconds, across) = (np.unique(lines, return_inverse=True) for lines in (rows, columns))
    # Each row may also stay unmatched, in a column of its own. The solver takes a gain of 0 for no edge.
    gains = hstack([csr_array((amounts + 1.0, (down, across))), eye_array(len(firsts))], format="csr")
    down, across = min_weight_full_bipartite_matching(gains, maximize=True)
    is_matched = across < len(seconds)
    return firsts[down[is_matched]], seconds[across[is_matched]]
