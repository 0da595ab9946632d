"""The estimator for spectral clustering."""

from typing import Any, Self

from sklearn.base import ClusterMixin

from anyclust.algorithms.spectral.fit import fit_spectral
from anyclust.algorithms.spectral.options import PRECOMPUTED, SpectralOptions
from anyclust.core.checks import Seed
from anyclust.core.devices import deliver
from anyclust.core.inputs import home_of
from anyclust.estimators.base import Estimator


class SpectralClustering(ClusterMixin, Estimator):
    """Clusters of any shape, as the parts of a graph of affinities that few links join.

    Parameters
    ----------
    n_clusters : int, default=8
    eigen_solver : {None, "arpack", "lobpcg", "amg"}, default=None
        Has no effect: one of SciPy's solvers is chosen by the graph's shape.
    n_components : int, default=None
        The eigenvectors to use. None is `n_clusters`. At least one that is not constant is used.
    random_state : int, RandomState, Generator or None, default=None
    n_init : int or "auto", default="auto"
        The starts of `anyclust.KMeans`, each of which is refined. ``"auto"`` is one.
    gamma : float, default=1.0
        Of the kernels. ``"rbf"`` is ``exp(-gamma * distance**2)``.
    affinity : str or callable, default="rbf"
        ``"nearest_neighbors"`` makes a sparse graph, and so suits many rows. ``"rbf"``, ``"laplacian"``,
        ``"linear"``, ``"poly"``, ``"sigmoid"``, ``"cosine"``, ``"chi2"`` or a function of two rows make a
        dense matrix. With ``"precomputed"``, `X` holds affinities, and with
        ``"precomputed_nearest_neighbors"`` distances; both may be sparse.
    n_neighbors : int, default=10
        The row itself counts.
    eigen_tol : float or "auto", default="auto"
        The relative residual at which the eigensolver stops. ``"auto"`` is 1e-8.
    assign_labels : {"kmeans", "discretize", "cluster_qr"}, default="kmeans"
        The last two make at most one cluster for each eigenvector.
    degree : float, default=3
        Of ``"poly"``.
    coef0 : float, default=1
        Of ``"poly"`` and ``"sigmoid"``.
    kernel_params : dict, default=None
        Keyword arguments of a callable `affinity`.
    n_jobs : int, default=None
        Has no effect; `anyclust.config` sets the threads.
    verbose : bool, default=False
        Show the progress of k-means.
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
        Where distances are measured. None is where the data lives. Eigenvectors are found on the host.

    Attributes
    ----------
    labels_ : int32 array of shape (n_samples,)
    affinity_matrix_ : ndarray or sparse array of shape (n_samples, n_samples)
        On the host, in float64.
    n_connected_components_ : int
        If there are `n_clusters` of them, they are the clusters.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Set if `X` is a data frame whose column names are all strings.

    Examples
    --------
    >>> from anyclust import SpectralClustering
    >>> SpectralClustering(2, random_state=0).fit_predict([[0], [1], [2], [6], [7]]).tolist()
    [0, 0, 0, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        eigen_solver: str | None = None,
        n_components: int | None = None,
        random_state: Seed = None,
        n_init: int | str = "auto",
        gamma: float = 1.0,
        affinity: Any = "rbf",
        n_neighbors: int = 10,
        eigen_tol: float | str = "auto",
        assign_labels: str = "kmeans",
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        device: str | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.eigen_solver = eigen_solver
        self.n_components = n_components
        self.random_state = random_state
        self.n_init = n_init
        self.gamma = gamma
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.eigen_tol = eigen_tol
        self.assign_labels = assign_labels
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.device = device

    def fit(self, X: Any, y: object = None) -> Self:
        """Find the clusters; `y` is ignored."""
        options = self._options(SpectralOptions)
        with self._fitting(X) as array:
            labels, self.affinity_matrix_, self.n_connected_components_ = fit_spectral(array, self.device, options)
            self.labels_ = deliver(labels, home_of(array))
        return self

    @property
    def _takes_sparse(self) -> bool:  # type: ignore[override]
        return self.affinity in PRECOMPUTED

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.affinity in PRECOMPUTED
        return tags
