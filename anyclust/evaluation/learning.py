"""Scores against the number of training rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed

from anyclust.core.arrays import HostArray
from anyclust.core.checks import Seed, check_finite_number, check_seed
from anyclust.core.printing import format_table
from anyclust.evaluation.folds import folds_of
from anyclust.evaluation.reading import read_curve
from anyclust.evaluation.scoring import Scorer, score_scale, scorer_of, task_of
from anyclust.frames.fetching import as_host, encode_on_host
from anyclust.frames.indexing import count_rows, take_rows
from anyclust.frames.labels import unboxed


@dataclass(frozen=True, repr=False, eq=False)
class LearningCurve:
    """What `learning_curve` found. It prints as a table, and unpacks into its first three attributes.

    Attributes
    ----------
    train_sizes : ndarray of shape (sizes,)
    train_scores, validation_scores : ndarray of shape (sizes, folds)
    baseline : float or None
        The score of always guessing the commonest class, or the mean.
    target : float or None
        The best score that can be had.
    reading : {"high variance", "high bias", "neither"} or None
        None if the scores have no baseline.
    reason : str
    """

    train_sizes: HostArray
    train_scores: HostArray
    validation_scores: HostArray
    baseline: float | None
    target: float | None
    reading: str | None
    reason: str

    def __iter__(self) -> Iterator[HostArray]:
        return iter((self.train_sizes, self.train_scores, self.validation_scores))

    def __repr__(self) -> str:
        validation = self.validation_scores
        columns = self.train_sizes, self.train_scores.mean(axis=1), validation.mean(axis=1), validation.std(axis=1)
        table = format_table(["rows", "training", "validation", "sd"], zip(*columns, strict=True))
        return f"{table}\n{(self.reading or 'no reading').capitalize()}: {self.reason}"


def learning_curve(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: object = None,
    train_sizes: Any = (0.1, 0.325, 0.55, 0.775, 1.0),
    cv: Any = 5,
    scoring: str | Scorer | None = None,
    target: float | None = None,
    n_jobs: int | None = None,
    random_state: Seed = 0,
) -> LearningCurve:
    """Fit copies of an estimator on more and more rows, and say whether more data should help.

    Parameters
    ----------
    estimator : estimator or pipeline
        It is left unchanged.
    X, y : arrays, frames or lists
    groups : array-like of shape (n,), optional
        No group is on both sides of a fold.
    train_sizes : array-like of float or int
        Shares of the smallest training fold, or numbers of rows. Each subset is a random one that holds the
        smaller ones, and for a classifier it has every class, in proportion.
    cv : int, splitter or iterable of (train, validation) indices, default=5
        A number gives shuffled folds, which for a classifier are stratified.
    scoring : str or callable, optional
        One of scikit-learn's names, or ``scoring(estimator, X, y)``. The default is ``estimator.score``.
    target : float, optional
        The best score that you believe possible, such as a person's. The default is a perfect score.
    n_jobs : int, optional
        Fits to run at once, through joblib.
    random_state : int, Generator or RandomState, default=0

    Returns
    -------
    LearningCurve

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from sklearn.linear_model import LogisticRegression
    >>> learning_curve(LogisticRegression(), *make_circles(200, random_state=0)).reading
    'high bias'
    """
    target = None if target is None else check_finite_number("target", target)
    group_codes = None if groups is None else encode_on_host(groups, "groups").codes
    n, rng = count_rows({"X": X, "y": y, "groups": group_codes}), check_seed(random_state)
    answers: Any = None if y is None else unboxed(as_host(y))
    scorer = scorer_of(estimator, scoring)
    task = task_of(estimator, answers, scorer)
    strata = encode_on_host(y, "y").codes if task == "classifier" and np.size(answers) == n else np.zeros(n, np.int32)
    folds = folds_of(cv, X, answers, strata, group_codes, rng)
    sizes = _as_sizes(train_sizes, min(len(train) for train, _ in folds), int(strata.max()) + 1)
    fits = (
        delayed(_fit_and_score)(estimator, X, y, train[:size], held, scorer) for size in sizes for train, held in folds
    )
    train, validation = np.array(Parallel(n_jobs)(fits)).T.reshape(2, len(sizes), len(folds))
    baseline, perfect = score_scale(scorer, answers, task)
    target = perfect if target is None else float(target)
    reading = read_curve(train[-1].mean(), validation[-1].mean(), baseline, target)
    return LearningCurve(sizes, train, validation, baseline, target, *reading)


def _as_sizes(train_sizes: Any, most: int, classes: int) -> HostArray:
    asked = np.atleast_1d(train_sizes)
    if asked.dtype.kind == "f" and asked.size and ((asked > 0) & (asked <= 1)).all():
        return np.unique(np.round(asked * most).astype(np.int64).clip(classes, most))
    if asked.dtype.kind in "iu" and asked.size and ((asked >= classes) & (asked <= most)).all():
        return np.unique(asked)
    raise ValueError(
        f"train_sizes must be shares above 0 and up to 1, or numbers of rows from {classes} (one for each class) "
        f"to {most} (the smallest training fold), not {train_sizes!r}."
    )


def _fit_and_score(
    estimator: Any, X: Any, y: Any, train: HostArray, held: HostArray, scorer: Scorer | None
) -> list[float]:
    """Return the scores on the training rows and on those held out."""
    # Rows keep their order in the data, as they would in the caller's own fit, and as HDF5 requires.
    train, held = np.sort(train), np.sort(held)
    sets = [(take_rows(X, rows), take_rows(y, rows)) for rows in (train, held)]
    if hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.pairwise:
        sets = [(_take_columns(kernel, train), answers) for kernel, answers in sets]
    model = clone(estimator, safe=False)
    model.fit(*sets[0])
    return [float(scorer(model, *rows) if scorer else model.score(*rows)) for rows in sets]


def _take_columns(kernel: Any, columns: HostArray) -> Any:
    return take_rows((np.array(kernel) if isinstance(kernel, list) else kernel).T, columns).T
