"""Being a good guest in other people's processes."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from anyclust.core import memory
from anyclust.core.arrays import HOST

ROOT = Path(__file__).parent.parent
linux_only = pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="needs fork, signals, limits or /proc")
SMALL_FITS = """
import sys
from anyclust import functional
print(functional.kmeans([[0], [1], [10], [11]], 2, init=[[0], [1]]).inertia, "numba" in sys.modules)
"""


@pytest.mark.slow
@linux_only
def test_forked_children_and_joblib_workers_give_the_same_bits(run_python):
    script = """
import multiprocessing, joblib, anyclust
from everything import PARAMETERS, fingerprint, sample
X, y = sample(1800, 5)
with anyclust.config(threads=2):
    expected = [fingerprint(name, X, y) for name in PARAMETERS]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        print(pool.starmap(fingerprint, [(name, X, y) for name in PARAMETERS]) == expected)
# joblib hands its workers a read-only memory map.
from everything import result
found = joblib.Parallel(2, max_nbytes=1000)(joblib.delayed(result)(name, X, y) for name in PARAMETERS)
print(all(abs(labels - result(name, X, y)).max() < 1e-9 for name, labels in zip(PARAMETERS, found)))
"""
    assert run_python("-c", script).split() == ["True", "True"]


@pytest.mark.slow
@linux_only
def test_an_interrupt_ends_calls_that_would_take_hours(run_python):
    script = """
import signal, numpy as np, anyclust
rng = np.random.default_rng(0)
X, y = rng.random((1_500_000, 20), np.float32), rng.integers(2, size=1_500_000)
calls = [
    lambda rows: anyclust.functional.nearest(X[:rows], X[:rows]),
    lambda rows: anyclust.metrics.silhouette_score(X[:rows], y[:rows]),
    lambda rows: anyclust.linkage(X[:rows], "ward"),
    lambda rows: anyclust.HDBSCAN().fit(X[:rows]),
    lambda rows: anyclust.SVC().fit(X[:rows], y[:rows]),
]
signal.signal(signal.SIGALRM, signal.default_int_handler)
for call in calls:
    call(1600)
    signal.setitimer(signal.ITIMER_REAL, 0.6)
    try:
        call(len(X))
    except KeyboardInterrupt:
        print(call(1600) is not None)
"""
    assert run_python("-c", script).split() == ["True"] * 5


@pytest.mark.slow
@linux_only
def test_a_thousand_fits_leave_no_memory_behind(run_python):
    script = """
import gc
from pathlib import Path
from everything import PARAMETERS, result, sample
X, y = sample(200, 5)
def resident_after(rounds):
    for name in list(PARAMETERS) * rounds:
        result(name, X.copy(), y)
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096
before = resident_after(5)
print(resident_after(67) - before)
"""
    assert int(run_python("-c", script)) < 2_000_000  # A quarter of what keeping each input would take.


@linux_only
def test_a_cap_on_memory_is_an_error_and_the_next_fit_works(run_python):
    script = """
import resource, numpy as np, anyclust
from pathlib import Path
X = np.random.default_rng(0).random((20_000, 2))
anyclust.linkage(X[:3000], "average"), anyclust.linkage(X, "ward")
cap = int(Path("/proc/self/statm").read_text().split()[0]) * 4096 + 200_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
try:
    anyclust.linkage(X, "average")
except MemoryError:
    print(len(anyclust.linkage(X, "ward")))
"""
    assert run_python("-c", script).strip() == "19999"


@linux_only
def test_a_containers_limit_counts_as_the_machines_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", (tmp_path / "limit",))
    (tmp_path / "limit").write_text("max\n")
    memory.require_memory(HOST, 10**8, "float64", what="It")
    (tmp_path / "limit").write_text("500000000\n")
    with pytest.raises(MemoryError, match=r"needs 0\.8 GB, and this machine has 0\.5 GB"):
        memory.require_memory(HOST, 10**8, "float64", what="It")


@pytest.mark.slow
def test_two_processes_compile_at_once_and_a_damaged_cache_is_mended(run_python, tmp_path):
    def fit(_=None):
        return run_python("-c", SMALL_FITS, ANYCLUST_CACHE_DIR=str(tmp_path / "cache")).split()

    with ThreadPoolExecutor(2) as pool:
        assert [printed[0] for printed in pool.map(fit, range(2))] == ["1.0", "1.0"]
    assert fit() == ["1.0", "False"]  # Cached kernels load without Numba.
    damaged = min((tmp_path / "cache").iterdir())
    damaged.write_bytes(damaged.read_bytes()[:-99])
    assert (fit(), fit()) == (["1.0", "True"], ["1.0", "False"])


@pytest.mark.slow
@linux_only
def test_an_install_works_where_nothing_can_be_written(run_python, tmp_path):
    """Root ignores permissions, so a file stands wherever a cache folder would be made."""
    for package in ("anyclust", "backends/anyclust_cpu"):
        shutil.copytree(ROOT / package, tmp_path / Path(package).name, ignore=shutil.ignore_patterns("__pycache__"))
    for marker in list(tmp_path.rglob("__init__.py")):
        marker.with_name("__pycache__").touch()
    before, folders = set(tmp_path.rglob("*")), ("HOME", "XDG_CACHE_HOME", "ANYCLUST_CACHE_DIR", "NUMBA_CACHE_DIR")
    script = "import anyclust; print(anyclust.__file__, anyclust.linkage([[0], [1], [3]])[-1, 2])"
    file, height = run_python("-c", script, **dict.fromkeys(folders, os.devnull)).split()
    assert (Path(file).is_relative_to(tmp_path), height, set(tmp_path.rglob("*"))) == (True, "2.0", before)
