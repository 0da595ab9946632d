"""The linear support vector classifier."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from anyclust.algorithms.svm.decisions import by_planes, margins_of, plane_scores
from anyclust.algorithms.svm.linear import fit_linear_machine
from anyclust.algorithms.svm.options import ClassWeight, LinearOptions
from anyclust.core.arrays import HOST, Array, HostArray, Space
from anyclust.core.checks import Seed, warn
from anyclust.core.devices import deliver
from anyclust.core.inputs import home_of, host_numbers
from anyclust.core.sparse import with_sparse_as_block
from anyclust.estimators.classifier import Classifier
from anyclust.rows import open_rows


class LinearSVC(Classifier):
    """A linear support vector classifier: one plane for each class against the rest.

    It minimises liblinear's objective by Newton's method, in passes over the rows that all classes share.
    `X` may be a SciPy sparse matrix.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        ``"l1"`` sets many weights to 0. It needs the squared hinge, and at most 4,096 columns.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
    dual : "auto" or bool, default="auto"
        Is checked as in scikit-learn, and has no effect.
    tol : float, default=1e-4
        The share by which the objective may exceed its least value. For the squared hinge, the root of that share.
    C : float, default=1.0
        The cost of a row on the wrong side of its margin. A small one gives a wide margin.
    multi_class : {"ovr"}, default="ovr"
    fit_intercept : bool, default=True
    intercept_scaling : float, default=1
        The intercept is penalised as the weight of a column that holds this value.
    class_weight : dict, "balanced" or None, default=None
        Multiplies `C` for each class. ``"balanced"`` gives every class the same total weight.
    verbose : int or bool, default=0
        Show a progress bar.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
        Has no effect: every fit is repeatable.
    max_iter : int, default=1000
        The most Newton steps or, for wide sparse rows, rounds of coordinate ascent.
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
        None computes where the data lives. ``"auto"`` takes a GPU if one works.

    Attributes
    ----------
    coef_ : array of shape (1, n_features) for two classes, else (n_classes, n_features)
    intercept_ : array of shape (1,) or (n_classes,)
        It is 0.0 if `fit_intercept` is False.
    margin_ : array of shape (1,) or (n_classes,)
        The distance from each plane to either of its margins, ``1 / |coef_|``.
    classes_ : ndarray of shape (n_classes,)
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Set if `X` is a data frame whose column names are all strings.

    Examples
    --------
    >>> from anyclust import LinearSVC
    >>> model = LinearSVC(C=1000).fit([[-3], [-2], [2], [3]], ["no", "no", "yes", "yes"])
    >>> model.predict([[1]]).tolist(), model.margin_.round(2).tolist()
    (['yes'], [2.0])
    """

    _takes_sparse = True
    _is_absent: HostArray | None = None

    def __init__(
        self,
        penalty: str = LinearOptions.penalty,
        loss: str = LinearOptions.loss,
        *,
        dual: bool | str = LinearOptions.dual,
        tol: float = LinearOptions.tol,
        C: float = LinearOptions.C,
        multi_class: str = LinearOptions.multi_class,
        fit_intercept: bool = LinearOptions.fit_intercept,
        intercept_scaling: float = LinearOptions.intercept_scaling,
        class_weight: ClassWeight = LinearOptions.class_weight,
        verbose: int = LinearOptions.verbose,
        random_state: Seed = LinearOptions.random_state,
        max_iter: int = LinearOptions.max_iter,
        device: str | None = None,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.device = device

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the planes. A weight counts as that many copies of its row."""
        options = self._options(LinearOptions)
        with self._fitting(X) as array:
            classes, codes = self._encode(y)
            with open_rows(with_sparse_as_block(array), sample_weight, self.device, targets=codes) as rows:
                fit, self._is_absent = fit_linear_machine(rows, classes, options)
        home = home_of(array)
        self.classes_, self.n_iter_, self.coef_ = classes, fit.iterations, deliver(fit.planes[:, :-1].copy(), home)
        self.intercept_ = deliver(fit.planes[:, -1].copy(), home) if options.fit_intercept else 0.0
        if not fit.is_converged:
            warn(
                f"LinearSVC failed to converge in max_iter={options.max_iter} steps. The usual cause is features "
                "on very different scales: scale them with StandardScaler, lower C, or raise max_iter.",
                ConvergenceWarning,
            )
        return self

    @property
    def margin_(self) -> Array:
        return deliver(margins_of(self._planes()[:, :-1]), home_of(self.coef_))

    def decision_function(self, X: Any) -> Array:
        """Return each row's score for each class. With two classes it is one score, positive for the second."""
        planes = self._planes()
        with self._open_for_use(X) as rows:
            return deliver(plane_scores(rows, planes), home_of(X), rows.dtype)

    def predict(self, X: Any) -> Array:
        """Return the class of highest score, among those that had any weight."""
        planes = self._planes()
        with self._open_for_use(X) as rows:
            return self._labels(X, rows, by_planes(planes), len(planes), partial(_winners, self._is_absent))

    def _planes(self) -> HostArray:
        self._require_fit("coef_")
        normals = HOST.put(self.coef_, "float64")
        if normals.shape[1:] != (getattr(self, "n_features_in_", normals.shape[-1]),):
            raise ValueError(f"coef_ has shape {normals.shape}, which does not suit the columns that were fitted.")
        planes = np.empty((len(normals), normals.shape[1] + 1))
        planes[:, :-1], planes[:, -1] = normals, host_numbers(self.intercept_, "intercept_")
        return planes


def _winners(is_absent: HostArray | None, scores: Array, wide: Space) -> Array:
    if is_absent is not None and is_absent.any():
        scores = scores - wide.put(np.where(is_absent, np.inf, 0))
    return wide.put(scores[:, 0] > 0, "int32") if scores.shape[1] == 1 else wide.xp.argmax(scores, axis=1)
