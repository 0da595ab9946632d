"""What k-modes and k-prototypes share as estimators."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning

from anyclust.algorithms.assignment import all_distances, inertia_of, label_rows
from anyclust.algorithms.geometry import Euclidean
from anyclust.algorithms.prototypes.fit import as_table, fit_prototypes
from anyclust.algorithms.prototypes.intake import open_for_use, plain_blend
from anyclust.algorithms.prototypes.options import PrototypeOptions
from anyclust.core.arrays import HOST, Array
from anyclust.core.devices import deliver
from anyclust.core.inputs import home_of
from anyclust.estimators.base import Estimator
from anyclust.rows import Rows


class _Costs(Euclidean):
    reports_roots = False


class PrototypeEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    def _fit(self, X: Any, sample_weight: Any, options: PrototypeOptions) -> Self:
        with self._noting_columns(X) as noted:
            result = fit_prototypes(X, sample_weight, self.device, options, ConvergenceWarning)
            noted.n_features_in_ = result.points.shape[1]
        self._schema, self._points, self._n_features_out = result.schema, result.points, len(result.points)
        self._factors, self._gamma = result.blend.factors, result.blend.gamma
        self.labels_, self.cost_history_ = result.labels, result.history
        self.cost_, self.n_iter_ = float(result.history[-1]), len(result.history)
        return self

    @property
    def cluster_centers_(self) -> Any:
        self._require_fit("_points")
        table = as_table(self._points, self._schema, self._factors)
        home = home_of(getattr(self, "labels_", None))  # A pickle leaves out lazy labels.
        return table if home is HOST else deliver(table, home)

    @property
    def cluster_centroids_(self) -> Any:
        return self.cluster_centers_

    def predict(self, X: Any) -> Array:
        """Return the index of each row's nearest centre. The lowest index wins a tie."""
        with self._rows_and_points(X) as (rows, points):
            return deliver(label_rows(rows, points), home_of(X))

    def transform(self, X: Any) -> Array:
        """Return what each row would add to the cost in each cluster."""
        with self._rows_and_points(X) as (rows, points):
            return deliver(all_distances(rows, points, _Costs()), home_of(X))

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """Return minus the cost of `X` at the fitted centres."""
        with self._rows_and_points(X, sample_weight) as (rows, points):
            return -inertia_of(rows, points, _Costs())

    @contextmanager
    def _rows_and_points(self, X: Any, sample_weight: Any = None) -> Iterator[tuple[Rows, Array]]:
        self._require_fit("_points")
        if len(getattr(X, "shape", ())) == 2:
            self._check_columns(X)
        blend = replace(plain_blend(self._schema), factors=np.asarray(self._factors), gamma=self._gamma)
        with open_for_use(X, sample_weight, self._device_for_use(), self._schema, blend) as rows:
            yield rows, rows.space.put(self._points)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
