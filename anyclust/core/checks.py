"""Checks on parameters, which return numbers and flags as plain Python objects, and warnings."""

import inspect
import math
import warnings
from collections.abc import Collection, Mapping
from numbers import Integral, Real

import numpy as np

Seed = int | np.random.RandomState | np.random.Generator | None


class ParameterTypeError(TypeError, ValueError):
    """An argument of the wrong type. It is both errors, as scikit-learn's is."""


def check_integer(name: str, value: object, *, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise ParameterTypeError(f"{name} must be an integer of at least {least}, not {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")
    return int(value)


def check_non_negative(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise ParameterTypeError(f"{name} must be a number, not {value!r}.")
    if not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be finite and at least 0, not {value}.")
    return float(value)


def check_finite_number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ParameterTypeError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def check_positive(name: str, value: object) -> float:
    if not (number := check_finite_number(name, value)) > 0:
        raise ValueError(f"{name} must be above 0, not {value}.")
    return number


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ParameterTypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def check_keywords(name: str, value: object) -> None:
    if value is not None and not isinstance(value, Mapping):
        raise ParameterTypeError(f"{name} must be a dict or None, not {value!r}.")


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


def check_enough_rows(rows: int, name: str, wanted: int) -> None:
    if rows < wanted:
        raise ValueError(f"n_samples={rows} should be >= {name}={wanted}. Ask for fewer, or pass more rows.")


def check_cluster_count(clusters: int, rows: int) -> None:
    """Scores compare distances within clusters with those between them, so there must be both."""
    if not 1 < clusters < rows:
        raise ValueError(f"Number of labels is {clusters}. Valid values are 2 to n_samples - 1 (inclusive).")


def check_seed(random_state: object) -> np.random.Generator:
    """Return the host generator that makes every random draw of a call."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31 - 1, size=4))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_integer("random_state", random_state, least=0))


def warn_of_empty_clusters(filled: int, wanted: int, cause: str, category: type[Warning]) -> None:
    warn(f"Number of distinct clusters ({filled}) found smaller than n_clusters ({wanted}). {cause}.", category)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the caller's own line, however deep the call has gone."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("anyclust", "contextlib", "sklearn")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
