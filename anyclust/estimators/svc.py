"""The kernel support vector classifier."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.metaestimators import available_if

from anyclust.algorithms.svm.decisions import Decide, Expansion, count_votes, margins_of, per_row
from anyclust.algorithms.svm.kernel import KernelFit, fit_kernel_machine
from anyclust.algorithms.svm.options import ClassWeight, KernelOptions
from anyclust.algorithms.svm.probability import probabilities
from anyclust.core.arrays import HOST, Array, HostArray, Space
from anyclust.core.block import Block
from anyclust.core.checks import Seed, check_choice, check_flag, warn
from anyclust.core.devices import deliver
from anyclust.core.inputs import as_matrix, home_of
from anyclust.estimators.classifier import Classifier
from anyclust.rows import Rows, open_rows


class SVC(Classifier):
    """A support vector classifier with a kernel: one machine for each pair of classes, which then vote.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a row on the wrong side of its margin. A small one gives a smooth boundary.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        With ``"precomputed"``, `X` holds each row's kernel values with all training rows.
        A callable takes two sets of rows and returns that matrix.
    degree : int, default=3
        Of the polynomial kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        ``"scale"`` is ``1 / (n_features * X.var())``, and ``"auto"`` is ``1 / n_features``.
    coef0 : float, default=0.0
        Added to the scaled product in the polynomial and sigmoid kernels.
    shrinking : bool, default=True
        Set rows aside while they are far from mattering. All are checked again at the end.
    probability : bool, default=False
        Also fit `predict_proba`, which takes five more fits. Its likeliest class may differ from `predict`.
    tol : float, default=1e-3
        How far any two rows may break the conditions of the optimum, as in libsvm.
    cache_size : float, default=200
        Megabytes for kernel values. Less costs only time.
    class_weight : dict, "balanced" or None, default=None
        Multiplies `C` for each class. ``"balanced"`` is in inverse proportion to its number of rows.
    verbose : int or bool, default=False
        Show a progress bar.
    max_iter : int, default=-1
        The most steps for a pair of classes. -1 allows 100 for each row, and at least ten million.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class, or for each pair.
    break_ties : bool, default=False
        Whether a tied vote goes to the more confident class, and not to the first.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
        Draws the folds for `probability`. Nothing else is random.
    device : {None, "cpu", "cuda", "cuda:N", "auto"}, default=None
        None computes where the data lives. ``"auto"`` takes a GPU if one works.

    Attributes
    ----------
    support_ : array of shape (n_vectors,)
        The training rows that are support vectors, in order of class.
    support_vectors_ : array of shape (n_vectors, n_features)
        Empty for a precomputed or callable kernel.
    n_support_ : array of shape (n_classes,)
    dual_coef_ : array of shape (n_classes - 1, n_vectors)
        Each vector's signed coefficient against each other class. Of two classes the second is
        positive; of more, the first of each pair is.
    intercept_ : array of shape (n_pairs,)
    coef_ : array of shape (n_pairs, n_features)
        Only for the linear kernel.
    margin_ : array of shape (n_pairs,)
        The distance from each plane to either of its margins. Only for the linear kernel.
    classes_, class_weight_ : ndarray of shape (n_classes,)
    n_iter_ : ndarray of shape (n_pairs,)
    fit_status_ : int
        0 if the fit converged, else 1.
    shape_fit_ : tuple of int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Set if `X` is a data frame whose column names are all strings.

    Examples
    --------
    >>> from anyclust import SVC
    >>> model = SVC(C=10).fit([[0, 0], [1, 1], [0, 1], [1, 0]], ["same", "same", "odd", "odd"])
    >>> model.predict([[0.9, 0.1]]).tolist()
    ['odd']
    """

    def __init__(
        self,
        *,
        C: float = KernelOptions.C,
        kernel: Any = KernelOptions.kernel,
        degree: int = KernelOptions.degree,
        gamma: float | str = KernelOptions.gamma,
        coef0: float = KernelOptions.coef0,
        shrinking: bool = KernelOptions.shrinking,
        probability: bool = KernelOptions.probability,
        tol: float = KernelOptions.tol,
        cache_size: float = KernelOptions.cache_size,
        class_weight: ClassWeight = KernelOptions.class_weight,
        verbose: int = False,
        max_iter: int = KernelOptions.max_iter,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Seed = KernelOptions.random_state,
        device: str | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.device = device

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the machines. A weight multiplies `C` for its row."""
        options = self._options(KernelOptions)
        self._check_output()
        if self.kernel == "precomputed" and hasattr(X, "tocsr"):
            raise TypeError("Sparse precomputed kernels cannot be read. Convert the matrix with .toarray().")
        # A function may compare anything, such as strings, so its rows are not looked at.
        with nullcontext(self._compare(X, X, _count(X))) if callable(self.kernel) else self._fitting(X) as array:
            classes, codes = self._encode(y)
            with open_rows(array, sample_weight, self.device, targets=codes) as rows:
                block = rows.whole("SVC")
                fit = fit_kernel_machine(block, classes, options)
                vectors = np.empty((0, 0)) if options.is_given else block.space.take(block.values, fit.support)
                self._keep(fit, home_of(array), deliver(vectors, home_of(array), rows.dtype))
        self.classes_, self.shape_fit_ = classes, (block.n, block.d)
        self._training_rows = X if callable(self.kernel) else None
        if not fit.is_converged:
            warn(
                f"Solver terminated early (max_iter={fit.limit}). The usual cause is features on very different "
                "or very large scales: scale them with StandardScaler, lower C, or raise max_iter or tol.",
                ConvergenceWarning,
            )
        return self

    def _keep(self, fit: KernelFit, home: Space, vectors: Array) -> None:
        sign = -1 if len(fit.counts) == 2 else 1
        self.dual_coef_, self.intercept_ = deliver(sign * fit.coefs, home), deliver(sign * fit.intercepts, home)
        self.support_, self.n_support_ = deliver(fit.support, home, "int32"), deliver(fit.counts, home, "int32")
        self.support_vectors_, self.class_weight_ = vectors, fit.class_weight
        self.n_iter_, self.fit_status_ = fit.steps.astype(np.int32), int(not fit.is_converged)
        self._sigmoids = fit.sigmoids
        self._gamma, self._fitted_kernel = fit.gamma, "callable" if callable(self.kernel) else self.kernel

    @property
    def coef_(self) -> Array:
        normals = self._normals()
        normals.flags.writeable = False  # It follows from the support vectors, so a change would be lost.
        return deliver(normals, home_of(self.dual_coef_))

    @property
    def margin_(self) -> Array:
        return deliver(margins_of(self._normals()), home_of(self.dual_coef_))

    def decision_function(self, X: Any) -> Array:
        """Return the scores that `decision_function_shape` names. Two classes have one, positive for the second."""
        self._require_fit("dual_coef_")
        count, is_by_class = len(self.classes_), self._check_output()
        with self._deciding(X) as (rows, decide):
            scores = per_row(rows, decide, count * (count - 1), partial(_scores, count, is_by_class))
            return deliver(scores, home_of(X), rows.dtype)

    def predict(self, X: Any) -> Array:
        """Return the class that wins the most pairs."""
        self._require_fit("dual_coef_")
        if not self._check_output() and self.break_ties:
            raise ValueError("break_ties must be False with decision_function_shape='ovo'.")
        count = len(self.classes_)
        with self._deciding(X) as (rows, decide):
            return self._labels(X, rows, decide, count * (count - 1), partial(_winners, count, self.break_ties))

    @available_if(lambda self: self.probability not in (False, "deprecated"))
    def predict_proba(self, X: Any) -> Array:
        """Return each class's probability. It needs ``probability=True``."""
        return self._probabilities(X, is_log=False)

    @available_if(lambda self: self.probability not in (False, "deprecated"))
    def predict_log_proba(self, X: Any) -> Array:
        """Return the log of `predict_proba`."""
        return self._probabilities(X, is_log=True)

    def _probabilities(self, X: Any, *, is_log: bool) -> Array:
        self._require_fit("dual_coef_")
        sigmoids, count = self._sigmoids, len(self.classes_)
        if sigmoids is None:
            raise NotFittedError("predict_proba is not available when fitted with probability=False. Fit again.")

        def finish(values: Array, wide: Space) -> Array:
            shares = probabilities(-values if count == 2 else values, wide, sigmoids, count)
            return wide.xp.log(shares) if is_log else shares

        with self._deciding(X) as (rows, decide):
            return deliver(per_row(rows, decide, count * count, finish), home_of(X), rows.dtype)

    def _check_output(self) -> bool:
        """Return whether scores are by class."""
        check_flag("break_ties", self.break_ties)
        return check_choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo")) == "ovr"

    def _expansion(self) -> Expansion:
        self._require_fit("dual_coef_")
        coefs, intercepts = HOST.put(self.dual_coef_, "float64"), HOST.put(self.intercept_, "float64")
        return Expansion(HOST.put(self.n_support_), coefs, intercepts)

    def _normals(self) -> HostArray:
        expansion = self._expansion()
        if self._fitted_kernel != "linear":
            raise AttributeError("coef_ and margin_ exist only for the linear kernel.")
        return expansion.normals(HOST.put(self.support_vectors_, "float64"))

    @contextmanager
    def _deciding(self, X: Any) -> Iterator[tuple[Rows, Decide]]:
        expansion, name = self._expansion(), self._fitted_kernel
        array = (
            self._compare(X, self._training_rows, self.shape_fit_[0]) if name == "callable" else self._checked_array(X)
        )
        with open_rows(array, None, self._device_for_use()) as rows:
            if name in ("callable", "precomputed"):
                yield rows, expansion.by_matrix(HOST.put(self.support_))
            else:
                vectors = Block(rows.space.put(self.support_vectors_))
                yield rows, expansion.by_kernel(vectors, name, self._gamma, self.coef0, self.degree)

    def _compare(self, X: Any, training_rows: Any, count: int) -> Array:
        matrix = as_matrix(self.kernel(X, training_rows), "The kernel's result")
        if tuple(matrix.shape) != (_count(X), count):
            raise ValueError(f"kernel must return a matrix of shape {(_count(X), count)}, not {tuple(matrix.shape)}.")
        return matrix

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        return tags


def _count(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def _scores(count: int, is_by_class: bool, values: Array, wide: Space) -> Array:
    if count == 2:
        return values[:, 0]
    return count_votes(values, count, wide, breaks_ties=True) if is_by_class else values


def _winners(count: int, breaks_ties: bool, values: Array, wide: Space) -> Array:
    if count == 2:
        return wide.put(values[:, 0] >= 0, "int32")
    return wide.xp.argmax(count_votes(values, count, wide, breaks_ties=breaks_ties), axis=1)
