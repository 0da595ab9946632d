"""The k-prototypes estimator."""

from typing import Any, Self

import numpy as np

from anyclust.algorithms.iterate import Callback
from anyclust.algorithms.prototypes.options import PrototypeOptions
from anyclust.core.arrays import HostArray
from anyclust.core.checks import Seed
from anyclust.estimators.prototypes import PrototypeEstimator


class KPrototypes(PrototypeEstimator):
    """k-prototypes: clusters of rows that hold both numbers and categories.

    A row's cost is the sum of its squared differences from a centre's numbers, each divided by its
    column's `scale_`, plus `gamma_` for each category that differs. A missing number is left out, a
    missing category is one of its own, and a category that the fit never saw matches no centre.

    Parameters
    ----------
    n_clusters : int, default=8
    categorical : list of names or positions, boolean mask, "all" or None, default=None
        The columns that hold categories. None takes those of text, categories and booleans.
    gamma : float, default=None
        The cost of one category that differs. None is half the mean standard deviation of the numbers
        after scaling, so 0.5 if they are standardised.
    standardise : bool or "auto", default="auto"
        Measure each number in standard deviations of its column, so that units do not matter.
        ``"auto"`` does so unless `gamma` is given, which is then in the numbers' own squared units.
    init : {"auto", "k-means++", "Huang", "Cao", "random"} or table of n_clusters rows, default="auto"
        ``"auto"`` is k-means++, followed by refinement. A table has the columns of `X`.
    n_init : int or "auto", default="auto"
        The number of starts, of which the best is kept. ``"auto"`` is 2 with refinement and 10 without,
        or 1 where passes over the data are dear. A table, or ``"Cao"`` without refinement, is one start.
    max_iter : int, default=300
        The most iterations in a run, which otherwise ends when no centre changes.
    refine : bool or "auto", default="auto"
        After each run, add centres where the cost is high and remove the least useful, while that
        helps. ``"auto"`` does so if `init` is ``"auto"``.
    verbose : int or bool, default=0
        Show a progress bar.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
    callback : callable, default=None
        Called after each iteration with a record of `start`, `phase`, `iteration`, `cost` and `centres`.
        Returning True ends the fit, with the best model so far.
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
        None computes where the data lives. ``"auto"`` takes a GPU if one works.

    Attributes
    ----------
    cluster_centers_ : table of shape (n_clusters, n_features)
        The prototypes, as the kind of table that `X` was, in its column order and units. Categories keep
        their types, and numbers are floats. Also called `cluster_centroids_`.
    labels_ : int32 array of shape (n_samples,)
        Equal to ``predict(X)``.
    cost_ : float
        The weighted sum of the rows' costs.
    is_categorical_ : bool ndarray of shape (n_features,)
    scale_ : ndarray with a value for each column of numbers
        What its differences are divided by.
    gamma_ : float
    n_iter_ : int
        The iterations of the run that ended at the centres.
    cost_history_ : ndarray of shape (n_iter_,)
        The cost after each of them.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Set if `X` is a data frame whose column names are all strings.

    Examples
    --------
    >>> from anyclust import KPrototypes
    >>> model = KPrototypes(2, random_state=0).fit([["a", 0], ["a", 1], ["b", 10], ["b", 11]])
    >>> sorted(model.cluster_centers_.tolist())
    [['a', 0.5], ['b', 10.5]]
    """

    def __init__(
        self,
        n_clusters: int = PrototypeOptions.n_clusters,
        *,
        categorical: Any = PrototypeOptions.categorical,
        gamma: float | None = PrototypeOptions.gamma,
        standardise: bool | str = PrototypeOptions.standardise,
        init: Any = PrototypeOptions.init,
        n_init: int | str = PrototypeOptions.n_init,
        max_iter: int = PrototypeOptions.max_iter,
        refine: bool | str = PrototypeOptions.refine,
        verbose: int = PrototypeOptions.verbose,
        random_state: Seed = PrototypeOptions.random_state,
        callback: Callback = PrototypeOptions.callback,
        device: str | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.categorical = categorical
        self.gamma = gamma
        self.standardise = standardise
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.refine = refine
        self.verbose = verbose
        self.random_state = random_state
        self.callback = callback
        self.device = device

    def fit(self, X: Any, y: object = None, sample_weight: Any = None, *, categorical: Any = None) -> Self:
        """Cluster the rows of `X`. A weight counts as that many copies of its row; `y` is ignored.

        `categorical`, if given, is used in place of the parameter of that name.
        """
        options = self._options(PrototypeOptions)
        if categorical is not None:
            options.categorical = categorical
        return self._fit(X, sample_weight, options)

    def fit_predict(self, X: Any, y: object = None, sample_weight: Any = None, *, categorical: Any = None) -> Any:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight, categorical=categorical).labels_

    def predict(self, X: Any, *, categorical: Any = None) -> Any:
        """Return the index of each row's nearest centre. `categorical` has no effect: the fit's columns are used."""
        return super().predict(X)

    @property
    def is_categorical_(self) -> HostArray:
        self._require_fit("_schema")
        return self._schema["is_categorical"]

    @property
    def scale_(self) -> HostArray:
        self._require_fit("_factors")
        with np.errstate(divide="ignore"):
            return 1 / self._factors

    @property
    def gamma_(self) -> float:
        self._require_fit("_gamma")
        return self._gamma
