"""What is installed, and which backend would do the work."""

import platform
from contextlib import suppress
from importlib import metadata

import numpy as np

import anyclust
from anyclust.core.arrays import HOST
from anyclust.core.config import thread_count
from anyclust.core.devices import DeviceUnavailableError, cuda_names
from anyclust.core.inputs import as_matrix
from anyclust.core.sparse import is_sparse, with_sparse_as_block
from anyclust.core.stored import is_dask
from anyclust.primitives.dispatch import backend_name
from anyclust.rows import open_rows

_PACKAGES = (
    *("numpy", "array-api-compat", "array-api-extra", "numba", "llvmlite", "scikit-learn"),
    *("cupy", "cupy-cuda12x", "cupy-cuda13x", "triton"),
)


def backend_of(X: object, device: str | None = None) -> str:
    """Name the backend that would run k-means on `X` under the current `config`.

    Examples
    --------
    >>> import anyclust
    >>> anyclust.backend_of([[0.0]])
    'cpu'
    """
    head = with_sparse_as_block(X) if is_dask(X) or is_sparse(X) else as_matrix(X)[:1, :]
    with open_rows(head, device=device) as rows:
        block = rows.take(np.zeros(1, np.int64))
        return backend_name(block, block.family)


def report() -> str:
    lines = [f"anyclust {anyclust.__version__} on Python {platform.python_version()}, {platform.platform()}"]
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            lines.append(f"{package} {metadata.version(package)}")
    sample = HOST.full((1, 1), 0.0, "float32")
    lines.append(f"device cpu: {platform.machine()}, {thread_count()} threads, backend {backend_of(sample)}")
    try:
        for index, name in enumerate(cuda_names()):
            lines.append(f"device cuda:{index}: {name}, backend {backend_of(sample, f'cuda:{index}')}")
    except DeviceUnavailableError as error:
        lines.append(f"device cuda: unavailable. {error}")
    return "\n".join(lines)
