"""What DBSCAN and HDBSCAN share: their precomputed distances may leave pairs out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClusterMixin

from anyclust.algorithms.distances.graphs import Graph, is_partial, read_graph
from anyclust.algorithms.distances.points import Points
from anyclust.algorithms.distances.sources import open_source
from anyclust.core.arrays import Array, HostArray
from anyclust.core.checks import check_choice, check_integer, check_keywords
from anyclust.core.inputs import as_numbers
from anyclust.estimators.measuring import MeasuringEstimator
from anyclust.frames.numbers import frame_as_array


class DensityEstimator(ClusterMixin, MeasuringEstimator):
    algorithm: str
    leaf_size: int
    metric_params: dict[str, Any] | None

    def _check_search(self) -> None:
        check_choice("algorithm", self.algorithm, ("auto", "ball_tree", "kd_tree", "brute"))
        check_integer("leaf_size", self.leaf_size, least=1)
        check_keywords("metric_params", self.metric_params)

    @contextmanager
    def _fitting_source(self, X: Any, sample_weight: Any = None) -> Iterator[Points | Graph]:
        name, params = type(self).__name__, self._metric_params()
        with open_source(X, self.metric, name, params, sample_weight, self.device) as source, self._noting_columns(X):
            yield source
        self._recipe = {} if isinstance(source, Graph) else source.recipe

    @contextmanager
    def _later_source(self, X: Any) -> Iterator[Points | Graph]:
        self._require_fit("_recipe")
        if self.metric != "precomputed" or not is_partial(X):
            with self._later_points(X) as points:
                yield points
        else:
            self._check_columns(X)
            yield read_graph(X, is_square=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.metric == "precomputed"
        return tags


def kept_rows(source: Points | Graph, rows: HostArray) -> HostArray:
    """Return what a model needs to measure later rows against these."""
    if isinstance(source, Graph):
        return rows[:, None].astype(np.float64)
    return replace(source, block=source.block.take(rows)).kept()


def given_values(X: Any, points: Points) -> Array:
    """Return the caller's own numbers, or for a mixed table their encoding."""
    if points.name in ("haversine", "correlation"):
        return as_numbers(frame_as_array(X), "X")
    return points.block.values if points.matrix is None else points.matrix
