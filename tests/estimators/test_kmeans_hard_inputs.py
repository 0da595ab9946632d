"""Small inputs of kinds that have broken other libraries."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import assert_consistent, blobs, same_partition
from sklearn.exceptions import ConvergenceWarning

from anyclust import KMeans, config, functional


def column(*values, dtype=np.float32):
    return np.array(values, dtype)[:, None]


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    shifted = np.empty(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    shifted[:] = X
    return shifted


LAYOUTS = {
    "fortran": np.asfortranarray,
    "every second row": lambda X: X.repeat(2, axis=0)[::2],
    "every second column": lambda X: X.repeat(2, axis=1)[:, ::2],
    "negative strides": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "big-endian": lambda X: X.astype(X.dtype.newbyteorder(">")),
}


@pytest.fixture(params=["auto", "portable"])
def backend(request):
    with config(backend=request.param):
        yield


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(60, 3), (3000, 7), (3000, 35)])
def test_layout_changes_nothing(backend, layout, shape):
    X, _ = blobs(*shape, 6, spread=0.3)
    arranged = LAYOUTS[layout](X)
    expected, model = (KMeans(6, random_state=0).fit(data) for data in (X, arranged))
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
    assert_array_equal(model.predict(arranged), expected.labels_)
    assert_allclose(model.transform(arranged), expected.transform(X), rtol=1e-6)
    assert_array_equal(arranged, X)


@pytest.mark.parametrize("d", [5, 29])
@pytest.mark.parametrize(
    ("dtype", "result"),
    [("?", "f4"), ("i1", "f4"), ("u1", "f4"), ("f2", "f4"), (">f2", "f4"), (">i2", "f8"), ("u4", "f8"), ("i8", "f8"),
     ("g", "f8"), ("O", "f8")],
)  # fmt: skip
def test_any_type_gives_the_result_of_floats(backend, dtype, result, d):
    X = np.random.default_rng(0).integers(-100, 100, (1500, d))
    X = X > 0 if dtype == "?" else X.astype(dtype)
    expected, model = (KMeans(5, init=np.eye(5, d), max_iter=5).fit(data) for data in (X.astype(result), X))
    assert model.cluster_centers_.dtype == result
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, rtol=1e-12)
    assert_array_equal(model.predict(X), expected.labels_)


@pytest.mark.parametrize("d", [1, 32])
def test_every_float16_is_read_exactly(d):
    X = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    X = X[np.isfinite(X), None] * np.eye(1, d, dtype=np.float16)
    assert_array_equal(functional.nearest(X, np.full((1, d), 0.0)).distances, abs(X[:, :1]))
    assert_array_equal(functional.nearest(X, np.eye(2, d) * -1e-9).indices[X[:, 0] < 0], 0)


def test_fit_and_predict_in_different_precisions_with_read_only_attributes(backend):
    X, _ = blobs(500, 3, 5, spread=0.4)
    for fitted, asked in ((X, X.astype(float)), (X.astype(float), X)):
        model = KMeans(5, random_state=0).fit(fitted)
        model.cluster_centers_.flags.writeable = model.labels_.flags.writeable = False
        assert_array_equal(model.predict(asked), model.labels_)


@pytest.mark.parametrize("init", ["auto", "random", "farthest", "k-means||", np.eye(5, 3)])
def test_bad_data_is_named_and_leaves_the_model_as_it_was(place, init):
    X, _ = blobs(40, 3, 5)
    model = KMeans(5, init=init, random_state=0).fit(place.put(X))
    labels = place.get(model.labels_)
    for bad, message in (
        (X[:3], "n_samples=3 should be >= n_clusters=5"),
        (X[:0], r"0 sample\(s\) \(shape=\(0, 3\)\)"),
        (X[:, :0], r"0 feature\(s\)"),
        (X[:, 0], "2D array"),
        (np.where(np.arange(120).reshape(40, 3) == 22, np.float32("nan"), X), "NaN at row 7, column 1"),
        (
            np.where(np.arange(120).reshape(40, 3) == 117, -np.float32("inf"), X),
            "infinity at row 39, column 0",
        ),
    ):
        with pytest.raises(ValueError, match=message):
            model.fit(place.put(bad))
        for method in (model.predict, model.transform, model.score) if len(bad) != 3 else ():
            with pytest.raises(ValueError, match=message):
                method(place.put(bad))
    assert_array_equal(place.get(model.predict(place.put(X))), labels)
    assert_array_equal(place.get(model.fit(place.put(X)).labels_), labels)


@pytest.mark.parametrize(("dtype", "scale"), [("f4", 1e20), ("f4", 3e37), ("f4", 1e-30), ("f8", 1e150), ("f8", 1e-140)])
def test_extreme_magnitudes(place, dtype, scale):
    X = place.put((column(0, 1, 10, 11, dtype=float) * scale).astype(dtype))
    model = KMeans(2, random_state=0).fit(X)
    assert same_partition(place.get(model.predict(X)), np.array([0, 0, 1, 1]))
    assert model.inertia_ == pytest.approx(scale**2, rel=1e-5)


@pytest.mark.parametrize(("scale", "message"), [(1e200, "overflow"), (1e-200, "underflow")])
def test_squares_beyond_float64_are_refused(place, scale, message):
    with pytest.raises(ValueError, match=message):
        KMeans(2, random_state=0).fit(place.put(column(0, 1, 10, 11, dtype=float) * scale))


@pytest.mark.parametrize("middles", [(20000, 20001), (20000, 20001, -20000, -20001)])
@pytest.mark.parametrize("d", [2, 40])
def test_tight_groups_far_from_the_origin(place, middles, d):
    groups = np.arange(100 * len(middles)) % len(middles)
    X = (np.array(middles)[groups, None] + np.random.default_rng(0).normal(0, 0.05, (len(groups), d))).astype(
        np.float32
    )
    model = KMeans(len(middles), random_state=0).fit(place.put(X))
    assert same_partition(place.get(model.labels_), groups)
    assert same_partition(place.get(model.predict(place.put(X))), groups)
    assert_allclose(place.get(model.transform(place.put(X))).min(axis=1).mean(), 0.05 * d**0.5, rtol=0.2)


@pytest.mark.parametrize("dtype", [np.float16, np.uint8])
def test_small_types_do_not_overflow_in_sums(place, dtype):
    model = KMeans(2, random_state=0).fit(place.put(column(100, 200, dtype=dtype).repeat(2000, axis=0)))
    assert sorted(place.get(model.cluster_centers_)[:, 0]) == [100, 200]


@pytest.mark.parametrize(("empty", "inertia", "count"), [("relocate", 0.5, 3), ("drop", 1.0, 2)])
def test_an_empty_cluster(place, empty, inertia, count):
    X = place.put(column(0, 1, 10, 11))
    model = KMeans(3, init=column(0, 10, 500), empty=empty).fit(X)
    assert (model.inertia_, model.n_clusters_, model.transform(X).shape) == (inertia, count, (4, count))


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("empty", ["relocate", "drop"])
@pytest.mark.parametrize("max_iter", [1, 2, 300])
def test_labels_belong_to_the_centres_after_relocation(place, max_iter, empty):
    X = column(3, 1, 4, 4, 0, 0, 0, 0)
    model = KMeans(4, init=column(4, -2, 2, -5), max_iter=max_iter, empty=empty).fit(place.put(X))
    assert_consistent(X, place.get(model.cluster_centers_), place.get(model.labels_), model.inertia_)
    assert max_iter < 300 or len(set(place.get(model.labels_))) == model.n_clusters_


@pytest.mark.parametrize("init", ["auto", "random", "farthest", "k-means||", column(5, 6, 7, 8, 9)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fewer_distinct_rows_than_clusters(place, init, dtype):
    X = place.put(column(0, 0.1, 0.7, dtype=dtype).repeat(10, axis=0))
    with pytest.warns(ConvergenceWarning, match="only 3 distinct rows"):
        model = KMeans(5, init=init, random_state=0).fit(X)
    assert model.inertia_ == 0
    assert model.n_iter_ < 8


def test_inertia_counts_every_row(place):
    X = np.random.default_rng(0).standard_normal((5120, 2), np.float32)
    model = KMeans(2, random_state=0).fit(place.put(X))
    assert_consistent(X, place.get(model.cluster_centers_), place.get(model.labels_), model.inertia_)
    assert model.score(place.put(X)) == pytest.approx(-model.inertia_, rel=1e-12)


def test_more_pairs_than_int32_can_count():
    X = (np.arange(70_000, dtype=np.float32) % 32768)[:, None]
    functional.nearest(X[:9], X[:5000])
    tracemalloc.start()
    indices = functional.nearest(X, X[:32768]).indices
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(indices, X)
    assert peak < 100e6
