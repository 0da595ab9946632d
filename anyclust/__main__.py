"""`python -m anyclust`: versions, devices, and the backend that each device would use."""

import platform
from importlib import metadata

import anyclust
from anyclust.core.arrays import HOST, Space
from anyclust.core.block import Block
from anyclust.core.config import thread_count
from anyclust.core.devices import DeviceUnavailableError, activated, cuda_devices
from anyclust.primitives.dispatch import backend_name

_PACKAGES = (
    *("numpy", "array-api-compat", "array-api-extra", "numba", "llvmlite", "scikit-learn"),
    *("cupy", "cupy-cuda12x", "cupy-cuda13x", "triton"),
)


def _backend_on(space: Space) -> str:
    with activated(space):
        return backend_name(Block(space.full((1, 1), 0.0, "float32")))


def report() -> list[str]:
    lines = [f"anyclust {anyclust.__version__} on Python {platform.python_version()}, {platform.platform()}"]
    lines += [f"{name} {found.version}" for name in _PACKAGES for found in [*metadata.distributions(name=name)][:1]]
    lines.append(f"device cpu: {platform.machine()}, {thread_count()} threads, backend {_backend_on(HOST)}")
    try:
        lines += [f"device cuda:{space.device.id}: {name}, backend {_backend_on(space)}" for space, name in cuda_devices()]
    except DeviceUnavailableError as error:
        lines.append(f"device cuda: unavailable. {error}")
    return lines


if __name__ == "__main__":
    print("\n".join(report()))
