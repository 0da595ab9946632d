"""The mini-batch k-means estimator."""

from typing import Any, Self

from anyclust.algorithms.iterate import Callback
from anyclust.algorithms.kmeans.minibatch import MiniBatchResult, fit_minibatch, update_minibatch
from anyclust.algorithms.kmeans.options import MiniBatchOptions
from anyclust.core.arrays import Array
from anyclust.core.checks import Seed
from anyclust.estimators.centres import CentreEstimator


class MiniBatchKMeans(CentreEstimator):
    """k-means from small batches of rows: quicker than `KMeans` on many rows, at a slightly higher inertia.

    Parameters
    ----------
    n_clusters : int, default=8
    init : str, array-like of shape (n_clusters, n_features) or callable, default="k-means++"
        As for `KMeans`, on a sample of `init_size` rows. A named method is followed by a few of
        Lloyd's iterations on that sample and, where it is cheap, by one trial of refinement.
    max_iter : int, default=100
        The most epochs. An epoch is as many batches as hold `n_samples` rows.
    batch_size : int, default=1024
    verbose : int or bool, default=0
        Show a progress bar.
    compute_labels : bool, default=True
        End with a pass over all rows, for `labels_` and an exact `inertia_`.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
    tol : float, default=0.0
        If above 0, stop when the centres' squared steps sum to no more than `tol` times the mean
        variance of the sample's columns.
    max_no_improvement : int or None, default=10
        Stop after this many batches in which the smoothed inertia reaches no new low.
    init_size : int or None, default=None
        None is three times the larger of `batch_size` and `n_clusters`, or one row in 32, up to
        16,384, if that is more.
    n_init : int or "auto", default="auto"
        The number of starts, of which the best on the sample is run. ``"auto"`` is 3 for
        ``"random"`` or a callable, and otherwise 1.
    reassignment_ratio : float, default=0.01
        A centre that gets less than this share of the busiest one's rows moves to another row,
        unless its rows lie so far from the other centres that it earns its place.
    metric : {"euclidean", "cosine"}, default="euclidean"
    callback : callable, default=None
        `fit` calls it with an `anyclust.functional.KMeansProgress` after each batch. Returning True
        ends the fit.
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
        None computes where the data lives. ``"auto"`` takes a GPU if one works.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
    labels_ : int32 array of shape (n_samples,)
        Equal to ``predict(X)`` for the last `X`. Set only with `compute_labels`.
    inertia_ : float
        Of those labels and centres. Without `compute_labels`, an estimate from the batches.
    n_iter_ : int
        The epochs that `fit` began.
    n_steps_ : int
        The batches so far.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Set if `X` is a data frame whose column names are all strings.

    Examples
    --------
    >>> from anyclust import MiniBatchKMeans
    >>> model = MiniBatchKMeans(2, random_state=0).partial_fit([[0], [10]]).partial_fit([[2], [14]])
    >>> sorted(model.cluster_centers_[:, 0].tolist())
    [1.0, 12.0]
    """

    def __init__(
        self,
        n_clusters: int = MiniBatchOptions.n_clusters,
        *,
        init: Any = MiniBatchOptions.init,
        max_iter: int = MiniBatchOptions.max_iter,
        batch_size: int = MiniBatchOptions.batch_size,
        verbose: int = MiniBatchOptions.verbose,
        compute_labels: bool = MiniBatchOptions.compute_labels,
        random_state: Seed = MiniBatchOptions.random_state,
        tol: float = MiniBatchOptions.tol,
        max_no_improvement: int | None = MiniBatchOptions.max_no_improvement,
        init_size: int | None = MiniBatchOptions.init_size,
        n_init: int | str = MiniBatchOptions.n_init,
        reassignment_ratio: float = MiniBatchOptions.reassignment_ratio,
        metric: str = MiniBatchOptions.metric,
        callback: Callback = MiniBatchOptions.callback,
        device: str | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.metric = metric
        self.callback = callback
        self.device = device

    def fit(self, X: Any, y: object = None, sample_weight: Any = None, *, resume: Any = None) -> Self:
        """Cluster the rows of `X`, which are drawn into batches in proportion to their weights. `y` is ignored.

        `resume` is the `state` that the callback of an unfinished fit on the same data was given.
        """
        options = self._options(MiniBatchOptions)
        with self._fitting(X) as array:
            result = fit_minibatch(array, sample_weight, self.device, options, resume)
        self.n_iter_ = result.n_iter
        return self._keep(result)

    def partial_fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Update the centres with all of `X` as one batch. The first batch also gives the start."""
        options, earlier = self._options(MiniBatchOptions), None
        if hasattr(self, "_running"):
            earlier, count = (self.cluster_centers_, self._running), len(self._running["counts"])
            if count != options.n_clusters:
                raise ValueError(f"partial_fit goes on from {count} centres, but n_clusters={options.n_clusters}.")
        with self._fitting(X, resumes=earlier is not None) as array:
            device = self.device if earlier is None else self._device_for_use()
            result = update_minibatch(array, sample_weight, device, options, earlier)
        return self._keep(result)

    def fit_predict(self, X: Any, y: object = None, sample_weight: Any = None) -> Array:
        """Fit, and return each row's label."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if self.compute_labels else self.predict(X)

    def _keep(self, result: MiniBatchResult) -> Self:
        self.cluster_centers_, self.inertia_, self._running = result.centres, result.inertia, result.running
        self.n_steps_, self._n_features_out = result.running["steps"], int(result.centres.shape[0])
        self.labels_: Array = result.labels
        if result.labels is None:
            del self.labels_
        return self
