"""What the scaler and PCA share: a fit that a transform can follow with no second conversion, and an exact mean."""

from typing import Any, Self

from sklearn.base import TransformerMixin
from sklearn.exceptions import NotFittedError

from anyclust.core.arrays import Array, HostArray, Space
from anyclust.core.devices import deliver
from anyclust.core.inputs import home_of, host_numbers
from anyclust.core.sparse import with_sparse_as_block
from anyclust.estimators.base import Estimator
from anyclust.rows import Rows, open_rows


class CentringTransformer(TransformerMixin, Estimator):
    mean_: Array

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Fit to the rows of `X`. A weight counts as that many copies of its row; `y` is ignored."""
        self._fit(X, sample_weight, is_partial=False)
        return self

    def partial_fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Add the rows of `X` to those seen so far. The result is that of one fit to them all."""
        self._fit(X, sample_weight, is_partial=True)
        return self

    def fit_transform(self, X: Any, y: object = None, sample_weight: Any = None) -> Array:
        """Fit, and return ``transform(X)``."""
        with open_rows(self._fit(X, sample_weight, is_partial=False), device=self.device) as rows:
            return deliver(self._transformed(rows), home_of(X))

    def _fit(self, X: Any, sample_weight: Any, *, is_partial: bool) -> Array:
        """Return `X` as `open_rows` takes it."""
        with self._fitting(X, resumes=is_partial and hasattr(self, "_seen")) as array:
            values = with_sparse_as_block(array)
            with open_rows(values, sample_weight, self.device) as rows:
                self._learn(rows, home_of(X), is_partial)
        return values

    def _learn(self, rows: Rows, home: Space, is_partial: bool) -> None:
        """Set the fitted attributes, with all that `partial_fit` needs as `_seen`, or raise and set none."""
        raise NotImplementedError

    def _transformed(self, rows: Rows) -> Array:
        raise NotImplementedError

    def _keep_mean(self, mean: HostArray, home: Space, dtype: str) -> None:
        """Keep also what rounding takes from the mean: far from the origin, that can be much of a deviation."""
        self.mean_ = deliver(mean, home, dtype)
        self._mean_remainder = mean - read_fitted(self.mean_)

    def _exact_mean(self) -> HostArray:
        mean: HostArray = read_fitted(self.mean_) + getattr(self, "_mean_remainder", 0.0)
        return mean

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def read_fitted(attribute: Any) -> HostArray:
    """Read a fitted attribute, which the user may have replaced, even by a list."""
    if attribute is None:
        raise NotFittedError("The parameters now ask for a statistic that the fit did not keep. Call 'fit' again.")
    return host_numbers(attribute, "A fitted attribute")
