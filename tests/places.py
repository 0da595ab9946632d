"""The places where every algorithm must give the same answer."""

from dataclasses import dataclass

import array_api_strict
import numpy as np
import pytest

from anyclust.core.arrays import HOST, Space, space_of, to_host
from anyclust.core.devices import cuda_space


@dataclass(frozen=True)
class Place:
    name: str
    space: Space
    backend: str = "auto"

    def put(self, array):
        array = np.asarray(array)
        if self.space is HOST:
            return array
        if self.space.wide is HOST and array.dtype == np.float64:
            pytest.skip("this device has no float64")
        if self.space.xp is array_api_strict and array.dtype == np.float16:
            pytest.skip("the standard has no float16")
        return self.space.put(array)

    def get(self, array):
        """Return a result as a NumPy array, having checked that it came back to this place."""
        assert space_of(array) == self.space
        return to_host(array)


def make_place(name):
    if name.startswith("cupy"):
        return Place(name, cuda_space(), "portable" if name == "cupy-portable" else "auto")
    if name in ("device1", "no_float64"):
        return Place(name, Space(array_api_strict, array_api_strict.Device(name)))
    return Place(name, HOST, "portable" if name == "portable" else "auto")


PLACES = [
    "kernels",
    "portable",
    "device1",
    "no_float64",
    pytest.param("cupy", marks=pytest.mark.gpu),
    pytest.param("cupy-portable", marks=pytest.mark.gpu),
]
