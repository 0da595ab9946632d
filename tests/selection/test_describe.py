import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from anyclust import config, describe

LABELS = np.arange(300) % 3


def shifted():
    """Cluster j is high in column j. Column 3 is large but says nothing, and column 4 is constant."""
    X = np.random.default_rng(0).standard_normal((300, 5)) + 6 * np.eye(5)[LABELS]
    return X * [1, 0.1, 10, 1000, 0] + 20_000.1


def test_numbers_with_gaps_equal_brute_force(place):
    X = shifted().astype(np.float32)
    X[::7, 1] = np.nan
    with config(memory=50_000):
        found = describe(place.put(X), place.put(LABELS), n_traits=5)
    exact = X.astype(float)[:, :4]
    for label, cluster in enumerate(found):
        own, rest = exact[label == LABELS], exact[label != LABELS]
        assert (cluster.label, cluster.size, cluster.share) == (label, 100, 1 / 3)
        assert cluster.traits[0].column == label
        assert 4 not in [trait.column for trait in cluster.traits]
        means, variances = ([f(side[:, label]) for side in (own, rest)] for f in (np.nanmean, np.nanvar))
        gap = means[0] - means[1]
        assert cluster.traits[0][3:] == pytest.approx([*means, gap / (2 * sum(variances) + gap**2) ** 0.5], rel=1e-9)
        gaps = np.nan_to_num((own - np.nanmean(own, axis=0)) / np.nanstd(exact, axis=0), nan=1)
        assert cluster.central_rows.tolist() == (3 * np.argsort((gaps**2).sum(axis=1))[:3] + label).tolist()


@pytest.mark.parametrize("library", [pd, pl])
def test_a_mixed_frame(library):
    days = [datetime.datetime(2020, 1, day) for day in (1, 3, 2, 20, 21, 22)]
    table = library.DataFrame(
        {
            "id": list("abcdef"),
            "colour": ["red", "red", "red", None, None, "blue"],
            "price": [None, None, None, 1.0, 2.0, 3.0],
            "day": days,
        }
    )
    found = describe(table, ["old"] * 3 + ["new"] * 3)
    assert [cluster.label for cluster in found.clusters] == ["new", "old"]
    assert [trait[:5] for trait in found["old"].traits] == [
        ("colour", "share", "red", 1, 0),
        ("price", "share", None, 1, 0),
        ("day", "mean", None, np.datetime64("2020-01-02"), np.datetime64("2020-01-21")),
    ]
    assert found["new"].central_rows[0] == 4
    assert all(text in repr(found) for text in ("colour = red", "price is missing", "2020-01-21 00:00:00"))


def test_noise_has_a_size_but_no_centre():
    found = describe(shifted(), LABELS - 1)
    assert [(cluster.is_noise, len(cluster.central_rows)) for cluster in found] == [(True, 0), (False, 3), (False, 3)]
    assert repr(found).splitlines()[1].split()[:3] == ["noise", "100", "33%"]


def test_printing_shows_a_small_difference_beside_an_offset():
    assert repr(describe([[1e9], [1e9 + 0.25]], [0, 1])).splitlines()[1].split()[5:7] == ["1000000000", "1000000000.25"]


def test_one_huge_value_spoils_no_other_mean():
    (trait,) = describe(np.array([[1.0], [2.0], [3.0], [1e30]]), [0, 0, 1, 2])[2].traits
    assert (trait.inside, trait.outside) == (1e30, 2)


def test_codes_can_be_named_as_categories(place):
    found = describe(place.put(np.array([[5], [5], [7], [9]], np.int32)), [0, 0, 1, 1], categorical="all")
    assert [cluster.traits[0][2:5] for cluster in found] == [(5, 1, 0), (5, 0, 1)]


def test_one_cluster_one_row_and_many_clusters():
    assert describe(shifted(), np.zeros(300)).clusters[0].traits == []
    assert describe([["a", 1.5]], ["only"])["only"].central_rows.tolist() == [0]
    assert repr(describe(shifted(), np.arange(300))).endswith("and 250 more in .clusters")


def test_bad_input_is_named():
    X = shifted()
    with pytest.raises(ValueError, match="299 labels"):
        describe(X, LABELS[1:])
    with pytest.raises(ValueError, match="2D array"):
        describe(X[:, 0], LABELS)
    X[0, 0], X[4, 2] = np.nan, np.inf
    with pytest.raises(ValueError, match="infinity at row 4, column 2"):
        describe(X, LABELS)


def test_an_id_is_no_trait():
    found = describe(pd.DataFrame({"id": list("abcde"), "x": [0, 1, 8, 9, 20]}), [0, 0, 1, 1, 2])
    assert [[trait.column for trait in cluster.traits] for cluster in found] == [["x"], ["x"], ["id", "x"]]


def test_lazy_frames():
    frame = pd.DataFrame(shifted(), columns=list("abcde"))
    with pytest.raises(TypeError, match="collect"):
        describe(pl.DataFrame(frame.to_numpy()).lazy(), LABELS)
    found = describe(pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=2), LABELS)
    assert [cluster.traits[0].column for cluster in found] == ["a", "b", "c"]
