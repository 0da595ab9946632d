"""Plain functions, for use inside other software. They do not import scikit-learn."""

from typing import Any, NamedTuple

from anyclust.algorithms.assignment import nearest_points
from anyclust.algorithms.geometry import geometry_of
from anyclust.algorithms.iterate import Callback
from anyclust.algorithms.kmeans import KMeansOptions, KMeansProgress, KMeansResult, fit_kmeans
from anyclust.algorithms.mixture import MixtureOptions, MixtureProgress, MixtureResult, fit_mixture
from anyclust.core.arrays import Array
from anyclust.core.checks import Seed, check_integer
from anyclust.core.devices import deliver
from anyclust.core.inputs import as_points, home_of
from anyclust.core.sparse import with_sparse_as_block
from anyclust.rows import open_rows

__all__ = [
    "KMeansProgress",
    "KMeansResult",
    "MixtureProgress",
    "MixtureResult",
    "Nearest",
    "gaussian_mixture",
    "kmeans",
    "nearest",
]


class Nearest(NamedTuple):
    """Each row's nearest centres, nearest first. Both arrays have shape (n_samples, count)."""

    indices: Array
    distances: Array


def kmeans(
    X: Any,
    n_clusters: int = KMeansOptions.n_clusters,
    *,
    sample_weight: Any = None,
    init: Any = KMeansOptions.init,
    n_init: int | str = KMeansOptions.n_init,
    max_iter: int = KMeansOptions.max_iter,
    tol: float = KMeansOptions.tol,
    verbose: int = KMeansOptions.verbose,
    random_state: Seed = KMeansOptions.random_state,
    metric: str = KMeansOptions.metric,
    empty: str = KMeansOptions.empty,
    refine: bool | str = KMeansOptions.refine,
    callback: Callback = KMeansOptions.callback,
    device: str | None = None,
    resume: Any = None,
) -> KMeansResult:
    """Cluster the rows of `X` by k-means. The parameters are those of `anyclust.KMeans`.

    Examples
    --------
    >>> from anyclust import functional
    >>> result = functional.kmeans([[0], [1], [10], [11]], 2, random_state=0)
    >>> sorted(result.centres[:, 0].tolist()), result.inertia
    ([0.5, 10.5], 1.0)
    """
    options = KMeansOptions(
        n_clusters,
        init=init,
        n_init=n_init,
        max_iter=max_iter,
        tol=tol,
        verbose=verbose,
        random_state=random_state,
        metric=metric,
        empty=empty,
        refine=refine,
        callback=callback,
    )
    return fit_kmeans(X, sample_weight, device, options, UserWarning, resume)


def gaussian_mixture(
    X: Any,
    n_components: int | str = MixtureOptions.n_components,
    *,
    sample_weight: Any = None,
    covariance_type: str = MixtureOptions.covariance_type,
    tol: float = MixtureOptions.tol,
    reg_covar: float | str = MixtureOptions.reg_covar,
    max_iter: int = MixtureOptions.max_iter,
    n_init: int = MixtureOptions.n_init,
    init_params: str = MixtureOptions.init_params,
    weights_init: Any = None,
    means_init: Any = None,
    precisions_init: Any = None,
    random_state: Seed = MixtureOptions.random_state,
    verbose: int = MixtureOptions.verbose,
    assignment: str = MixtureOptions.assignment,
    max_components: int = MixtureOptions.max_components,
    callback: Callback = MixtureOptions.callback,
    device: str | None = None,
    resume: Any = None,
) -> MixtureResult:
    """Fit a mixture of Gaussians to the rows of `X`. The parameters are those of `anyclust.GaussianMixture`.

    Examples
    --------
    >>> from anyclust import functional
    >>> result = functional.gaussian_mixture([[0], [2], [100], [106]], 2, random_state=0)
    >>> sorted(result.means[:, 0].tolist())
    [1.0, 103.0]
    """
    model = (n_components, covariance_type, tol, reg_covar, max_iter, n_init)
    start = (init_params, weights_init, means_init, precisions_init, random_state)
    options = MixtureOptions(*model, *start, verbose, assignment, max_components, callback)
    return fit_mixture(X, sample_weight, device, options, UserWarning, resume=resume)


def nearest(
    X: Any, centres: Any, count: int = 1, *, metric: str = KMeansOptions.metric, device: str | None = None
) -> Nearest:
    """Find each row's `count` nearest centres, exactly, with no array of all distances.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
    centres : array-like of shape (n_centres, n_features)
    count : int, default=1
    metric : {"euclidean", "cosine"}, default="euclidean"
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
        None computes where `X` lives.

    Returns
    -------
    indices : int32 array of shape (n_samples, count)
        Nearest first; the lowest index wins a tie.
    distances : array of shape (n_samples, count)
        Euclidean distances, not squared, or 1 - cos.

    Examples
    --------
    >>> from anyclust import functional
    >>> functional.nearest([[0.0, 0.0]], [[6.0, 8.0], [3.0, 4.0], [9.0, 9.0]], count=2)
    Nearest(indices=array([[1, 0]], dtype=int32), distances=array([[ 5., 10.]]))
    """
    count, geometry, home = check_integer("count", count, least=1), geometry_of(metric), home_of(X)
    with open_rows(with_sparse_as_block(X), device=device) as rows:
        points = geometry.points(as_points(centres, "centres", rows.d, rows.space), "centres")
        if count > points.shape[0]:
            raise ValueError(f"count={count} is more than the {points.shape[0]} centres. Ask for fewer.")
        found = nearest_points(geometry.rows(rows), points, count, geometry)
        return Nearest(*(deliver(array, home) for array in found))
