"""What DBSCAN and HDBSCAN share: their input may also be sparse, or leave distances out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import validate_data

from anyclust.algorithms.distances import Points
from anyclust.algorithms.graphs import Graph, densified, is_partial, read_graph
from anyclust.core.arrays import HOST, Array, HostArray
from anyclust.core.checks import check_choice, check_integer
from anyclust.core.devices import choose_space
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
        if not isinstance(self.metric_params, dict | None):
            raise TypeError(f"metric_params must be a dict or None, not {self.metric_params!r}.")

    @contextmanager
    def _fitting_source(self, X: Any, sample_weight: Any = None) -> Iterator[Points | Graph]:
        if self.metric != "precomputed" or not is_partial(X):
            with self._fitting_points(densified(X, type(self).__name__), sample_weight) as points:
                yield points
            return
        choose_space(self.device, HOST)
        graph, noted = read_graph(X, sample_weight), BaseEstimator()
        validate_data(noted, X, skip_check_array=True)
        yield graph
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(vars(noted), _recipe={})

    @contextmanager
    def _later_source(self, X: Any) -> Iterator[Points | Graph]:
        self._require_fit("_recipe")
        if self.metric != "precomputed" or not is_partial(X):
            with self._later_points(densified(X, type(self).__name__)) as points:
                yield points
        else:
            validate_data(self, X, reset=False, skip_check_array=True)
            yield read_graph(X, is_square=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def kept_rows(source: Points | Graph, rows: HostArray) -> HostArray:
    """Return what a model needs to measure later rows against these."""
    if isinstance(source, Graph):
        return rows[:, None].astype(np.float64)
    return replace(source, block=source.block.take(rows)).kept()


def given_values(X: Any, points: Points) -> Array:
    """Return the caller's own numbers, or for a mixed table their encoding."""
    if points.name in ("haversine", "correlation"):
        return as_numbers(frame_as_array(densified(X, points.name)), "X")
    return points.block.values if points.matrix is None else points.matrix
