import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import coo_array

from anyclust.evaluation import train_val_test_split

ROWS = np.arange(100)


def test_each_kind_of_input_is_split_alike_and_keeps_its_type():
    column = ROWS[:, None]
    inputs = [ROWS, list(ROWS), pd.DataFrame(column, index=ROWS[::-1]), pl.Series(ROWS), pl.DataFrame(column)]
    parts = train_val_test_split(*inputs, coo_array(column), random_state=0)
    assert [len(part) for part in parts[:3]] == [60, 20, 20]
    assert sorted(np.concatenate(parts[:3])) == list(ROWS) != list(np.concatenate(parts[:3]))
    for at, part in enumerate(parts[:-3]):
        assert type(part) is type(inputs[at // 3])
        np.testing.assert_array_equal(np.asarray(part).ravel(), parts[at % 3])
    np.testing.assert_array_equal(parts[-1].toarray().ravel(), parts[2])


def test_parts_stay_on_the_device_and_follow_the_seed(place):
    parts = train_val_test_split(place.put(ROWS[:, None]), stratify=place.put(ROWS % 2), random_state=3)
    for part, expected in zip(parts, train_val_test_split(ROWS, stratify=ROWS % 2, random_state=3), strict=True):
        np.testing.assert_array_equal(place.get(part)[:, 0], expected)
    assert set(expected) != set(train_val_test_split(ROWS, stratify=ROWS % 2, random_state=4)[2])


def test_dask_parts_stay_lazy():
    chunked = da.from_array(ROWS, chunks=30)
    parts = train_val_test_split(chunked, ROWS, stratify=chunked % 2, random_state=0)
    np.testing.assert_array_equal(parts[1].compute(), parts[4])


def test_skewed_classes_are_split_in_proportion():
    y = np.repeat(["common", "rare"], [90, 10])
    parts = train_val_test_split(ROWS, y, stratify=y, random_state=0)
    assert [np.unique(part, return_counts=True)[1].tolist() for part in parts[3:]] == [[54, 6], [18, 2], [18, 2]]
    assert sorted(np.concatenate(parts[:3])) == list(ROWS)


@pytest.mark.parametrize("seed", range(5))
def test_rare_classes_reach_every_part_that_they_can(seed):
    y = np.repeat(np.arange(6), [1, 2, 3, 4, 37, 53])
    counts = np.array(
        [np.bincount(part, minlength=6) for part in train_val_test_split(y, stratify=y, random_state=seed)]
    )
    assert counts.sum(axis=1).tolist() == [60, 20, 20]
    assert counts[0].all()
    assert counts[:, 2:].all()
    assert [len(part) for part in train_val_test_split(ROWS, stratify=ROWS, random_state=seed)] == [60, 20, 20]


@pytest.mark.parametrize("sizes", [[5] * 20, [55, 20, 10, 5, 5, 3, 2], [60, 20, 20]])
def test_groups_stay_whole_and_parts_near_their_size(sizes):
    groups = np.repeat([f"patient {at}" for at in range(len(sizes))], sizes)
    parts = train_val_test_split(groups, groups=groups, random_state=0)
    assert sum(len(set(part)) for part in parts) == len(sizes)
    np.testing.assert_allclose([len(part) for part in parts], [60, 20, 20], atol=2)


def test_sizes_may_be_counts_and_order_may_be_kept():
    parts = train_val_test_split(range(10), val_size=3, test_size=0.1, shuffle=False)
    assert parts == [[0, 1, 2, 3, 4, 5], [6, 7, 8], [9]]


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ([], {}, "at least one array"),
        ([ROWS, ROWS[1:]], {}, "array 0 has 100, array 1 has 99"),
        ([ROWS], {"groups": ROWS[1:]}, "groups has 99"),
        ([[1, 2]], {}, "leave none for training"),
        ([ROWS], {"test_size": 1.5}, "test_size must be"),
        ([ROWS], {"groups": ROWS % 2}, "2 distinct"),
        ([ROWS], {"stratify": ROWS / 7}, "continuous"),
        ([ROWS], {"stratify": ROWS, "groups": ROWS}, "Choose one"),
        ([ROWS, 0.2], {}, "array 1 must be an array"),
    ],
)
def test_bad_input_is_named(arrays, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        train_val_test_split(*arrays, **options)


@pytest.mark.parametrize("make", [np.array, pd.DataFrame, pl.DataFrame])
def test_several_columns_stratify_by_their_combinations(make):
    kinds = np.arange(120) % 6
    parts = train_val_test_split(kinds, stratify=make(np.c_[kinds // 3, kinds % 3]), random_state=0)
    assert [np.bincount(part).tolist() for part in parts] == [[12] * 6, [4] * 6, [4] * 6]


def test_what_a_huge_group_leaves_is_shared_in_proportion():
    groups = np.r_[[0] * 150, 1:51]
    assert [len(part) for part in train_val_test_split(groups, groups=groups, random_state=0)] == [150, 25, 25]
