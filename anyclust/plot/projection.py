"""The plane in which rows are drawn."""

from typing import Any, NamedTuple

import numpy as np

from anyclust.core.arrays import HOST, HostArray
from anyclust.core.inputs import as_matrix, as_points, check_finite, host_numbers
from anyclust.estimators.pca import PCA
from anyclust.frames.numbers import frame_as_array
from anyclust.plot.lettering import name_of


class Plane(NamedTuple):
    """A point x is drawn at ``(x - origin) @ basis``."""

    rows: HostArray  # (n, 2), where they are drawn
    origin: HostArray  # (d,)
    basis: HostArray  # (d, 2)
    names: tuple[str, str]

    def place(self, points: Any, name: str) -> HostArray:
        places: HostArray = (as_points(frame_as_array(points), name, len(self.origin), HOST) - self.origin) @ self.basis
        return places


def plane_of(X: Any, scale: bool) -> Plane:
    values = as_matrix(frame_as_array(X))
    if values.shape[1] <= 2 or values.shape[0] == 1:
        return _own_columns(host_numbers(values, "X"), getattr(X, "columns", None))
    pca = PCA(2, scale=scale, random_state=0)
    rows = host_numbers(pca.fit_transform(values), "X")
    basis = host_numbers(pca.components_, "components_") / (host_numbers(pca.scale_, "scale_") if scale else 1.0)
    first, second = np.nan_to_num(host_numbers(pca.explained_variance_ratio_, "explained_variance_ratio_"))
    names = f"component 1 ({first:.1%} of variance)", f"component 2 ({second:.1%})"
    return Plane(rows, host_numbers(pca.mean_, "mean_"), basis.T, names)


def _own_columns(values: HostArray, columns: Any) -> Plane:
    check_finite(values, "X")
    count, width = values.shape
    names = ["column 0", "column 1"] if columns is None else [name_of(column) for column in columns]
    if width == 1:
        values, names = np.column_stack([values, np.arange(count)]), [names[0], "row"]
    return Plane(values[:, :2], np.zeros(width), np.eye(width, 2), (names[0], names[1]))
