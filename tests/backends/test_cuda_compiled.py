"""The CUDA backend through Triton's compiler, and its use of CuPy, with no GPU."""

import json
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

pytest.importorskip("triton")

SHARED_KILOBYTES = {75: 64, 80: 163, 86: 99, 89: 99, 90: 227}
ENGINE = {"screen_rows", "settle_rows", "shorten_rows", "sum_gains", "label_and_sum"}


@pytest.mark.slow
@pytest.mark.parametrize(("turn", "architecture"), list(enumerate(SHARED_KILOBYTES)))
def test_every_tile_shape_compiles(run_python, turn, architecture):
    script = Path(__file__).parents[1] / "compile_kernels.py"
    kernels = [json.loads(line) for line in run_python(script, architecture, turn, TRITON_INTERPRET="0").splitlines()]
    assert ENGINE - {"label_and_sum"} | {"sum_components", "score_rows"} < {kernel["kernel"] for kernel in kernels}
    for kernel in kernels:
        assert kernel["shared"] <= SHARED_KILOBYTES[architecture] * 1024, kernel
        assert kernel["stack"] <= 128, kernel
        assert kernel["declared"] == kernel["passed"], kernel
        assert (kernel["appended"], kernel["scratch"], kernel["float atomics"]) == (2, 0, False), kernel
        is_wide = kernel["kernel"] in ENGINE and int(kernel["constants"]["COLUMNS"]) > 16
        assert kernel["tensor cores"] == (is_wide and architecture >= 80), kernel


def test_a_launch_uses_only_what_cupy_has(monkeypatch):
    cupy = pytest.importorskip("cupy")
    from anyclust_cuda import device
    from anyclust_cuda.compiler import Aligned, Fixed, Pointer, Variant

    module = mock.create_autospec(cupy.cuda.Module, instance=True)
    function = module.get_function.return_value = mock.create_autospec(cupy.cuda.Function, instance=True)
    compiled = mock.Mock(asm={"cubin": b"code", "ptx": ".entry k(" + ".param .u64 p," * 5 + ")"})
    compiled.metadata.shared = 90_000
    monkeypatch.setattr(device, "build", lambda *_: compiled)
    monkeypatch.setattr(cupy.cuda, "Module", lambda: module)
    monkeypatch.setattr(cupy.cuda.driver, "funcSetAttribute", allow := mock.Mock())
    card = mock.create_autospec(cupy.cuda.Device, instance=True, compute_capability="86")
    arguments = (Aligned(Pointer(4096, np.dtype("f4"))), Fixed(1), np.int64(7)), 0.5, Fixed(None)
    device.Device(mock.Mock(device=card)).launch(Variant(None, (), 4), (3, 2), arguments)
    allow.assert_called_once_with(
        function.ptr, cupy.cuda.driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 90_000
    )
    function.assert_called_once_with((3, 2), (128,), (4096, 7, 0.5, 0, 0), shared_mem=90_000)
    assert [value.dtype.name for value in function.call_args.args[2]] == [
        "uint64",
        "int64",
        "float32",
        "uint64",
        "uint64",
    ]
