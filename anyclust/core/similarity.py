"""The kernel functions of a support vector machine, and the frame in which they are computed."""

import math
from typing import NamedTuple

from anyclust.core.arrays import Array, space_of, squared_lengths

LINEAR, POLYNOMIAL, RBF, SIGMOID = range(4)
FORMS = {"linear": LINEAR, "poly": POLYNOMIAL, "rbf": RBF, "sigmoid": SIGMOID}


class Framed(NamedTuple):
    """Rows in a kernel's frame."""

    values: Array  # (m, d) C-contiguous, of the type `Similarity.real`
    squares: Array  # (m,) float64


class Similarity(NamedTuple):
    """With x and z in the frame, it is x.z, (x.z + coef0)^degree, exp(-|x - z|^2) or tanh(x.z + coef0)."""

    form: int
    gamma: float
    coef0: float
    degree: int
    origin: Array  # (d,) float64
    real: str = "float64"  # the type of products, and of a kernel matrix; all else is float64
    by_differences: bool = False  # for an RBF whose squared lengths would cancel

    @property
    def scale(self) -> float:
        return math.sqrt(self.gamma)

    def framed(self, rows: Array) -> Framed:
        values = centred(rows, self.origin)
        values *= self.scale
        return Framed(space_of(values).put(values, self.real), squared_lengths(values))


def centred(rows: Array, origin: Array) -> Array:
    """Return float64 `rows - origin` in C order, so that no sum over it depends on the layout of the input."""
    wide = space_of(origin)
    return wide.xp.reshape(wide.xp.reshape(wide.put(rows, "float64") - origin, (-1,)), rows.shape)
