"""What estimators share if they read tables of categories, which cannot be made arrays of numbers first."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import validate_data

from anyclust.estimators.base import Estimator


class TableClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    @contextmanager
    def _noting_names(self, X: Any) -> Iterator[None]:
        """Note the names of a frame's columns, if the fit succeeds."""
        noted = BaseEstimator()
        if hasattr(X, "columns"):
            validate_data(noted, X, skip_check_array=True)
        yield
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(vars(noted))

    def _check_columns(self, X: Any) -> None:
        """Other shapes, and lists, are refused as they are read."""
        if len(getattr(X, "shape", ())) == 2:
            validate_data(self, X, reset=False, skip_check_array=True)
