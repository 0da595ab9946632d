"""How an estimator measures rows, read from its public parameters and attributes."""

from typing import Any, NamedTuple

import numpy as np

from anyclust.algorithms.distances.points import OF_FLAGS, metric_name
from anyclust.core.arrays import HOST, HostArray, to_host
from anyclust.core.memory import require_memory
from anyclust.estimators.kmodes import KModes
from anyclust.estimators.kprototypes import KPrototypes
from anyclust.frames.fetching import as_host
from anyclust.frames.mixed import read_table
from anyclust.metrics.distances import pairwise_distances
from anyclust.metrics.silhouette import silhouette_score

_OF_CATEGORIES = ("hamming", *OF_FLAGS)
_PAIRS_AT_ONCE = 1 << 21


class Measure(NamedTuple):
    metric: Any  # as the estimator has it
    name: str  # with aliases resolved; "prototypes" for the cost of k-prototypes
    params: dict[str, Any]
    categorical: Any  # as `read_table` takes it
    device: str | None

    @staticmethod
    def of(estimator: Any) -> "Measure":
        given = estimator.get_params(deep=False)
        metric = "hamming" if isinstance(estimator, KModes) else given.get("metric") or "euclidean"
        params, device = dict(given.get("metric_params") or {}), given.get("device")
        if str(given.get("affinity")).startswith("precomputed"):
            raise ValueError("choose_k scores clusters by distances, which a precomputed affinity does not give.")
        if isinstance(estimator, KPrototypes):
            return Measure(metric, "prototypes", params, given["categorical"], device)
        name = metric_name(metric, params)
        categorical = "all" if name in _OF_CATEGORIES else params.get("categorical") if name == "gower" else []
        return Measure(metric, name, params, categorical, device)

    @property
    def geometry(self) -> str | None:
        """The metric of k-means in which clusters have means, if there is one."""
        return {"euclidean": "euclidean", "sqeuclidean": "euclidean", "cosine": "cosine"}.get(self.name)

    def measurable(self, rows: Any, model: Any) -> Any:
        """Return the rows in the form to which `metric` applies."""
        return _embedded(rows, model) if self.name == "prototypes" else rows

    def silhouette(self, rows: Any, labels: HostArray, model: Any) -> float:
        """Return NaN where it is undefined."""
        if not 1 < len(np.unique(labels)) < len(labels):
            return np.nan
        points = self.measurable(rows, model)
        return silhouette_score(points, labels, metric=self.metric, device=self.device, **self.params)

    def precomputed(self, rows: Any) -> tuple["Measure", HostArray]:
        """Return the distances between sparse rows, and the measure that takes them."""
        distances = pairwise_distances(rows.astype(np.float32), None, self.metric, **self.params)
        return self._replace(metric="precomputed", name="precomputed", params={}), distances

    def within(self, rows: Any, labels: HostArray) -> float:
        """Return half a row's mean distance to its own cluster. For squared distances that is the distortion."""
        params: dict[str, Any]
        if self.name in ("gower", "hamming"):
            values, schema = read_table(rows, self.categorical)
            params = {"categorical": schema["is_categorical"]} if self.name == "gower" else {}
        else:
            values, params = as_host(rows), self.params
        _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        total = 0.0
        for some in _strips(len(codes)):
            part = values[some, :]
            if self.name != "precomputed":
                part = as_host(pairwise_distances(part, values, self.metric, device=self.device, **params))
            total += float(np.sum(np.sum(part, axis=1, where=codes[some, None] == codes) / sizes[codes[some]]))
        return total / (2 * len(codes))


def _strips(count: int) -> list[slice]:
    step = max(_PAIRS_AT_ONCE // count, 1)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def _embedded(rows: Any, model: KPrototypes) -> HostArray:
    """Return points whose squared distances are the model's costs. A missing number takes its column's mean."""
    values, is_category = to_host(read_table(rows, model.is_categorical_)[0]), model.is_categorical_
    numbers, codes = filled(values[:, ~is_category]) / model.scale_, values[:, is_category].T.astype(np.intp)
    require_memory(HOST, len(values) * int((codes.max(axis=1) + 1).sum()), "float64", what="The silhouette")
    flags = [(column[:, None] == np.arange(column.max() + 1)) * np.sqrt(model.gamma_ / 2) for column in codes]
    return np.hstack([numbers, *flags])


def filled(numbers: HostArray) -> HostArray:
    is_known = ~np.isnan(numbers)
    means = np.sum(numbers, axis=0, where=is_known) / np.maximum(is_known.sum(axis=0), 1)
    return np.where(is_known, numbers, means)
