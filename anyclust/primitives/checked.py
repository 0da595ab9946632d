"""Trying GPU kernels before trusting them, since they are compiled for devices that we have never seen."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from anyclust.core.arrays import Array, HostArray, to_host
from anyclust.core.block import Block
from anyclust.core.checks import warn
from anyclust.primitives import portable

_ROWS = 200


class Checked:
    """A backend whose kernels each first run a tiny case beside the portable primitive.

    One that fails to compile, load or agree is left to the portable form, with one warning.
    """

    def __init__(self, backend: Any) -> None:
        self._backend = backend
        self._verdicts: dict[Hashable, bool] = {}

    def __getattr__(self, primitive: str) -> Callable[..., Any]:
        getattr(self._backend, primitive)
        return partial(self._call, primitive)

    def _call(self, primitive: str, block: Block, points: Array, *rest: Any) -> Any:
        key = primitive, self._backend.variant_of(block, points.shape[0])
        if key not in self._verdicts:
            fault = self._fault(primitive, block, points.shape[0])
            if fault is not None and all(self._verdicts.values()):
                warn(f"The fused CUDA kernel for {primitive!r} {fault}. Slower portable code is used in its place.")
            self._verdicts[key] = fault is None
        return getattr(self._backend if self._verdicts[key] else portable, primitive)(block, points, *rest)

    def _fault(self, primitive: str, block: Block, count: int) -> str | None:
        expected = _try(portable, primitive, block, count)
        try:
            found = _try(self._backend, primitive, block, count)
        except MemoryError:
            raise
        except Exception as error:
            return f"failed ({type(error).__name__}: {str(error).strip()[-300:]})"
        agrees = all(_agree(a, b) for a, b in zip(found, expected, strict=True))
        return None if agrees else "gave a wrong answer"


def _try(backend: Any, primitive: str, block: Block, count: int) -> list[HostArray]:
    """Run on the block's first rows, which need the same kernels as the whole of it.

    The points are drawn among those rows, so that only the tie that is put in on purpose is close.
    """
    sample, space, rng = block.part(slice(0, min(block.n, _ROWS))), block.space.wide, np.random.default_rng(0)
    rows, count = np.nan_to_num(to_host(sample.exact()), posinf=0, neginf=0), min(count, _ROWS)
    a, b = (rows[rng.integers(len(rows), size=count)] for _ in range(2))
    points = a + rng.random(a.shape) * (b - a)
    points[-1] = points[0]
    reach = space.full(sample.n, float(np.median(np.square(rows - rows[-1]).sum(axis=1))))
    rest = (reach,) if primitive in ("shorten", "gains") else ()
    result = getattr(backend, primitive)(sample, space.put(points), *rest)
    parts = (result.weights, result.offsets, result.scatter) if primitive == "lloyd" else result
    return [to_host(part) for part in (parts if isinstance(parts, tuple) else (parts,))]


def _agree(found: HostArray, expected: HostArray) -> bool:
    if not np.isfinite(expected).all():  # The data is at fault, and the caller is about to say so.
        return True
    return bool(np.allclose(found, expected, rtol=1e-7, atol=1e-7 * np.abs(expected).max()))
