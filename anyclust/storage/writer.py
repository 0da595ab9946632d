"""From an estimator to JSON and a list of arrays. Every JSON object has one key, which says what it stands for."""

import inspect
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from anyclust.core.arrays import HostArray, library_of
from anyclust.core.checks import warn
from anyclust.core.stored import is_dask
from anyclust.frames.cells import is_missing
from anyclust.frames.fetching import as_host
from anyclust.storage.kinds import BIT_GENERATORS, COLLECTIONS, PANDAS_SCALARS, SCALARS, estimator_class

_REQUESTS = "_metadata_request"


class Writer:
    """`where` names a value for an error, as in ``Pipeline.steps[0][1].init``."""

    def __init__(self) -> None:
        self.arrays: list[HostArray] = []

    def encode(self, value: Any, where: str) -> Any:
        if value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
            return value
        if isinstance(value, np.generic):
            return str(value) if isinstance(value, str) else {"scalar": self._number_of(np.asarray(value))}
        if isinstance(value, BaseEstimator):
            return {"estimator": self._estimator(value, where)}
        if type(value) in (list, range):
            return self._items(value, where)
        if type(value) in COLLECTIONS.values():
            return {type(value).__name__: self._items(value, where)}
        if isinstance(value, Mapping):
            return {"dict": [[self.encode(key, where), self.encode(value[key], f"{where}[{key!r}]")] for key in value]}
        if hasattr(value, "shape") and not isinstance(value, type):
            return self._array(value, where)
        return self._other(value, where)

    def _other(self, value: Any, where: str) -> Any:
        if type(value) is np.random.RandomState and value.get_state(legacy=False)["bit_generator"] in BIT_GENERATORS:
            return {"random_state": self.encode(value.get_state(legacy=False), where)}
        if type(value) is np.random.Generator and type(value.bit_generator) in BIT_GENERATORS.values():
            return {"generator": self.encode(value.bit_generator.state, where)}
        if library_of(value) == "pandas":
            for tag, kind in PANDAS_SCALARS.items():
                if type(value).__name__ == kind.name:
                    return {tag: self._items(kind.write(value), where)}
            if is_missing(value):
                return None
        for tag, scalar in SCALARS.items():
            if isinstance(value, scalar.kind):
                return {tag: scalar.write(value)}
        what = "a function" if callable(value) else f"of type {type(value).__name__}"
        raise TypeError(f"Cannot save {where}: it is {what}, and a file holds only data. Replace or remove it first.")

    def _items(self, items: Iterable[Any], where: str) -> list[Any]:
        return [self.encode(item, f"{where}[{position}]") for position, item in enumerate(items)]

    def _array(self, value: Any, where: str) -> Any:
        if sparse.issparse(value):
            rows = sparse.csr_array(value)
            return {"csr": self._items([rows.data, rows.indices, rows.indptr, rows.shape], where)}
        if nw.dependencies.is_into_dataframe(value):
            frame = nw.from_native(value, eager_only=True)
            is_numeric = all(kind.is_numeric() for kind in frame.schema.dtypes())
            value = frame.to_numpy() if is_numeric else np.array(frame.rows(), object)
        array = as_host(value)
        if not array.dtype.hasobject:
            return {"array": self._number_of(array)}
        return {"objects": {"shape": list(array.shape), "cells": self._items(array.ravel().tolist(), where)}}

    def _number_of(self, array: HostArray) -> int:
        self.arrays.append(array)
        return len(self.arrays) - 1

    def _estimator(self, model: Any, where: str) -> dict[str, Any]:
        name, parameters = _public_name(model, where), model.get_params(deep=False)
        state = {key: value for key, value in vars(model).items() if key not in (*parameters, _REQUESTS)}
        # Lazy labels are a recipe for reading the training data, and may not fit in memory.
        state = {key: value for key, value in state.items() if not is_dask(value)}
        parts = {"parameters": _storable(model, parameters, where), "state": state, "requests": _requests(model)}
        return {"class": name} | {
            part: {key: self.encode(value, f"{where}.{key}") for key, value in values.items()}
            for part, values in parts.items()
        }


def _public_name(model: Any, where: str) -> str:
    kind = type(model)
    ours = estimator_class(kind.__name__)
    if ours is not kind:
        mend = f"Use anyclust.{kind.__name__} in its place" if ours else "Store it by other means"
        raise TypeError(
            f"Cannot save {where}: {kind.__module__}.{kind.__qualname__} is not one of anyclust's own estimators, "
            f"and load builds no other class. {mend}."
        )
    return str(kind.__name__)


def _storable(model: Any, parameters: dict[str, Any], where: str) -> dict[str, Any]:
    """Leave out what no prediction depends on and no file should hold. It comes back as the default."""
    kept = {name: value for name, value in parameters.items() if name != "callback"}
    if isinstance(model, Pipeline):
        del kept["memory"]  # A later fit would unpickle whatever it found in that folder.
    if callable(kept.get("init")):
        del kept["init"]
        default = inspect.signature(type(model)).parameters["init"].default
        warn(f"{where}.init is a function, which is not saved. The loaded model has init={default!r}.")
    return kept


def _requests(model: Any) -> dict[str, dict[str, Any]]:
    """Return the arguments of the calls to `set_fit_request` and its kin."""
    if _REQUESTS not in vars(model):
        return {}
    routing = model.get_metadata_routing()
    methods = [found[1] for name in dir(model) if (found := re.fullmatch(r"set_(\w+)_request", name))]
    return {method: dict(getattr(routing, method).requests) for method in methods}
