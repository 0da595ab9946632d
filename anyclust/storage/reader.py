"""From JSON and a list of arrays to an estimator. It undoes `writer`, and trusts nothing that it reads."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import sklearn
from scipy import sparse
from sklearn.pipeline import Pipeline

from anyclust.core.arrays import HostArray
from anyclust.storage.archive import NewerFileError
from anyclust.storage.kinds import BIT_GENERATORS, COLLECTIONS, PANDAS_SCALARS, SCALARS, estimator_class


class Reader:
    def __init__(self, arrays: list[HostArray]) -> None:
        self._unused = dict(enumerate(arrays))  # Each is used once, so no copy of one can be asked for many times.
        self._builders: dict[str, Callable[[Any], Any]] = {
            "array": self._unused.pop,
            "scalar": lambda number: self._unused.pop(number)[()],
            "objects": lambda body: np.fromiter(self.decode(body["cells"]), object).reshape(body["shape"]),
            "csr": lambda parts: _sparse_rows(*self.decode(parts)),
            "dict": lambda pairs: dict(self.decode(pairs)),
            "generator": lambda state: np.random.Generator(_bit_generator(self.decode(state))),
            "random_state": lambda state: _random_state(self.decode(state)),
            "estimator": self._estimator,
        }

    def decode(self, stored: Any) -> Any:
        if isinstance(stored, list):
            return [self.decode(item) for item in stored]
        if not isinstance(stored, dict):
            return stored
        ((tag, body),) = stored.items()
        if tag in SCALARS:
            return SCALARS[tag].read(body)
        if tag in PANDAS_SCALARS:
            return PANDAS_SCALARS[tag].read(self.decode(body))
        if tag in COLLECTIONS:
            return COLLECTIONS[tag](self.decode(body))
        if tag not in self._builders:
            raise NewerFileError(f"a value of the kind {tag!r:.60}")
        return self._builders[tag](body)

    def _estimator(self, body: dict[str, Any]) -> Any:
        kind = estimator_class(body["class"])
        if kind is None:
            raise NewerFileError(f"the estimator {body['class']!r:.60}")
        parameters, state, requests = (
            {key: self.decode(value) for key, value in body[part].items()}
            for part in ("parameters", "state", "requests")
        )
        if unknown := parameters.keys() - inspect.signature(kind).parameters.keys():
            raise NewerFileError(f"the parameter {min(unknown)!r:.60} of {kind.__name__}")
        # Through the constructor, so that parameters added since the file was written take their defaults.
        model = kind(**parameters)
        _check_settable(model, state)
        vars(model).update(state)
        with sklearn.config_context(enable_metadata_routing=True):
            for method, aliases in requests.items():
                getattr(model, f"set_{method}_request")(**aliases)
        return model


def _check_settable(model: Any, state: dict[str, Any]) -> None:
    if isinstance(model, Pipeline) and model.memory is not None:
        raise ValueError("a Pipeline is never saved with its memory")
    parameters = inspect.signature(type(model)).parameters
    for name in state:
        if name in parameters or name.startswith("__") or callable(getattr(type(model), name, None)):
            raise ValueError(f"{name} is no fitted attribute")


def _sparse_rows(values: HostArray, columns: HostArray, starts: HostArray, shape: tuple[int, int]) -> Any:
    rows = sparse.csr_array((values, columns, starts), shape=shape)
    rows.check_format(full_check=True)
    return rows


def _bit_generator(state: dict[str, Any]) -> Any:
    # NumPy would read memory at these positions without checking them.
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("a random generator's position is outside its state")
    generator = BIT_GENERATORS[state["bit_generator"]](0)
    generator.state = state
    return generator


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    generator = np.random.RandomState(_bit_generator(state))
    generator.set_state(state)
    return generator
