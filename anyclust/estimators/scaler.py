"""Standardising columns."""

from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin

from anyclust.algorithms.scaling import divisors, measure_columns, rescaled
from anyclust.core.arrays import Array, HostArray, Space
from anyclust.core.checks import check_flag
from anyclust.core.devices import deliver
from anyclust.core.inputs import home_of
from anyclust.core.moments import Moments
from anyclust.estimators.transformer import CentringTransformer, read_fitted
from anyclust.rows import Rows, open_rows


class StandardScaler(OneToOneFeatureMixin, CentringTransformer):
    """Subtract each column's mean, and divide by its standard deviation.

    NaN, or a frame's missing cell, is left out of the statistics and passed through as NaN.

    Parameters
    ----------
    copy : bool, default=True
        Has no effect: `X` is never changed.
    with_mean : bool, default=True
    with_std : bool, default=True
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
        None computes where the data lives. ``"auto"`` takes a GPU if one works.

    Attributes
    ----------
    mean_ : float64 array of shape (n_features,), or None
        None if neither `with_mean` nor `with_std` is set.
    var_ : float64 array of shape (n_features,), or None
        With no correction for bias. None without `with_std`.
    scale_ : float64 array of shape (n_features,), or None
        The root of `var_`, or 1 for a constant column.
    n_samples_seen_ : number or ndarray of shape (n_features,)
        The rows, or the sum of their weights; per column, if NaN makes them differ.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Set if `X` is a data frame whose column names are all strings.

    Examples
    --------
    >>> from anyclust import StandardScaler
    >>> StandardScaler().fit_transform([[0, 5], [4, 5], [float("nan"), 5]])
    array([[-1.,  0.],
           [ 1.,  0.],
           [nan,  0.]])
    """

    _keeps_missing = True
    _seen: tuple[HostArray, ...]

    def __init__(
        self, *, copy: bool = True, with_mean: bool = True, with_std: bool = True, device: str | None = None
    ) -> None:
        self.copy = copy
        self.with_mean = with_mean
        self.with_std = with_std
        self.device = device

    def transform(self, X: Any, copy: bool | None = None) -> Array:
        """Return the standardised rows, as a new array whatever `copy` is."""
        self._require_fit("scale_")
        with self._open_for_use(X) as rows:
            return deliver(self._transformed(rows), home_of(X))

    def inverse_transform(self, X: Any, copy: bool | None = None) -> Array:
        """Return standardised rows to the original units, as a new array whatever `copy` is."""
        self._require_fit("scale_")
        # Standardised columns may have been renamed, but the same names in another order are a mistake.
        is_named = set(getattr(X, "columns", [None])) == set(getattr(self, "feature_names_in_", []))
        array = self._checked_array(X) if is_named else self._as_array(X)
        with open_rows(array, device=self._device_for_use()) as rows:
            mean, scale = self._mean_and_scale(rows.d)
            return deliver(rescaled(rows, np.zeros(rows.d), scale, mean), home_of(X))

    def _learn(self, rows: Rows, home: Space, is_partial: bool) -> None:
        for name in ("copy", "with_mean", "with_std"):
            check_flag(name, getattr(self, name))
        found = measure_columns(rows, Moments(*self._seen) if is_partial and hasattr(self, "_seen") else None)
        weights, mean, variances = found.weights, found.means[:, 0], found.covariances[:, 0]
        if not weights.all():
            mean, variances = (np.where(weights > 0, part, np.nan) for part in (mean, variances))
        self._seen, self.mean_, self.var_, self.scale_ = tuple(found), None, None, None
        if self.with_mean or self.with_std:
            self._keep_mean(mean.copy(), home, "float64")
        if self.with_std:
            self.var_, self.scale_ = deliver(variances.copy(), home), deliver(divisors(weights, mean, variances), home)
        counts = weights.astype(np.int64 if not rows.is_weighted and not (weights % 1).any() else np.float64)
        self.n_samples_seen_ = counts[0] if (counts == counts[0]).all() else counts

    def _transformed(self, rows: Rows) -> Array:
        mean, scale = self._mean_and_scale(rows.d)
        return rescaled(rows, mean, 1 / scale, np.zeros(rows.d))

    def _mean_and_scale(self, width: int) -> tuple[HostArray, HostArray]:
        expected = getattr(self, "n_features_in_", width)
        if width != expected:
            raise ValueError(f"X has {width} features, but StandardScaler is expecting {expected} features as input.")
        mean = self._exact_mean() if self.with_mean else 0.0
        return np.full(width, mean), np.full(width, read_fitted(self.scale_) if self.with_std else 1.0)
