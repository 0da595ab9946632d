"""What the full and the mini-batch k-means share as estimators."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from anyclust.algorithms.assignment import all_distances, inertia_of, label_rows
from anyclust.algorithms.geometry import geometry_of
from anyclust.core.arrays import Array
from anyclust.core.devices import deliver
from anyclust.core.inputs import as_points, home_of
from anyclust.estimators.base import Estimator
from anyclust.rows import Rows


class CentreEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    metric: str
    cluster_centers_: Array
    _takes_sparse = _makes_many_passes = True

    def fit_transform(self, X: Any, y: object = None, sample_weight: Any = None) -> Array:
        """Fit, and return ``transform(X)``."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> Array:
        """Return the index of each row's nearest centre. The lowest index wins a tie."""
        with self._rows_and_centres(X) as (rows, centres):
            return deliver(label_rows(rows, centres), home_of(X))

    def transform(self, X: Any) -> Array:
        """Return the distance, not squared, from each row to each centre."""
        with self._rows_and_centres(X) as (rows, centres):
            return deliver(all_distances(rows, centres, geometry_of(self.metric)), home_of(X))

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """Return minus the inertia of `X` at the fitted centres."""
        with self._rows_and_centres(X, sample_weight) as (rows, centres):
            return -inertia_of(rows, centres, geometry_of(self.metric))

    @contextmanager
    def _rows_and_centres(self, X: Any, sample_weight: Any = None) -> Iterator[tuple[Rows, Array]]:
        self._require_fit("cluster_centers_")
        with self._open_for_use(X, sample_weight) as rows:
            centres = as_points(self.cluster_centers_, "cluster_centers_", rows.d, rows.space)
            geometry = geometry_of(self.metric)
            yield geometry.rows(rows), geometry.points(centres, "cluster_centers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
