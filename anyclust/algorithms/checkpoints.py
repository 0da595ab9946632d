"""The state that a callback may save, and from which a fit can go on. It holds only plain values and host arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from anyclust.core.checks import ParameterTypeError
from anyclust.rows import Rows

Checkpoint = dict[str, Any]


def identity_of(method: str, rows: Rows, **settings: object) -> dict[str, object]:
    """Return what must be the same in a fit and in the one that resumes it."""
    return {"method": method, "shape of X": [rows.n, rows.d], "use of sample_weight": rows.is_weighted, **settings}


def checked_checkpoint(resume: object, identity: Mapping[str, object]) -> Checkpoint | None:
    if resume is None:
        return None
    if not isinstance(resume, dict) or "fit" not in resume:
        raise ParameterTypeError(f"resume must be the `state` that a callback was given, not {resume!r:.60}.")
    for name, value in identity.items():
        if resume["fit"].get(name) != value:
            raise ValueError(f"resume is from a fit whose {name} was {resume['fit'].get(name)!r}, not {value!r}.")
    return resume


def generator_at(draws: Mapping[str, Any]) -> np.random.Generator:
    """Return a generator that makes the draws which followed this state of another."""
    bits = getattr(np.random, draws["bit_generator"])()
    bits.state = draws
    return np.random.Generator(bits)
