"""The estimator that compresses rows to codes."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from anyclust.algorithms.quantizer import Codebook, QuantizerOptions, distortion_of, fit_codebook
from anyclust.core.arrays import Array, result_dtype, space_of
from anyclust.core.checks import Seed, check_integer
from anyclust.core.devices import deliver
from anyclust.core.inputs import as_numbers, as_points, home_of
from anyclust.core.stored import is_dask
from anyclust.estimators.base import Estimator
from anyclust.frames.numbers import frame_as_array
from anyclust.rows import Rows, open_rows


class VectorQuantizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """k-means as compression: each row, or each run of its columns, becomes the number of its nearest centre.

    Parameters
    ----------
    n_clusters : int, default=256
        The codes in each subspace. Up to 256 take one byte, and up to 65,536 two.
    n_subspaces : int, default=1
        More than 1 makes a product quantiser, on runs of columns whose widths differ by at most one.
    max_iter : int, default=100
        The most iterations for each subspace.
    tol : float, default=1e-3
        They end with one that lowers the distortion by less than this share.
    refine : bool, default=False
        Start from the result of `KMeans`'s default search. It is many times slower, and pays where
        the rows fall in separate groups.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
        None computes where the data lives. ``"auto"`` takes a GPU if one works.

    Attributes
    ----------
    codebook_ : array of shape (n_clusters, n_features)
        Each subspace's centres, in its own columns.
    subspace_edges_ : ndarray of shape (n_subspaces + 1,)
        The first column of each subspace, then `n_features_in_`.
    distortion_ : float
        The weighted mean squared distance from a training row to its decoded form.
    compression_ratio_ : float
        The bytes of a training row over those of its codes. `compression_ratio` counts the codebook too.
    n_iter_ : int
        The most iterations that a subspace took.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Set if `X` is a data frame whose column names are all strings.

    Examples
    --------
    >>> from anyclust import VectorQuantizer
    >>> X = [[0, 5], [2, 9], [10, 5], [12, 9]]
    >>> model = VectorQuantizer(2, n_subspaces=2, random_state=0).fit(X)
    >>> model.decode(model.encode([[3, 8]]))
    array([[1., 9.]])
    >>> model.distortion_, model.compression_ratio_
    (1.0, 8.0)
    """

    _makes_many_passes = True

    def __init__(
        self,
        n_clusters: int = QuantizerOptions.n_clusters,
        *,
        n_subspaces: int = QuantizerOptions.n_subspaces,
        max_iter: int = QuantizerOptions.max_iter,
        tol: float = QuantizerOptions.tol,
        refine: bool = QuantizerOptions.refine,
        random_state: Seed = QuantizerOptions.random_state,
        device: str | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_subspaces = n_subspaces
        self.max_iter = max_iter
        self.tol = tol
        self.refine = refine
        self.random_state = random_state
        self.device = device

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Learn a codebook from all rows of `X`. A weight counts as that many copies of its row; `y` is ignored."""
        options = self._options(QuantizerOptions)
        with self._fitting(X) as array, open_rows(array, sample_weight, self.device) as rows:
            codebook, distortion, n_iter = fit_codebook(rows, options)
            self.codebook_ = deliver(codebook.points, home_of(X), rows.dtype)
        self.subspace_edges_, self.distortion_, self.n_iter_ = np.array(codebook.edges), distortion, n_iter
        self._row_bytes, self._n_features_out = rows.d * _item_size(array), options.n_subspaces
        self.compression_ratio_ = self._row_bytes / (options.n_subspaces * np.dtype(codebook.code_dtype).itemsize)
        return self

    def encode(self, X: Any) -> Array:
        """Return codes of the smallest unsigned type: (n_samples, n_subspaces), or (n_samples,) for one subspace."""
        codes = self._codes(X)
        return codes[:, 0] if codes.shape[1] == 1 else codes

    def decode(self, codes: Any) -> Array:
        """Return the rows that `codes` stand for, in the type of `codebook_`."""
        self._require_fit("codebook_")
        array, dtype = frame_as_array(codes), result_dtype(self.codebook_)
        if getattr(array, "ndim", 1) != 2:
            array = array if is_dask(array) else as_numbers(array, "codes")
            array = array[:, None] if array.ndim == 1 else array
        with open_rows(array, device=self._device_for_use()) as rows:
            if rows.d != self._n_features_out:
                raise ValueError(f"There are {rows.d} codes a row, but the model has {self._n_features_out} subspaces.")
            codebook = self._codebook(rows)
            return deliver(rows.map(lambda block: (codebook.decode(block, dtype),))[0], home_of(codes))

    def transform(self, X: Any) -> Array:
        """Return the codes, always with a column for each subspace."""
        return self._codes(X)

    def inverse_transform(self, X: Any) -> Array:
        """Return ``decode(X)``."""
        return self.decode(X)

    def distortion(self, X: Any, sample_weight: Any = None) -> float:
        """Return the mean squared distance from a row of `X` to its decoded form."""
        self._require_fit("codebook_")
        with self._open_for_use(X, sample_weight) as rows:
            return distortion_of(rows, self._codebook(rows))

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """Return minus the distortion."""
        return -self.distortion(X, sample_weight)

    def compression_ratio(self, n_samples: int) -> float:
        """Return the bytes of so many rows, of the training data's type, over those of their codes and the codebook."""
        self._require_fit("codebook_")
        original = check_integer("n_samples", n_samples, least=1) * self._row_bytes
        count, width = self.codebook_.shape
        return float(original / (original / self.compression_ratio_ + count * width * _item_size(self.codebook_)))

    def _codes(self, X: Any) -> Array:
        self._require_fit("codebook_")
        with self._open_for_use(X) as rows:
            codebook = self._codebook(rows)
            return deliver(rows.map(lambda block: (codebook.encode(block),))[0], home_of(X))

    def _codebook(self, rows: Rows) -> Codebook:
        points = as_points(self.codebook_, "codebook_", self.n_features_in_, rows.space)
        return Codebook(points, self.subspace_edges_.tolist())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


def _item_size(array: Array) -> int:
    if hasattr(array.dtype, "itemsize"):
        return int(array.dtype.itemsize)
    xp = space_of(array).xp
    if xp.isdtype(array.dtype, "bool"):
        return 1
    return int((xp.iinfo if xp.isdtype(array.dtype, "integral") else xp.finfo)(array.dtype).bits // 8)
