"""The k-modes estimator."""

from typing import Any, Self

from anyclust.algorithms.iterate import Callback
from anyclust.algorithms.prototypes.options import PrototypeOptions
from anyclust.core.checks import Seed
from anyclust.estimators.prototypes import PrototypeEstimator


class KModes(PrototypeEstimator):
    """k-modes: clusters of rows whose columns are all categories, by the number of columns that differ.

    `X` is a data frame, an array of strings, objects or codes, or a list of rows. A missing value is a
    category of its own, and a category that the fit never saw matches no centre.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"auto", "k-means++", "Huang", "Cao", "random"} or table of n_clusters rows, default="auto"
        ``"auto"`` is k-means++, followed by refinement. A table has the columns of `X`.
    n_init : int or "auto", default="auto"
        The number of starts, of which the best is kept. ``"auto"`` is one that is refined and one plain
        ``"Cao"``, or 10 without refinement, or 1 where passes over the data are dear. A table, or ``"Cao"``
        without refinement, is always one start.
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
        The modes, as the kind of table that `X` was and in its types. Also called `cluster_centroids_`.
    labels_ : int32 array of shape (n_samples,)
        Equal to ``predict(X)``.
    cost_ : float
        The weighted number of cells that differ from their row's centre.
    n_iter_ : int
        The iterations of the run that ended at the centres.
    cost_history_ : ndarray of shape (n_iter_,)
        The cost after each of them.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Set if `X` is a data frame whose column names are all strings.

    Examples
    --------
    >>> from anyclust import KModes
    >>> model = KModes(2, random_state=0).fit([["x", "p"], ["x", "p"], [None, "q"], ["y", "q"]])
    >>> model.cost_
    1.0
    >>> model.cluster_centers_[model.predict([["new", "p"]])].tolist()
    [['x', 'p']]
    """

    def __init__(
        self,
        n_clusters: int = PrototypeOptions.n_clusters,
        *,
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
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.refine = refine
        self.verbose = verbose
        self.random_state = random_state
        self.callback = callback
        self.device = device

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`. A weight counts as that many copies of its row; `y` is ignored."""
        options = self._options(PrototypeOptions, categorical="all", gamma=None, standardise=False)
        return self._fit(X, sample_weight, options)

    def fit_predict(self, X: Any, y: object = None, sample_weight: Any = None) -> Any:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags
