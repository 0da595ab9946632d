"""Trying GPU kernels before trusting them, since they are compiled for devices that we have never seen."""

import itertools
from collections.abc import Callable, Hashable
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

import numpy as np

from anyclust.core.arrays import HostArray, to_host
from anyclust.core.block import Block
from anyclust.core.checks import warn
from anyclust.core.gaussians import Gaussians

_ROWS = 150


class Checked:
    """A backend whose kernels each first run a tiny case beside the portable primitive.

    One that fails to compile, load or agree is left to the portable form, with one warning.
    """

    def __init__(self, backend: Any, portable: Any) -> None:
        self._backend, self._portable = backend, portable
        self._verdicts: dict[Hashable, bool] = {}

    def __getattr__(self, primitive: str) -> Callable[..., Any]:
        getattr(self._backend, primitive)
        return partial(self._call, primitive)

    def _call(self, primitive: str, block: Block, *arguments: Any) -> Any:
        variant = self._backend.variant_of(block, *arguments)
        if variant is not None and (primitive, variant) not in self._verdicts:
            fault = self._fault(primitive, self._block_like(block, variant, arguments), arguments)
            if fault is not None and all(self._verdicts.values()):
                warn(f"The fused CUDA kernel for {primitive!r} {fault}. Slower portable code is used in its place.")
            self._verdicts[primitive, variant] = fault is None
        is_trusted = variant is not None and self._verdicts[primitive, variant]
        return getattr(self._backend if is_trusted else self._portable, primitive)(block, *arguments)

    def _block_like(self, block: Block, variant: Hashable, arguments: tuple[Any, ...]) -> Block:
        """Make up rows, in the first layout that needs the same kernels as `block`."""
        space, rng = block.space, np.random.default_rng(0)
        weights, scales = (
            None if a is None else space.put(1 + rng.random(_ROWS)) for a in (block.weights, block.scales)
        )
        for start, step, spare in itertools.product((0, 1), (1, 2), (0, 1)):
            cells = space.put(rng.integers(0, 4, (_ROWS, 16 * (block.d * step // 16 + 1) + spare)))
            values = space.xp.astype(cells, block.values.dtype)[:, start : start + block.d * step : step]
            sample = Block(values, weights, scales)
            if self._backend.variant_of(sample, *arguments) == variant:
                break
        return sample

    def _fault(self, primitive: str, block: Block, arguments: tuple[Any, ...]) -> str | None:
        expected = _cells(getattr(self._portable, primitive)(block, *_arguments_like(block, arguments)))
        try:
            found = _cells(
                getattr(self._backend, primitive)(block.part(slice(0, block.n)), *_arguments_like(block, arguments))
            )
        except MemoryError:
            raise
        except Exception as error:
            return f"failed ({type(error).__name__}: {str(error).strip()[-300:]})"
        share = 1e-4 if isinstance(arguments[0], Gaussians) else 1e-8
        agrees = all(
            np.allclose(a, b, rtol=0, atol=share * np.abs(b).max()) for a, b in zip(found, expected, strict=True)
        )
        return None if agrees else "gave a wrong answer"


def _arguments_like(block: Block, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Make up a model among the rows, whose first and last points tie, so that the exact path runs too."""
    (model, *rest), put = arguments, block.space.put
    count = min((model.means if isinstance(model, Gaussians) else model).shape[0], _ROWS)
    points = 3 * np.random.default_rng(1).random((count, block.d))
    if isinstance(model, Gaussians):
        return model._replace(
            means=put(points), factors=put((1 + points) / block.d**0.5), log_offsets=put(points[:, 0].copy())
        ), *rest
    points[-1] = points[0]
    return put(points), *(block.space.full(block.n, 3.0 * block.d) for _ in rest)


def _cells(result: Any) -> list[HostArray]:
    parts = [getattr(result, field.name) for field in fields(result)] if is_dataclass(result) else result
    return [to_host(part) for part in (parts if isinstance(parts, tuple | list) else [parts]) if part is not None]
