"""What the CPU backend promises beyond the contract: repeatability, and being a good guest."""

import gc
import mmap
import os
import re
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from oracle import blobs

from anyclust import PCA, StandardScaler, config
from anyclust.functional import gaussian_mixture, kmeans
from anyclust_cpu.processor import processor

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals or mprotect")


def fingerprint(result):
    return result.centres.tobytes(), result.labels.tobytes(), result.inertia_history.tobytes()


@pytest.mark.parametrize(("shape", "k"), [((20_000, 4), 200), ((8000, 64), 100)])
def test_any_number_of_threads_gives_the_same_bits(shape, k):
    X, seen = np.random.default_rng(0).random(shape), set()
    for threads in (1, 2, 8, 8, 3):
        with config(threads=threads):
            seen.add(fingerprint(kmeans(X, k, random_state=0, max_iter=30)))
    assert len(seen) == 1


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_any_number_of_threads_gives_the_same_mixture(kind):
    X, seen = blobs(30_000, 9, 12, spread=0.3)[0], set()
    for threads in (1, 2, 8):
        with config(threads=threads):
            result = gaussian_mixture(X, 12, covariance_type=kind, random_state=0)
        seen.add((result.covariances.tobytes(), result.log_likelihood_history.tobytes()))
    assert len(seen) == 1


def test_a_helper_that_never_wakes_keeps_no_job_alive(monkeypatch):
    X, inbox = np.random.default_rng(0).random((20_000, 4)), SimpleQueue()
    monkeypatch.setattr("anyclust_cpu.threads._pool.inboxes", lambda count: [inbox][:count])
    with config(threads=2):
        kmeans(X, 20, max_iter=2)
    held = weakref.ref(X)
    del X
    gc.collect()
    assert (inbox.empty(), held()) == (False, None)


def test_fits_from_several_threads_at_once():
    X, _ = blobs(20_000, 5, 12, spread=0.3)

    def fit(seed):
        return fingerprint(kmeans(X, 12, random_state=seed))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fit, range(12))) == list(map(fit, range(12)))


@pytest.mark.parametrize("shape", [(400_000, 2), (30_000, 400)])
def test_memory_beyond_the_input_follows_the_setting(shape):
    X = np.asfortranarray(np.random.default_rng(0).integers(0, 255, shape, np.uint8))
    kmeans(X[:3000], 64, max_iter=2)
    tracemalloc.start()
    with config(memory=2_000_000):
        kmeans(X, 64, max_iter=2, random_state=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000 + 32 * len(X) + 4_000_000


@posix_only
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8])
@pytest.mark.parametrize("d", [3, 5, 29])
def test_nothing_is_read_beyond_either_end_of_the_input(dtype, d):
    import ctypes

    X, page = (blobs(4096, d, 8)[0] * 20 + 20).astype(dtype), mmap.PAGESIZE
    size = -(-X.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, size + 2 * page), np.uint8)
    for guard in (0, page + size):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + guard), ctypes.c_size_t(page), 0) == 0
    fenced = memory[page + size - X.nbytes : page + size].view(dtype).reshape(X.shape)
    fenced[:] = X
    for rows in (slice(5, None), slice(None, -5)):
        assert_array_equal(kmeans(fenced[rows], 8, random_state=0).labels, kmeans(X[rows], 8, random_state=0).labels)


@posix_only
def test_a_forked_child_has_threads_of_its_own(run_python):
    script = """
import os, threading, warnings, numpy as np, anyclust
X = np.random.default_rng(0).random((50_000, 4))
with anyclust.config(threads=2):
    expected = anyclust.functional.kmeans(X, 20, random_state=0).inertia
    if os.fork() == 0:
        same = anyclust.functional.kmeans(X, 20, random_state=0).inertia == expected
        os._exit(0 if same and threading.active_count() == 2 else 1)
print(os.wait()[1])
"""
    assert run_python("-c", script).strip() == "0"


ASSEMBLY = """
import os, sys, llvmlite.binding as llvm
from unittest import mock
from anyclust_cpu.processor import processor
_, triple, name, features = sys.argv
with mock.patch.dict(os.environ, NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES=features):
    wide = {"lanes": 16, "quantised": processor().pair_lanes > 0, "real": "float32"}
from anyclust_cpu.kernels.compiler import build_module
llvm.initialize_all_targets(), llvm.initialize_all_asmprinters()
machine = llvm.Target.from_triple(triple).create_target_machine(cpu=name, features=features, opt=3)
for kernel, constants in (("assign.assign", wide), ("narrow.assign", {"fixed_width": 0})):
    print(machine.emit_assembly(build_module(kernel, tuple(constants.items()), "entry", machine)))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("triple", "name", "features", "instructions"),
    [
        ("x86_64-unknown-linux-gnu", "znver4", "+avx512bw", [r"vpdpwssd.*zmm", r"vfmadd\w+ps.*zmm"]),
        ("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx512bw", [r"vpmaddwd.*zmm", r"vfmadd\w+ps.*zmm"]),
        ("x86_64-unknown-linux-gnu", "haswell", "+avx2", [r"vpmaddwd.*ymm", r"vfmadd\w+ps.*ymm"]),
        ("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon", [r"fmla.*\.4s"]),
    ],
)
def test_kernels_use_each_processors_vectors(run_python, triple, name, features, instructions):
    assembly = run_python("-c", ASSEMBLY, triple, name, features)
    assert [pattern for pattern in instructions if not re.search(pattern, assembly)] == []


CONTRACTS = """
import sys, pytest, anyclust_cpu.processor as module
if sys.argv[2] == "AVX-512 tiles":
    shaped = module.processor()._replace(register_lanes=16, tile_rows=8)
    module.processor = lambda: shaped
sys.exit(pytest.main([sys.argv[1], "-q", "-k", "kernels", "-p", "no:cacheprovider"]))
"""
# A generic processor has NEON's tile shape.
TARGETS = {
    "AVX-512 tiles": {},
    "AVX2": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"},
    "generic": {"NUMBA_CPU_NAME": "generic"},
}


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_the_contracts_hold_in_kernels_for_other_processors(run_python, target):
    lanes = processor().register_lanes
    if (target, lanes) in [("AVX-512 tiles", 16), ("AVX2", 8), ("AVX2", 4)]:
        pytest.skip("the other tests run these, or this processor cannot")
    contracts = Path(__file__).parents[1] / "primitives"
    assert " passed" in run_python("-c", CONTRACTS, contracts, target, **TARGETS[target])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(7, 2), (40_003, 3), (9_001, 32), (2_001, 33)])
def test_rows_stored_by_column_change_no_bit(shape, dtype):
    X = np.random.default_rng(0).random(shape, dtype)
    for model in (StandardScaler(), PCA()):
        assert_array_equal(model.fit_transform(np.asfortranarray(X)), model.fit_transform(X))
