"""The parameters of support vector machines: their defaults and checks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from anyclust.algorithms.iterate import check_watching
from anyclust.core.checks import (
    Seed,
    check_choice,
    check_finite_number,
    check_flag,
    check_integer,
    check_non_negative,
    check_positive,
    check_seed,
    is_auto,
)
from anyclust.core.similarity import FORMS

ClassWeight = Mapping[Any, float] | str | None


@dataclass
class _Options:
    C: float = 1.0
    class_weight: ClassWeight = None
    verbose: int = 0
    random_state: Seed = None

    def __post_init__(self) -> None:
        if isinstance(self.class_weight, Mapping):
            for label, weight in self.class_weight.items():
                check_non_negative(f"class_weight[{label!r}]", weight)
        elif self.class_weight is not None and not (type(self.class_weight) is str and self.class_weight == "balanced"):
            raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {self.class_weight!r}.")
        check_watching(self.verbose, None)
        # Checking a generator would draw from it.
        if self.random_state is not None and not hasattr(self.random_state, "standard_normal"):
            check_seed(self.random_state)


@dataclass
class KernelOptions(_Options):
    kernel: Any = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    shrinking: bool = True
    probability: bool = False
    tol: float = 1e-3
    cache_size: float = 200
    max_iter: int = -1

    def __post_init__(self) -> None:
        super().__post_init__()
        self.C = math.inf if isinstance(self.C, Real) and math.inf == self.C else check_positive("C", self.C)
        if not callable(self.kernel):
            check_choice("kernel", self.kernel, (*FORMS, "precomputed"))
        if isinstance(self.gamma, str):
            check_choice("gamma", self.gamma, ("scale", "auto"))
        else:
            self.gamma = check_non_negative("gamma", self.gamma)
        self.degree = check_integer("degree", self.degree, least=0)
        self.coef0 = check_finite_number("coef0", self.coef0)
        # scikit-learn 1.9 has this string as its default.
        self.probability = str(self.probability) != "deprecated" and check_flag("probability", self.probability)
        self.shrinking = check_flag("shrinking", self.shrinking)
        self.tol = check_positive("tol", self.tol)
        self.cache_size = check_positive("cache_size", self.cache_size)
        self.max_iter = check_integer("max_iter", self.max_iter, least=-1)

    @property
    def is_given(self) -> bool:
        """Whether the solver is handed the kernel matrix."""
        return callable(self.kernel) or self.kernel == "precomputed"


@dataclass
class LinearOptions(_Options):
    penalty: str = "l2"
    loss: str = "squared_hinge"
    dual: bool | str = "auto"
    tol: float = 1e-4
    multi_class: str = "ovr"
    fit_intercept: bool = True
    intercept_scaling: float = 1
    max_iter: int = 1000

    def __post_init__(self) -> None:
        super().__post_init__()
        self.C, self.tol = check_positive("C", self.C), check_positive("tol", self.tol)
        self.fit_intercept = check_flag("fit_intercept", self.fit_intercept)
        if self.fit_intercept:
            self.intercept_scaling = check_positive("intercept_scaling", self.intercept_scaling)
        self.max_iter = check_integer("max_iter", self.max_iter, least=0)
        check_choice("penalty", self.penalty, ("l1", "l2"))
        check_choice("loss", self.loss, ("hinge", "squared_hinge"))
        if not is_auto(self.dual):
            check_flag("dual", self.dual)
        if check_choice("multi_class", self.multi_class, ("ovr", "crammer_singer")) != "ovr":
            raise ValueError("multi_class='crammer_singer' is not supported. Use 'ovr', or SVC(kernel='linear').")
        is_lasso, is_hinge = self.penalty == "l1", self.loss == "hinge"
        if (is_lasso and is_hinge) or (not is_auto(self.dual) and (is_lasso if self.dual else is_hinge)):
            raise ValueError(
                f"Unsupported set of arguments: penalty={self.penalty!r}, loss={self.loss!r}, dual={self.dual}. "
                "Leave dual at 'auto', and use penalty='l1' only with loss='squared_hinge'."
            )
