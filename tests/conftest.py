import os
import subprocess
import sys
from pathlib import Path

import pytest
from places import PLACES, make_place

import anyclust
from anyclust.core.devices import DeviceUnavailableError, cuda_space

ROOT = Path(__file__).parent.parent


def has_gpu():
    try:
        cuda_space()
    except DeviceUnavailableError:
        return False
    return True


if not has_gpu():
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it when it is first imported.


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("needs CuPy and a CUDA device")


@pytest.fixture(params=PLACES)
def place(request):
    place = make_place(request.param)
    with anyclust.config(backend=place.backend):
        yield place


@pytest.fixture
def run_python(tmp_path):
    """Run Python in a new process that finds this checkout, and return what it prints."""

    def run(*arguments, **environment):
        path = [ROOT, ROOT / "backends", ROOT / "tests", *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, path))} | environment
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout

    return run
