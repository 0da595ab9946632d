import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

from anyclust import KMeans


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
