"""What every estimator shares: input bookkeeping, devices and pickling."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import fields
from typing import Any, TypeVar, cast
from weakref import WeakSet

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from anyclust.core.arrays import HOST, Array, to_host
from anyclust.core.checks import warn
from anyclust.core.devices import DeviceUnavailableError, choose_space, native_view
from anyclust.core.inputs import as_matrix, check_shape, home_of
from anyclust.core.sparse import is_sparse, with_sparse_as_block
from anyclust.core.stored import is_dask, is_dask_frame
from anyclust.frames.numbers import frame_as_array
from anyclust.rows import Rows, open_rows

T = TypeVar("T")


class Estimator(BaseEstimator):
    device: str | None
    _keeps_missing = False  # whether a frame's missing cells become NaN, and not an error
    _takes_sparse = False
    _makes_many_passes = False

    def _options(self, kind: type[T], **fixed: object) -> T:
        """Return the parameters that a dataclass of options has fields for, checked by it. `fixed` are the rest."""
        given = {field.name: getattr(self, field.name) for field in fields(cast(Any, kind)) if field.name not in fixed}
        return kind(**given, **fixed)

    def _require_fit(self, attribute: str) -> None:
        if not hasattr(self, attribute):
            check_is_fitted(self, attribute)

    def _open_for_use(self, X: Any, sample_weight: Any = None) -> AbstractContextManager[Rows]:
        return open_rows(with_sparse_as_block(self._checked_array(X)), sample_weight, self._device_for_use())

    def _as_array(self, X: Any, by_row: bool = False) -> Array:
        """Return `X` as a matrix: on the host, or in the array library that it came in."""
        if self._takes_sparse and is_sparse(X):
            check_shape(X.shape, "X")
            return X
        array = frame_as_array(X, keeps_missing=self._keeps_missing, by_row=by_row)
        if home_of(array) is HOST:
            return as_matrix(array)
        check_shape(tuple(array.shape), "X")
        return array

    @contextmanager
    def _fitting(self, X: Any, *, resumes: bool = False) -> Iterator[Array]:
        """Yield `X` as an array. A fit that `resumes` must have the columns of the last."""
        array = self._as_array(X, by_row=self._makes_many_passes)
        if resumes:
            self._check_columns(X, array)
            yield array
            return
        with self._noting_columns(X) as noted:
            noted.n_features_in_ = array.shape[1]
            yield array

    @contextmanager
    def _noting_columns(self, X: Any) -> Iterator[BaseEstimator]:
        """Note the columns of `X` if the fit inside succeeds, so that a failed one changes nothing.

        Their number may be set on what this yields, where `X` does not show it.
        """
        noted = BaseEstimator()
        if hasattr(X, "shape") and hasattr(X, "columns"):
            validate_data(noted, _with_columns_of(X), skip_check_array=True)
        yield noted
        if not hasattr(noted, "n_features_in_"):
            noted.n_features_in_ = _width_of(X)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(vars(noted))

    def _checked_array(self, X: Any) -> Array:
        """Return `X` as an array, if it has the columns that the fit saw."""
        array = self._as_array(X)
        self._check_columns(X, array)
        return array

    def _check_columns(self, X: Any, array: Array = None) -> None:
        # scikit-learn's check takes as long as a small prediction, so it runs only if it could object.
        is_alike = _as_list(getattr(X, "columns", [])) == _as_list(getattr(self, "feature_names_in_", []))
        if not is_alike or _width_of(X if array is None else array) != getattr(self, "n_features_in_", None):
            validate_data(self, _with_columns_of(X), reset=False, skip_check_array=True)

    def _device_for_use(self) -> str | None:
        """Return `device`, or the CPU if a fitted model has come to a machine without that device."""
        try:
            choose_space(self.device, HOST)
        except DeviceUnavailableError as error:
            if self not in _warned_of_device:
                _warned_of_device.add(self)
                warn(f"device={self.device!r} is unavailable, so the CPU is used. {error}")
            return "cpu"
        return self.device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = self._takes_sparse, self._keeps_missing
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Pickle arrays as NumPy's, so that a model opens where its array library is missing.

        Lazy results are left out, since their graphs hold the data.
        """
        state = {name: value for name, value in super().__getstate__().items() if not is_dask(value)}
        return {name: value if home_of(value) is HOST else to_host(native_view(value)) for name, value in state.items()}


def _width_of(X: Any) -> int:
    return int((X if hasattr(X, "shape") else np.asarray(X, object)).shape[-1])


def _as_list(names: Any) -> list[Any]:
    return list(names.tolist() if hasattr(names, "tolist") else names)


def _with_columns_of(X: Any) -> Any:
    """Return `X`, or an empty stand-in for a Dask frame, which scikit-learn does not recognise."""
    return X._meta if is_dask_frame(X) else X


_warned_of_device: WeakSet[Estimator] = WeakSet()
