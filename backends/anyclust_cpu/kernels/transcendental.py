"""exp and log on vectors of float64, to a few units in the last place. The C library's take one lane at a time."""

import math

import numpy as np

from anyclust_cpu.kernels.language import compiled
from anyclust_cpu.kernels.vectors import Vector, convert, reinterpret, where

_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest integer in the low bits
_LOG_2 = math.log(2)
_LOG_2_HEAD = float(np.float32(_LOG_2))  # short enough that a whole multiple of it is exact
_LOG_2_TAIL = -1.904654299957768e-09  # log(2) less its head, beyond what a float64 difference holds
_EXP_TERMS = tuple(1 / math.factorial(power) for power in range(12, 0, -1))
_LOG_TERMS = tuple(2 / power for power in range(19, 0, -2))


@compiled
def exp(x: Vector) -> Vector:
    """For x from -700 to 0."""
    shifted = x * (1 / _LOG_2) + _ROUNDER
    doublings = shifted - _ROUNDER
    rest = x - doublings * _LOG_2_HEAD - doublings * _LOG_2_TAIL
    series = rest * 0
    for term in _EXP_TERMS:
        series = (series + term) * rest
    return (series + 1) * reinterpret((reinterpret(shifted, np.int64) + 1023) << 52, np.float64)


@compiled
def log(x: Vector) -> Vector:
    """For finite x of 1 or more."""
    mantissa = reinterpret(reinterpret(x, np.int64) & (2**52 - 1) | 1023 << 52, np.float64)
    doublings = convert(convert(reinterpret(x, np.int64) >> 52, np.int32) - 1023, np.float64)
    is_large = mantissa > math.sqrt(2.0)
    mantissa, doublings = where(is_large, mantissa * 0.5, mantissa), where(is_large, doublings + 1, doublings)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = ratio * 0
    for term in _LOG_TERMS:
        series = series * (ratio * ratio) + term
    return series * ratio + doublings * _LOG_2
