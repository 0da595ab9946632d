"""Splitting rows three ways."""

from functools import reduce
from numbers import Integral, Real
from typing import Any

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.checks import Seed, check_flag, check_seed
from anyclust.core.stored import is_stored
from anyclust.frames.fetching import encode_on_host
from anyclust.frames.indexing import count_rows, take_rows
from anyclust.frames.labels import is_continuous

_GROUP_SHUFFLES = 100


def train_val_test_split(
    *arrays: Any,
    val_size: float = 0.2,
    test_size: float = 0.2,
    stratify: object = None,
    groups: object = None,
    shuffle: bool = True,
    random_state: Seed = None,
) -> list[Any]:
    """Split rows into a set to fit on, a set to choose settings by, and a set to report on.

    Parameters
    ----------
    *arrays : arrays, sparse matrices, frames, series or lists
        All of one length. Each part keeps its input's type and device. Sparse parts are CSR.
    val_size, test_size : float or int, default=0.2
        A share of the rows, or their number. The rest are for training.
    stratify : array-like of shape (n,) or (n, columns), optional
        Classes, each of which is split in the same proportions. Where the sizes allow, every class
        is in the training set, and one of three rows or more is in all three sets.
        With several columns, each combination of values is a class.
    groups : array-like of shape (n,), optional
        Rows of one group, such as a patient, stay in one set. The sizes are then approximate.
    shuffle : bool, default=True
        If False, the first rows are for training and the last for testing, as a time series needs.
    random_state : int, Generator or RandomState, optional

    Returns
    -------
    list
        The training, validation and test part of each array in turn.

    Examples
    --------
    >>> X, y = [[row] for row in range(100)], [0] * 90 + [1] * 10
    >>> X_train, X_val, X_test, y_train, y_val, y_test = train_val_test_split(X, y, stratify=y, random_state=0)
    >>> len(X_train), sum(y_train), sum(y_val), sum(y_test)
    (60, 6, 2, 2)
    """
    if all(array is None for array in arrays):
        raise ValueError("Pass at least one array to split.")
    if (stratify is not None) + (groups is not None) + (not check_flag("shuffle", shuffle)) > 1:
        raise ValueError("Choose one of stratify, groups and shuffle=False: each decides the split by itself.")
    strata = None if stratify is None else _read_strata(stratify)
    group_codes = None if groups is None else encode_on_host(groups, "groups").codes
    named = {f"array {at}": array for at, array in enumerate(arrays)}
    n = count_rows(named | {"stratify": strata, "groups": group_codes})
    sizes, rng = _part_sizes(n, val_size, test_size), check_seed(random_state)
    if strata is not None:
        parts = _shuffled_parts(_assign_by_class(strata, sizes, rng), rng)
    elif group_codes is not None:
        parts = _shuffled_parts(_assign_by_group(group_codes, sizes, rng), rng)
    else:
        parts = np.split(rng.permutation(n) if shuffle else np.arange(n), np.cumsum(sizes[:2]))
    if any(map(is_stored, arrays)):
        parts = [np.sort(part) for part in parts]
    return [take_rows(array, part) for array in arrays for part in parts]


def _read_strata(stratify: Any) -> Any:
    shape: tuple[int, ...] = getattr(stratify, "shape", ())
    if len(shape) == 2 and shape[1] > 1:
        columns = [_read_strata(getattr(stratify, "iloc", stratify)[:, column]) for column in range(shape[1])]
        return reduce(lambda a, b: _read_strata(a.astype(np.int64) * len(b) + b), columns)
    classes, codes = encode_on_host(stratify, "stratify")
    if is_continuous(classes):
        raise ValueError("stratify has continuous values. Pass classes, such as the quantile that each value is in.")
    return codes


def _part_sizes(n: int, val_size: object, test_size: object) -> HostArray:
    val, test = _as_rows("val_size", val_size, n), _as_rows("test_size", test_size, n)
    if val + test >= n:
        raise ValueError(
            f"val_size={val_size} and test_size={test_size} take {val + test} of {n} rows, and leave none for training."
        )
    return np.array([n - val - test, val, test])


def _as_rows(name: str, size: object, n: int) -> int:
    if isinstance(size, Integral) and not isinstance(size, bool) and int(size) >= 1:
        return int(size)
    if isinstance(size, Real) and 0 < float(size) < 1:
        return max(1, round(float(size) * n))
    raise ValueError(f"{name} must be a share between 0 and 1, or a number of rows of at least 1, not {size!r}.")


def _shuffled_parts(assigned: HostArray, rng: np.random.Generator) -> list[HostArray]:
    return [rng.permutation(np.flatnonzero(assigned == part)) for part in range(3)]


def _assign_by_class(codes: HostArray, sizes: HostArray, rng: np.random.Generator) -> HostArray:
    rows, class_sizes = shuffled_by_class(codes, rng)
    held = _apportion(int(sizes[1:].sum()), class_sizes, 2 * (class_sizes >= 3), class_sizes - 1, rng)
    test = _apportion(int(sizes[2]), held, 1 * (held >= 2), held - (held >= 2), rng)
    shares = np.stack([class_sizes - held, held - test, test], axis=1)
    assigned = np.empty(len(codes), np.int8)
    assigned[rows] = np.repeat(np.tile(np.arange(3, dtype=np.int8), len(class_sizes)), shares.ravel())
    return assigned


def shuffled_by_class(codes: HostArray, rng: np.random.Generator) -> tuple[HostArray, HostArray]:
    """Return the rows class by class, shuffled within each, and the size of each class."""
    rows, sizes = rng.permutation(len(codes)), np.bincount(codes)
    # NumPy sorts narrow integers by counting.
    return rows[np.argsort(codes.astype(np.min_scalar_type(len(sizes)))[rows], stable=True)], sizes


def _apportion(total: int, sizes: HostArray, least: HostArray, most: HostArray, rng: np.random.Generator) -> HostArray:
    """Take `total` rows in proportion to `sizes`, within bounds if that can be done. Ties are settled at random."""
    least, most = least if least.sum() <= total else 0 * least, most if most.sum() >= total else sizes
    quotas = sizes * (total / sizes.sum())
    taken = np.clip(np.floor(quotas).astype(np.int64), least, most)
    while short := total - int(taken.sum()):
        step = 1 if short > 0 else -1
        movable = rng.permutation(np.flatnonzero(taken != (most if short > 0 else least)))
        taken[movable[np.argsort(step * (taken - quotas)[movable], stable=True)[: abs(short)]]] += step
    return np.asarray(taken)


def _assign_by_group(codes: HostArray, sizes: HostArray, rng: np.random.Generator) -> HostArray:
    """Cut a shuffled line of groups in three. Large groups may spoil the sizes, so shuffle until those are close."""
    group_sizes = np.bincount(codes)
    if len(group_sizes) < 3:
        raise ValueError(f"groups has {len(group_sizes)} distinct value(s), and each of the three sets needs its own.")
    least_error, assigned = np.inf, np.empty(len(group_sizes), np.int8)
    for _ in range(_GROUP_SHUFFLES):
        order = rng.permutation(len(group_sizes))
        ends = np.cumsum(group_sizes[order])
        first = int(np.argmin(np.abs(ends[:-2] - sizes[0])))
        middle = ends[first] + (ends[-1] - ends[first]) * (sizes[1] / sizes[1:].sum())
        second = first + 1 + int(np.argmin(np.abs(ends[first + 1 : -1] - middle)))
        error = np.abs(np.diff(ends[[first, second, -1]], prepend=0) / sizes - 1).max()
        if error < least_error:
            least_error, assigned[order] = error, np.searchsorted([first, second], np.arange(len(group_sizes)))
        if error < 0.05:
            break
    return np.asarray(assigned[codes])
