"""What estimators that take any metric share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from anyclust.algorithms.distances.points import Points, Recipe, open_points
from anyclust.estimators.base import Estimator


class MeasuringEstimator(Estimator):
    """Its input may be a mixed table or a matrix of distances, so the metric reads it."""

    metric: Any
    _recipe: Recipe

    def _metric_params(self) -> dict[str, Any] | None:
        return getattr(self, "metric_params", None)

    @contextmanager
    def _fitting_points(self, X: Any, sample_weight: Any = None) -> Iterator[Points]:
        name, params = type(self).__name__, self._metric_params()
        with (
            open_points(X, self.metric, name, sample_weight=sample_weight, device=self.device, params=params) as points,
            self._noting_columns(X),
        ):
            yield points
        self._recipe = points.recipe

    @contextmanager
    def _later_points(self, X: Any) -> Iterator[Points]:
        """Yield rows that can be measured against those of the fit."""
        self._require_fit("_recipe")
        name, params, device = type(self).__name__, self._metric_params(), self._device_for_use()
        if len(getattr(X, "shape", ())) == 2:  # Names are checked before values, which could be in the wrong columns.
            self._check_columns(X)
        with open_points(X, self.metric, name, device=device, params=params, recipe=self._recipe) as points:
            if not hasattr(X, "shape"):
                self._check_columns(X)
            yield points

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric in ("gower", "hamming")
        return tags
