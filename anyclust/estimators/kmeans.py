"""The k-means estimator."""

from typing import Any, Self

from sklearn.exceptions import ConvergenceWarning

from anyclust.algorithms.iterate import Callback
from anyclust.algorithms.kmeans import KMeansOptions, fit_kmeans
from anyclust.core.arrays import Array
from anyclust.core.checks import Seed, check_choice, check_flag
from anyclust.estimators.centres import CentreEstimator


class KMeans(CentreEstimator):
    """k-means clustering, with exact labels and a search beyond Lloyd's first minimum.

    Parameters
    ----------
    n_clusters : int, default=8
    init : str, array-like of shape (n_clusters, n_features) or callable, default="auto"
        ``"k-means++"`` (greedy), ``"random"``, ``"farthest"`` or ``"k-means||"``, each of which
        honours `sample_weight`. ``"auto"`` is k-means++, or k-means|| where passes over the data
        are dear. A callable is called as ``init(X, n_clusters, random_state=...)``, and with
        ``sample_weight=...`` if it has that parameter.
    n_init : int or "auto", default="auto"
        The number of starts, of which the best is kept. ``"auto"`` is 10 for ``"random"`` or a
        callable without refinement, and otherwise 1. An array is always one start.
    max_iter : int, default=300
        The most iterations in a Lloyd run. Refinement adds at most three times as many.
    tol : float, default=1e-4
        A run ends when the centres' squared steps sum to no more than `tol` times the mean variance
        of the columns, or when no label changes.
    verbose : int or bool, default=0
        Show a progress bar.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
    copy_x : bool, default=True
        Has no effect: `X` is never changed or copied whole.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Has no effect: both give Lloyd's result, and distance bounds are used where they help.
    metric : {"euclidean", "cosine"}, default="euclidean"
        ``"cosine"`` is spherical k-means: centres have unit length, and a distance is 1 - cos.
    empty : {"relocate", "drop"}, default="relocate"
        Move a centre that has no rows to the row that is farthest from its own, or remove it.
    refine : bool or "auto", default="auto"
        After Lloyd's run, add centres where the error is high and remove the least useful, while
        that helps. ``"auto"`` does so if `init` is ``"auto"``.
    callback : callable, default=None
        Called with an `anyclust.functional.KMeansProgress` after each iteration. Returning True ends
        the fit, with the best model so far.
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
        None computes where the data lives. ``"auto"`` takes a GPU if one works.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters_, n_features)
    labels_ : int32 array of shape (n_samples,)
        Equal to ``predict(X)``.
    inertia_ : float
        The weighted sum of squared distances, or of 1 - cos, for those labels and centres.
    n_clusters_ : int
        Below `n_clusters` if ``empty="drop"`` removed any.
    n_iter_ : int
        The iterations of the Lloyd run that ended at `cluster_centers_`.
    inertia_history_ : ndarray of shape (n_iter_,)
        The inertia after each of them.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Set if `X` is a data frame whose column names are all strings.

    Examples
    --------
    >>> from anyclust import KMeans
    >>> model = KMeans(2, random_state=0).fit([[0, 0], [0, 1], [9, 9], [9, 8]])
    >>> model.inertia_
    1.0
    >>> model.cluster_centers_[model.predict([[1, 1]])]
    array([[0. , 0.5]])
    """

    def __init__(
        self,
        n_clusters: int = KMeansOptions.n_clusters,
        *,
        init: Any = KMeansOptions.init,
        n_init: int | str = KMeansOptions.n_init,
        max_iter: int = KMeansOptions.max_iter,
        tol: float = KMeansOptions.tol,
        verbose: int = KMeansOptions.verbose,
        random_state: Seed = KMeansOptions.random_state,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: str = KMeansOptions.metric,
        empty: str = KMeansOptions.empty,
        refine: bool | str = KMeansOptions.refine,
        callback: Callback = KMeansOptions.callback,
        device: str | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.empty = empty
        self.refine = refine
        self.callback = callback
        self.device = device

    def fit(self, X: Any, y: object = None, sample_weight: Any = None, *, resume: Any = None) -> Self:
        """Cluster the rows of `X`. A weight counts as that many copies of its row; `y` is ignored.

        `resume` is the `state` that the callback of an unfinished fit on the same data was given.
        """
        options = self._options(KMeansOptions)
        check_flag("copy_x", self.copy_x)
        check_choice("algorithm", self.algorithm, ("lloyd", "elkan"))
        with self._fitting(X) as array:
            result = fit_kmeans(array, sample_weight, self.device, options, ConvergenceWarning, resume)
        self.cluster_centers_, self.labels_, self.inertia_ = result.centres, result.labels, result.inertia
        self.n_iter_, self.inertia_history_ = result.n_iter, result.inertia_history
        self.n_clusters_ = self._n_features_out = int(result.centres.shape[0])
        return self

    def fit_predict(self, X: Any, y: object = None, sample_weight: Any = None) -> Array:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_
