"""What the processor can do, and the tile shape that follows from it."""

import os
from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm

PANEL = 16  # points that are scored side by side, one in each vector lane


class Processor(NamedTuple):
    name: str
    features: str
    register_lanes: int  # 32-bit lanes in one register
    tile_rows: int  # rows scored against a panel at once, so that the sums fill the registers
    pair_lanes: int  # int32 lanes of the instruction that multiplies int16 pairs; 0 if there is none


@cache
def processor() -> Processor:
    """Describe this processor, or the one that Numba has been told to compile for."""
    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    features = os.environ.get("NUMBA_CPU_FEATURES")
    if features is None:
        features = "" if name == "generic" else llvm.get_host_cpu_features().flatten()
    flags = features.split(",")
    if "+avx512bw" in flags:
        return Processor(name, features, 16, 8, 16)
    if "+avx2" in flags:
        return Processor(name, features, 8, 4, 8)
    # NEON multiplies int16 no faster than float32.
    return Processor(name, features, 4, 4, 0)
