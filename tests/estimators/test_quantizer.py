import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs, squared_distances
from sklearn.utils.estimator_checks import check_estimator

from anyclust import KMeans, VectorQuantizer

X = np.random.default_rng(0).standard_normal((400, 7), np.float32)


def test_conformance():
    shuffled = {"check_sample_weight_equivalence_on_dense_data": "Shuffled rows make a seed draw other centres."}
    check_estimator(VectorQuantizer(4), on_skip=None, expected_failed_checks=shuffled)


@pytest.mark.parametrize(("count", "subspaces"), [(5, 1), (70, 4)])
def test_codes_are_the_nearest_centres_of_each_subspace(place, count, subspaces):
    rows, weights = place.put(X), np.arange(400) % 3
    model = VectorQuantizer(count, n_subspaces=subspaces, random_state=0).fit(rows, sample_weight=weights)
    codes, codebook, edges = model.encode(rows), place.get(model.codebook_), model.subspace_edges_
    assert codes.shape == ((400,) if subspaces == 1 else (400, subspaces))
    table, decoded = place.get(model.transform(rows)), place.get(model.decode(codes))
    assert (table.dtype, decoded.dtype) == (np.uint8, np.float32)
    for position, columns in enumerate(map(slice, edges, edges[1:])):
        assert_array_equal(table[:, position], squared_distances(X[:, columns], codebook[:, columns]).argmin(axis=1))
        assert_array_equal(decoded[:, columns], codebook[table[:, position], columns])
    errors = np.square(X.astype(float) - decoded).sum(axis=1)
    assert_allclose([model.distortion_, model.distortion(rows, weights)], np.average(errors, weights=weights))
    assert_allclose(model.score(rows), -errors.mean())
    assert model.compression_ratio_ == 28 / subspaces
    assert_allclose(model.compression_ratio(400), X.nbytes / (table.nbytes + codebook.nbytes))
    assert_array_equal(pickle.loads(pickle.dumps(model)).transform(X), table)


@pytest.mark.parametrize(("count", "dtype"), [(256, np.uint8), (257, np.uint16)])
def test_codes_take_the_smallest_type(count, dtype):
    codes = VectorQuantizer(count, random_state=0).fit(X).encode(X)
    assert (codes.dtype, len(np.unique(codes))) == (dtype, count)


def test_few_distinct_values_are_kept_exactly():
    pixels = np.random.default_rng(0).integers(0, 9, (2000, 4), np.uint8)
    model = VectorQuantizer(100, n_subspaces=2, random_state=0).fit(pixels)
    assert_array_equal(model.decode(model.encode(pixels)), pixels)
    assert (model.distortion_, model.compression_ratio_) == (0, 2)


def test_the_distortion_is_near_that_of_k_means():
    even = np.random.default_rng(0).random((8000, 4), np.float32)
    converged = KMeans(100, refine=False, random_state=0).fit(even).inertia_ / 8000
    assert VectorQuantizer(100, random_state=0).fit(even).distortion_ < 1.02 * converged
    grouped, _ = blobs(3000, 4, 70, spread=0.01)
    searched = KMeans(70, random_state=0).fit(grouped).inertia_ / 3000
    assert VectorQuantizer(70, refine=True, random_state=0).fit(grouped).distortion_ < 1.001 * searched


def test_frames_round_trip():
    frame = pd.DataFrame(X, columns=list("abcdefg"))
    model = VectorQuantizer(4, n_subspaces=2, random_state=0).set_output(transform="pandas").fit(frame)
    codes = model.transform(frame)
    assert list(codes.columns) == ["vectorquantizer0", "vectorquantizer1"]
    assert_array_equal(model.inverse_transform(codes), model.decode(model.encode(frame).tolist()))


def test_bad_input_is_named():
    model, spoiled = VectorQuantizer(4, n_subspaces=3, random_state=0).fit(X), X.copy()
    spoiled[9, 5] = np.nan
    for call in (model.fit, model.encode, model.distortion):
        with pytest.raises(ValueError, match="NaN at row 9, column 5"):
            call(spoiled)
    for codes, message in [([[0, 0, 0], [0, 4, 0]], "row 1"), ([[0, -1, 0]], "between 0 and 3"), ([0], "3 subspaces")]:
        with pytest.raises(ValueError, match=message):
            model.decode(codes)
    with pytest.raises(TypeError, match="must be integers"):
        model.decode([[0.5, 0, 0]])
    for options, message in [({"n_subspaces": 8}, "n_features=7"), ({"n_clusters": 401}, "n_samples=400")]:
        with pytest.raises(ValueError, match=message):
            VectorQuantizer(**options).fit(X)
    with pytest.raises(ValueError, match="overflow"):
        VectorQuantizer(100).fit(X.astype(float) * 1e200)
