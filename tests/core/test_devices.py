import importlib
import pickle
import re
import sys
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from oracle import blobs

from anyclust import KMeans
from anyclust.core.arrays import Space
from anyclust.core.devices import DeviceUnavailableError, activated, native_view

ROOT = Path(__file__).parents[2]
X, _ = blobs(300, 3, 4)


@pytest.fixture
def no_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)


def labels(data, **options):
    return KMeans(4, random_state=0, **options).fit(data).labels_


def test_without_cupy_cuda_is_refused_and_auto_uses_the_cpu(no_cupy):
    with pytest.raises(DeviceUnavailableError, match="cupy-cuda12x"):
        labels(X, device="cuda")
    assert_array_equal(labels(X, device="auto"), labels(X))


def test_a_model_whose_device_is_missing_predicts_with_one_warning(no_cupy):
    model = pickle.loads(pickle.dumps(KMeans(4, random_state=0).fit(X).set_params(device="cuda:1")))
    with pytest.warns(UserWarning, match="CPU is used") as caught:
        results = [model.predict(X), model.predict(X), model.transform(X).argmin(axis=1)]
    assert [warning.filename for warning in caught] == [__file__]
    assert_array_equal(results, [model.labels_] * 3)


def test_results_return_to_the_data_when_the_host_is_forced(place):
    assert_array_equal(place.get(labels(place.put(X), device="cpu")), labels(X))


def test_pytorch_tensors_reach_the_kernels_without_a_copy():
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(X).requires_grad_()
    assert np.shares_memory(native_view(tensor), X)
    model = KMeans(4, random_state=0).fit(tensor, sample_weight=torch.ones(300))
    assert (model.cluster_centers_.dtype, model.transform(tensor).dtype) == (torch.float32, torch.float32)
    assert_array_equal(model.predict(tensor.bfloat16()).numpy(), labels(X))
    assert_array_equal(native_view(torch.complex(tensor, tensor).conj().imag), -X)
    with pytest.raises(TypeError, match="sparse"):
        labels(tensor.to_sparse())


def test_jax_arrays_come_back_as_jax_arrays(run_python):
    pytest.importorskip("jaxlib")
    script = """
import jax, jax.numpy as jnp
from anyclust import KMeans
X = jnp.array([[0], [1], [10], [11]])
model = KMeans(2, init=X[1:3]).fit(X)
print(isinstance(model.labels_, jax.Array), model.predict(X).tolist(), model.cluster_centers_.tolist())
"""
    assert run_python("-c", script).strip() == "True [0, 0, 1, 1] [[0.5], [10.5]]"


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda", "cuda:0", "auto"])
def test_host_data_sent_to_a_gpu_gives_host_results(device):
    result = labels(X.astype(">f4"), device=device)
    assert isinstance(result, np.ndarray)
    assert_array_equal(result, labels(X))


@pytest.mark.gpu
def test_data_on_a_device_that_is_not_current():
    import cupy

    last = cupy.cuda.runtime.getDeviceCount() - 1
    with cupy.cuda.Device(last):
        data = cupy.asarray(X)
    with cupy.cuda.Device(0):
        assert labels(data).device.id == last
        assert cupy.cuda.Device().id == 0
    with pytest.raises(DeviceUnavailableError, match="no device"):
        labels(X, device=f"cuda:{last + 1}")


def test_a_missing_driver_names_the_mend(monkeypatch):
    runtime = pytest.importorskip("cupy").cuda.runtime
    monkeypatch.setattr(runtime, "getDeviceCount", mock.Mock(side_effect=runtime.CUDARuntimeError(35)))
    with pytest.raises(DeviceUnavailableError, match="Install or update the NVIDIA driver"):
        labels(X, device="cuda")
    assert_array_equal(labels(X, device="auto"), labels(X))


def test_running_out_of_device_memory_names_the_mend(monkeypatch):
    cuda = pytest.importorskip("cupy").cuda
    monkeypatch.setattr(cuda, "Device", nullcontext)
    space = Space(importlib.import_module("array_api_compat.cupy"), mock.Mock(id=1))
    with pytest.raises(MemoryError, match=r"cuda:1 has too little free memory.*device='cpu'"), activated(space):
        raise cuda.memory.OutOfMemoryError(8, 4)


def test_cupy_has_every_array_function_that_the_source_calls():
    pytest.importorskip("cupy")
    source = "".join(
        path.read_text("utf-8") for part in ("anyclust", "backends") for path in (ROOT / part).rglob("*.py")
    )
    names = set(re.findall(r"\bxp\.(\w+)", source))
    assert len(names) > 20
    assert [name for name in names if not hasattr(importlib.import_module("array_api_compat.cupy"), name)] == []
