"""Laying points out for the tile engine."""

import math
from functools import cache
from typing import Any

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.rounding import screen_error
from anyclust_cpu import threads
from anyclust_cpu.buffers import aligned_empty, round_up
from anyclust_cpu.jobs.screen import MOST_CHUNK_ROWS, MOST_SPAN, QUANTISED_LENGTH, Preparation, Screen
from anyclust_cpu.jobs.source import Source
from anyclust_cpu.loader import Kernel, load_kernel
from anyclust_cpu.processor import PANEL, processor

# Below this range, quantising a row costs more than it saves; above it, an int32 sum could overflow.
_QUANTISED_WIDTHS = range(24, 65_537)
_SPAN_BYTES = 128 << 10
_CHUNK_BYTES = 256 << 10
_LEAST_SHARED_CELLS = 100_000
_COMFORTABLE_LENGTHS = (1e-5, 1e12)


def screen_constants(source: Source, is_narrow: bool = False) -> dict[str, Any]:
    """Return what the kernels that use the tile engine are compiled for."""
    return {
        "real": source.real,
        "lanes": 16 if source.width >= _QUANTISED_WIDTHS.start else 8,
        "quantised": source.width in _QUANTISED_WIDTHS and processor().pair_lanes > 0 and not is_narrow,
    }


@cache
def narrow_kernel(name: str, width: int) -> Kernel:
    """Return a kernel of `kernels.narrow`, compiled for this width if that is tiny."""
    return load_kernel(f"narrow.{name}", fixed_width=width if width <= 4 else 0)


class ScreenBuilder:
    """Owns a screen's arrays, and refills them as the points move."""

    def __init__(self, source: Source, count: int, order: HostArray | None = None, is_narrow: bool = False) -> None:
        width, slots = source.width, round_up(count, PANEL)
        self.constants = screen_constants(source, is_narrow)
        quantised, lanes = self.constants["quantised"], self.constants["lanes"]
        stride, words = round_up(width, lanes), -(-width // 2) if quantised else width
        operand = (0.501 + 2.0**-8) * math.sqrt(width) / QUANTISED_LENGTH if quantised else 0.0
        norm_terms = width if is_narrow else stride // lanes + 4
        # Float products are summed on top of the squared lengths, whose roundings then count as well.
        error = screen_error(
            product_terms=4 if quantised else width,
            norm_terms=norm_terms if quantised else norm_terms + width,
            operand=operand * (1 + norm_terms * 2.0**-24),
        )
        per_slot = aligned_empty(slots * (4 + stride + words), np.float32)
        self.screen = Screen(
            count=count,
            width=width,
            slots=slots,
            span=min(max(_SPAN_BYTES // (4 * words * PANEL), 1) * PANEL, MOST_SPAN),
            stride=stride,
            words=words,
            tile_stride=stride // 2 if quantised else stride,
            scale=1.0,
            own_error=error.own if quantised else error.merged,
            cross_error=error.cross if quantised else 0.0,
            margin=math.ceil(error.cross / 2 * QUANTISED_LENGTH**2) if quantised else 0,
            order=np.arange(slots, dtype=np.int32) if order is None else order,
            origin=np.empty(stride, source.real),
            exact_origin=np.empty(stride),
            floors=per_slot[:slots],
            units=per_slot[slots : 2 * slots],
            lengths=per_slot[2 * slots : 3 * slots],
            centred=per_slot[4 * slots : (4 + stride) * slots],
            panels=per_slot[(4 + stride) * slots :],
        )
        self._lengths = self.screen.lengths[:count]
        self.drifts = per_slot[3 * slots : 4 * slots]
        self._job = Preparation(
            screen=self.screen,
            drifts=self.drifts,
            slots_per_task=slots if slots * width < _LEAST_SHARED_CELLS else 0,
        )
        self._prepare = self.kernel("prepare.prepare")

    def kernel(self, name: str) -> Kernel:
        return load_kernel(name, **self.constants)

    def fill(self, points: HostArray, previous: HostArray | None = None) -> bool:
        """Take new points. Return whether the scale has changed, which voids all bounds."""
        screen = self.screen
        screen.points, self._job.previous = points, previous
        self._run()
        low, high = _COMFORTABLE_LENGTHS
        if screen.count == 1 or low < np.maximum.reduce(self._lengths) < high:
            return False
        # Labels are right at any scale; this one keeps squares inside float32, where screening works.
        spread = float(np.ptp(points, axis=0).max())
        exponent = math.frexp(spread)[1]
        limit = 120 if self.constants["real"] == "float32" else 1000
        scale = 2.0 ** -min(max(exponent - 20, -limit), limit)
        if spread == 0 or scale == screen.scale:
            return False
        screen.scale = scale
        self._run()
        return True

    def _run(self) -> None:
        screen, job = self.screen, self._job
        threads.run(self._prepare, job, scratch_bytes=4 * screen.stride)
        if not job.slots_per_task:
            job.slots_per_task = PANEL
            threads.run(self._prepare, job, screen.slots // PANEL, 6 * screen.slots * screen.width, 4 * screen.stride)
            job.slots_per_task = 0

    def chunk_rows(self, rows: int) -> int:
        """Return how many rows to pack at once: what the cache holds, or less to share out small data."""
        cached = _CHUNK_BYTES // (4 * self.screen.tile_stride)
        return round_up(min(max(cached, 192), MOST_CHUNK_ROWS, max(rows // 16, 1)), 64)

    def scratch_bytes(self, chunk_rows: int) -> int:
        return 4 * (3 * self.screen.stride + chunk_rows * self.screen.tile_stride)

    def work_per_row(self) -> float:
        return 30 + self.screen.width + self.screen.slots * (self.screen.words + 4) / PANEL
