import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs

import anyclust
from anyclust import GaussianMixture, KMeans, MiniBatchKMeans, functional

DENSE = blobs(600, 30, 20, spread=0.2, dtype=np.float64)[0]
DENSE[:, 2:] *= np.random.default_rng(0).random((600, 28)) < 0.2
SPARSE = scipy.sparse.csr_array(DENSE)
WEIGHTS = np.random.default_rng(1).random(len(DENSE))


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
@pytest.mark.parametrize(
    "options", [{}, {"metric": "cosine"}, {"init": "k-means||"}, {"init": "farthest"}, {"init": SPARSE[:20]}]
)
def test_the_fit_is_that_of_the_dense_rows(kind, options):
    expected, model = (kind(20, random_state=0, **options).fit(X, sample_weight=WEIGHTS) for X in (DENSE, SPARSE))
    assert_array_equal(model.labels_, expected.labels_)
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, atol=1e-11)
    assert_allclose(model.transform(SPARSE), expected.transform(DENSE), atol=1e-10)
    assert model.score(SPARSE, sample_weight=WEIGHTS) == pytest.approx(-expected.inertia_)


@pytest.mark.parametrize("form", ["csc_matrix", "coo_array", "lil_array", "csr_matrix"])
@pytest.mark.parametrize("dtype", [bool, np.int64, np.float32])
def test_any_format_and_type(form, dtype):
    dense = (3 * DENSE).astype(dtype)
    expected, result = (functional.kmeans(X, 3, init=DENSE[:3]) for X in (dense, getattr(scipy.sparse, form)(dense)))
    assert_array_equal(result.labels, expected.labels)
    assert result.centres.dtype == expected.centres.dtype


def test_rows_are_never_made_dense():
    X = scipy.sparse.random_array((20_000, 20_000), density=2e-4, format="csr", rng=0)
    KMeans(3, max_iter=2).fit(SPARSE)
    tracemalloc.start()
    KMeans(3, max_iter=2, random_state=0).fit(X).transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


def test_groups_far_from_the_origin_are_found_and_the_fit_comes_to_rest():
    dense = np.zeros((200, 40))
    dense[:, :2] = np.random.default_rng(0).normal(1e9, 0.05, (200, 2)) + np.repeat([0, 1], 100)[:, None]
    model = KMeans(2, tol=0, random_state=0).fit(scipy.sparse.csr_array(dense))
    assert_array_equal(model.labels_ == model.labels_[0], np.arange(200) < 100)
    assert model.n_iter_ < 5


def test_too_few_distinct_rows():
    X = scipy.sparse.csr_array(np.repeat([[0, 0], [0.1, 0], [0, 0.7]], 10, axis=0))
    with pytest.warns(UserWarning, match="only 3 distinct rows"):
        assert functional.kmeans(X, 5, random_state=0).inertia == 0


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
@pytest.mark.parametrize(
    ("value", "metric", "message"),
    [
        (np.nan, "euclidean", "NaN at row 7, column 0"),
        (1e200, "euclidean", "overflow"),
        (0, "cosine", "length at row 7"),
    ],
)
def test_bad_rows_are_named(kind, value, metric, message):
    dense = DENSE.copy()
    dense[7] = value
    with pytest.raises(ValueError, match=message):
        kind(3, metric=metric, random_state=0).fit(scipy.sparse.csr_array(dense))


def test_a_column_index_out_of_range_is_refused():
    X = SPARSE.copy()
    X.indices[-1] = 30
    with pytest.raises(ValueError, match="column index"):
        KMeans(3, init=DENSE[:3]).fit(X)


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_centres_too_wide_for_the_machine_are_refused_at_once(kind):
    with pytest.raises(MemoryError, match="5,000 dense centres of 1,073,741,824 columns"):
        kind(5000).fit(scipy.sparse.eye_array(5000, 2**30, format="csr"))


def test_other_estimators_refuse_sparse_rows():
    assert anyclust.backend_of(SPARSE) == "cpu"
    with pytest.raises(TypeError, match="X is sparse"):
        GaussianMixture().fit(SPARSE)
