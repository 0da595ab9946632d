import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from anyclust import KMeans
from anyclust.frames.numbers import frame_as_array


def test_a_wide_frame_is_put_in_row_order_and_a_large_array_is_left_alone():
    X, given = np.asfortranarray(np.random.default_rng(0).random((6_000, 100))), []

    def start(data, count, random_state):
        given.append(data)
        return data[:count]

    model = KMeans(2, init=start, n_init=1, max_iter=2)
    expected = model.fit(pd.DataFrame(X, copy=False)).cluster_centers_
    assert_array_equal(model.fit(X).cluster_centers_, expected)
    assert given[0].flags.c_contiguous
    assert given[1] is X


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_of_mixed_types_is_copied_once(library):
    X = np.random.default_rng(0).integers(100, size=(50_000, 60))
    frame = library.DataFrame({f"c{at}": column / 1 if at else column for at, column in enumerate(X.T)})
    tracemalloc.start()
    array = frame_as_array(frame, by_row=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * X.nbytes
    assert array.flags.c_contiguous
    assert_array_equal(array, X)


def test_a_gap_in_a_late_tile_is_named():
    columns = {f"c{at}": pl.Series(np.ones(40_000, int)) for at in range(20)}
    columns["c7"] = pl.Series([1] * 39_999 + [None])
    with pytest.raises(ValueError, match=r"'c7'.*NaN at row 39999"):
        frame_as_array(pl.DataFrame(columns), by_row=True)
