import sys
import threading
import tracemalloc
from contextlib import nullcontext
from types import SimpleNamespace
from unittest import mock

import h5py
import numpy as np
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs
from places import make_place

import anyclust
from anyclust import GaussianMixture, KMeans, functional
from anyclust.core import devices
from anyclust.core.statistics import Listing
from anyclust.rows import ResidentRows, open_rows, streamed

X, _ = blobs(20_000, 8, 6, spread=0.3, dtype=np.float64)
WEIGHTS = np.random.default_rng(0).random(len(X))
MEMORY = 1_000_000


@pytest.fixture(params=["mapped", "hdf5", "zarr"])
def store(request, tmp_path):
    def stored(values):
        if request.param == "mapped":
            np.save(tmp_path / "X.npy", values)
            return np.load(tmp_path / "X.npy", mmap_mode="r")
        if request.param == "hdf5":
            return file.create_dataset("X", data=values)
        return zarr.create_array({}, data=values, chunks=(len(values) // 8, values.shape[1]), compressors=None)

    with h5py.File(tmp_path / "X.h5", "w") as file, anyclust.config(memory=MEMORY):
        yield stored


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_k_means_is_that_of_rows_in_memory(store, metric):
    data, options = store(X), {"init": "k-means||", "metric": metric, "random_state": 0, "max_iter": 5}
    expected, model = (KMeans(6, **options).fit(rows, sample_weight=WEIGHTS) for rows in (X, data))
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, atol=1e-12)
    assert_array_equal(model.labels_, expected.labels_)
    assert_allclose(model.transform(data), expected.transform(X), atol=1e-9)
    assert_array_equal(functional.nearest(data, X[:5], 2).indices, functional.nearest(X, X[:5], 2).indices)


def test_a_mixture_is_that_of_rows_in_memory(store):
    data = store(X)
    expected, model = (GaussianMixture(3, means_init=X[:3], tol=0.1).fit(rows) for rows in (X, data))
    assert_allclose(model.covariances_, expected.covariances_, atol=1e-10)
    assert_allclose(model.predict_proba(data), expected.predict_proba(X), atol=1e-9)


def test_a_fit_stays_within_the_memory_setting(store):
    values = np.tile(X, (20, 1))
    data, model = store(values), KMeans(6, init=X[:6], max_iter=2)
    model.fit(X)
    with anyclust.config(memory=8 * MEMORY):
        tracemalloc.start()
        model.fit(data)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 8 * MEMORY + model.labels_.nbytes < values.nbytes / 2


@pytest.mark.parametrize(("value", "metric", "message"), [(np.nan, "euclidean", "NaN"), (0, "cosine", "no length")])
def test_a_bad_row_is_placed_in_the_whole_data(store, value, metric, message):
    spoiled = X.copy()
    spoiled[15_001] = value
    with pytest.raises(ValueError, match=f"{message} at row 15001"):
        KMeans(3, metric=metric).fit(store(spoiled))


def test_rows_are_taken_in_any_order_with_their_columns(store):
    indices = np.array([19_999, 3, 3, 4, 700, 0, *range(9000, 9100)])
    with open_rows(store(X.astype(">f4")), WEIGHTS, targets=np.arange(len(X))) as rows:
        taken = rows.take(indices)
        assert len(rows.reduce(lambda block: Listing([block.first])).items) > 1
    assert_array_equal(taken.exact(), X[indices].astype(np.float32))
    assert_array_equal([taken.weights, taken.targets], [WEIGHTS[indices], indices])


def test_only_a_map_can_be_had_whole(store):
    with open_rows(data := store(X)) as rows:
        if isinstance(data, np.memmap):
            assert np.shares_memory(rows.whole("SVC").values, data)
        else:
            with pytest.raises(TypeError, match=r"SVC needs all rows in memory.*X\[:\]"):
                rows.whole("SVC")


def test_a_small_map_is_treated_as_memory(tmp_path):
    np.save(tmp_path / "X.npy", X)
    with open_rows(np.load(tmp_path / "X.npy", mmap_mode="r")) as rows:
        assert isinstance(rows, ResidentRows)


@pytest.fixture
def stand_in(monkeypatch):
    """Send `device="cuda"` to another library's device."""
    space = make_place("device1").space
    monkeypatch.setattr("anyclust.rows.intake.choose_space", lambda device, data: space if device else data)
    with anyclust.config(memory=MEMORY):
        yield space


def test_host_rows_stream_through_a_device(stand_in):
    expected, result = (functional.kmeans(X, 6, init=X[:6], max_iter=2, device=device) for device in (None, "cuda"))
    assert_allclose(result.centres, expected.centres, atol=1e-12)
    assert_array_equal(result.labels, expected.labels)
    with open_rows(X, device="cuda") as rows, pytest.raises(TypeError, match="device='cpu'"):
        rows.whole("SVC")


def test_the_next_block_is_copied_during_work_on_this_one(stand_in, monkeypatch):
    arrived, moved = threading.Semaphore(0), streamed.moved
    monkeypatch.setattr(streamed, "moved", lambda *arguments: (moved(*arguments), arrived.release())[0])

    def measure(block):
        assert block.space == stand_in
        awaited = (block.first == 0) + (block.first + block.n < len(X))
        return Listing([all(arrived.acquire(timeout=200) for _ in range(awaited))])

    with open_rows(X, device="cuda") as rows:
        overlaps = rows.reduce(measure).items
    assert len(overlaps) > 2
    assert all(overlaps)


def test_copies_have_a_stream_of_their_own(monkeypatch):
    cuda = mock.MagicMock()
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=cuda))
    monkeypatch.setattr(devices, "activated", nullcontext)
    lane = devices.CopyLane(SimpleNamespace(is_cuda=True))
    with lane.copying():
        cuda.send()
    lane.wait_for_work()
    calls = [name for name, *_ in cuda.mock_calls if "bool" not in name]
    copy = ["Stream().__enter__", "send", "Stream().synchronize", "Stream().__exit__"]
    assert calls == ["Stream", *copy, "get_current_stream", "get_current_stream().synchronize"]
    cuda.Stream.assert_called_once_with(non_blocking=True)


@pytest.mark.gpu
def test_host_rows_stream_through_a_gpu():
    with anyclust.config(memory=MEMORY):
        result = functional.kmeans(X, 6, init=X[:6], sample_weight=WEIGHTS, device="cuda")
    assert_array_equal(result.labels, functional.kmeans(X, 6, init=X[:6], sample_weight=WEIGHTS).labels)
