"""What only hardware can show. The contract and the algorithms run there through the `place` fixture."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from oracle import blobs

from anyclust import KMeans
from anyclust.functional import kmeans

pytestmark = pytest.mark.gpu


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.mark.parametrize(("d", "k", "dtype"), [(3, 200, "f4"), (64, 64, "f2"), (128, 300, "f4"), (300, 20, "f8")])
def test_large_fits_repeat_bit_for_bit_and_label_as_the_cpu_does(cupy, d, k, dtype):
    X = blobs(200_000, d, k, spread=0.4)[0].astype(dtype)
    first, second = (kmeans(cupy.asarray(X), k, init=X[:k], max_iter=10) for _ in range(2))
    assert_array_equal(first.inertia_history, second.inertia_history)
    assert_array_equal(first.centres.get(), second.centres.get())
    assert_array_equal(first.labels.get(), kmeans(X, k, init=X[:k], max_iter=10).labels)


def test_work_is_queued_on_the_current_stream(cupy):
    X, _ = blobs(50_000, 32, 8)
    expected = kmeans(X, 8, init=X[:8]).labels
    kmeans(cupy.asarray(X), 8, init=X[:8])
    with cupy.cuda.Stream(non_blocking=True) as stream:
        source, late, busy = cupy.asarray(X), cupy.zeros(X.shape, X.dtype), cupy.ones((4096, 4096), "f4")
        for _ in range(20):
            busy @ busy
        late += source
        assert_array_equal(kmeans(late, 8, init=X[:8]).labels.get(), expected)
        assert cupy.cuda.get_current_stream() == stream


@pytest.mark.parametrize("library", ["torch", "jax"])
def test_other_libraries_get_their_own_arrays_back(monkeypatch, library):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    module, X = pytest.importorskip(library), blobs(5000, 32, 8)[0]
    if not (module.cuda.is_available() if library == "torch" else module.default_backend() == "gpu"):
        pytest.skip(f"this {library} has no CUDA")
    data = module.from_numpy(X).cuda() if library == "torch" else module.device_put(X)
    model = KMeans(8, random_state=0).fit(data)
    assert (type(model.labels_), model.labels_.device) == (type(data), data.device)
    assert model.labels_.tolist() == model.predict(X).tolist()


def test_too_little_memory_names_the_mend(cupy):
    pool = cupy.cuda.MemoryPool()
    pool.set_limit(size=1 << 20)
    with cupy.cuda.using_allocator(pool.malloc), pytest.raises(MemoryError, match="device='cpu'"):
        kmeans(np.zeros((100_000, 32), np.float32), 2, device="cuda")
