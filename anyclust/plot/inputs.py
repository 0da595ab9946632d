"""What users pass to a picture, brought to the host."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.frames.fetching import as_host, encode_on_host
from anyclust.selection.pipelines import last_step


class Groups(NamedTuple):
    classes: HostArray  # (k,) the labels of the clusters, sorted
    codes: HostArray  # (n,) positions in `classes`, or -1 for noise
    sizes: HostArray  # (k,)

    @property
    def n_noise(self) -> int:
        return len(self.codes) - int(self.sizes.sum())

    def means(self, columns: HostArray) -> HostArray:
        """Return each cluster's mean of some (d, n) columns."""
        sums = np.stack([np.bincount(self.codes + 1, column)[1:] for column in columns], axis=1)
        return np.asarray(sums / self.sizes[:, None])


def host_names(names: Any, parameter: str, count: int, of: str) -> HostArray:
    """Names are only shown, so unlike labels they may be of mixed types, or missing."""
    array = np.fromiter(names, object) if isinstance(names, list | tuple) else as_host(names)
    if array.shape not in ((count,), (count, 1)):
        raise ValueError(f"{parameter} must have a name for each of the {count} {of}, but has shape {array.shape}.")
    return array.reshape(count)


def groups_of(labels: Any, X: Any, noise: object) -> Groups:
    """Read the labels of the rows of `X`, or ask a fitted model for them."""
    if labels is None:
        raise TypeError("labels is None. Pass a label for each row, or a fitted model.")
    classes, codes = encode_on_host(_labels_from(labels, X) if hasattr(labels, "fit") else labels, "labels")
    is_comparable = classes.dtype.kind == "O" or (classes.dtype.kind in "biuf") == isinstance(noise, Real)
    is_noise = classes == noise if noise is not None and is_comparable else np.zeros(len(classes), bool)
    if is_noise.any():
        codes = np.where(is_noise, -1, np.cumsum(~is_noise) - 1).astype(np.int32)[codes]
    return Groups(classes[~is_noise], codes, np.bincount(codes + 1, minlength=1)[1:])


def _labels_from(model: Any, X: Any) -> Any:
    """`labels_` comes second, since nothing says that `X` holds the rows of the fit."""
    # A model of distances cannot label the coordinates in which its rows are drawn.
    is_of_distances = getattr(model, "metric", None) == "precomputed"
    if hasattr(model, "predict") and not (is_of_distances and np.shape(X)[-1] != fitted(model, "n_features_in_")):
        return model.predict(X)
    return fitted(model, "labels_")


def fitted(model: Any, attribute: str) -> Any:
    model = last_step(model)
    if not hasattr(model, attribute):
        raise ValueError(f"This {type(model).__name__} has no {attribute}. Pass a fitted model that has.")
    return getattr(model, attribute)


def require_record(value: object, kind: type, maker: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"Pass the result of {maker}, not {type(value).__name__}.")
