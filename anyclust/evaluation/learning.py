"""Scores against the number of training rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from inspect import isfunction
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.model_selection import check_cv
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed

from anyclust import metrics
from anyclust.core.arrays import HostArray
from anyclust.core.checks import Seed, check_integer, check_seed
from anyclust.core.printing import format_table
from anyclust.evaluation.reading import Scorer, read_curve, score_scale
from anyclust.frames.indexing import as_host, count_rows, encode_on_host, shuffled_by_class, take_rows
from anyclust.metrics.classification import unboxed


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
    if target is not None and not (isinstance(target, Real) and np.isfinite(target)):
        raise ValueError(f"target must be a finite score, not {target!r}.")
    members = None if groups is None else encode_on_host(groups, "groups").codes
    n, rng = count_rows({"X": X, "y": y, "groups": members}), check_seed(random_state)
    answers: Any = None if y is None else unboxed(as_host(y))
    scorer = _scorer(estimator, scoring)
    kind = _kind_of(estimator, answers, scorer)
    strata = encode_on_host(y, "y").codes if kind == "classifier" and np.size(answers) == n else np.zeros(n, np.int32)
    if isinstance(cv, Integral | None):
        folds = _deal_folds(5 if cv is None else int(cv), strata, members, rng)
    else:
        folds = [(np.arange(n)[train], np.arange(n)[held]) for train, held in check_cv(cv).split(X, answers, members)]
    if not folds:
        raise ValueError("cv gave no folds. If it is a generator, it may have been used up: pass a list.")
    folds = [(_in_growing_order(train, strata, rng), held) for train, held in folds]
    sizes = _as_sizes(train_sizes, min(len(train) for train, _ in folds), int(strata.max()) + 1)
    fits = (delayed(_fit)(estimator, X, y, train[:size], held, scorer) for size in sizes for train, held in folds)
    train, validation = np.array(Parallel(n_jobs)(fits)).T.reshape(2, len(sizes), len(folds))
    baseline, perfect = score_scale(scorer, answers, kind)
    target = perfect if target is None else float(target)
    reading = read_curve(train[-1].mean(), validation[-1].mean(), baseline, target)
    return LearningCurve(sizes, train, validation, baseline, target, *reading)


def _scorer(estimator: Any, scoring: Any) -> Scorer | None:
    """Return None for the estimator's own `score`."""
    scoring = _search_scoring(estimator) if scoring is None else scoring
    if isfunction(scoring) and scoring.__module__.startswith(("anyclust.metrics", "sklearn.metrics")):
        raise TypeError("scoring takes (estimator, X, y), not labels. Pass a name, such as 'f1', or use make_scorer.")
    if scoring is None and not hasattr(estimator, "score"):
        raise TypeError(f"{type(estimator).__name__} has no score method. Pass a scoring, such as 'accuracy'.")
    # Unlike scikit-learn's, these scores take arrays on any device.
    ours = re.fullmatch(r"accuracy|(precision|recall|f1)(?:_(micro|macro|weighted|samples))?", str(scoring))
    if ours:
        options = {"average": ours[2]} if ours[2] else {}
        return partial(_score_predictions, partial(getattr(metrics, f"{ours[1] or ours[0]}_score"), **options))
    scorer: Scorer | None = get_scorer(scoring)
    return scorer


def _search_scoring(estimator: Any) -> Any:
    """A search, at the end of a pipeline too, scores by its `scoring`, which the baseline must share."""
    while hasattr(estimator, "named_steps"):
        estimator = estimator.steps[-1][1]
    scoring = getattr(estimator, "scoring", None) if hasattr(estimator, "refit") else None
    if isinstance(scoring, dict | list | tuple | set):
        scoring = scoring.get(estimator.refit) if isinstance(scoring, dict) else estimator.refit
        return scoring if isinstance(estimator.refit, str) else None
    return scoring if callable(scoring) or scoring in get_scorer_names() else None


def _score_predictions(metric: Any, estimator: Any, X: Any, y: Any) -> float:
    return float(metric(y, estimator.predict(X)))


def _kind_of(estimator: Any, y: HostArray | None, scorer: Scorer | None) -> str | None:
    """Return "classifier", "regressor", "other" if its score compares labels with y, or else None."""
    if y is None:
        return None
    kind = get_tags(estimator).estimator_type if hasattr(estimator, "__sklearn_tags__") else None
    if kind is None and hasattr(estimator, "predict"):
        return "regressor" if y.dtype.kind == "f" else "classifier"
    return kind if kind in ("classifier", "regressor") else "other" if scorer else None


def _deal_folds(count: int, strata: HostArray, members: HostArray | None, rng: np.random.Generator) -> list[Any]:
    """Deal out rows like cards, class by class. A group is one card, and counts as the rarest class that it holds."""
    members = np.arange(len(strata)) if members is None else members
    sizes = np.bincount(members)
    if check_integer("cv", count, least=2) > len(sizes):
        raise ValueError(f"cv={count} needs at least as many rows, or groups, but there are {len(sizes)}.")
    rarest = np.full(len(sizes), len(strata))
    np.minimum.at(rarest, members, np.argsort(np.argsort(np.bincount(strata)))[strata])
    cards, hands = rng.permutation(len(sizes)), np.empty(len(sizes), np.int64)
    hands[cards[np.lexsort((sizes[cards], rarest[cards]))]] = np.arange(len(sizes)) % count
    folds = hands[members]
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(count)]


def _in_growing_order(rows: HostArray, strata: HostArray, rng: np.random.Generator) -> HostArray:
    """Order rows so that any first few have one of each class, and beyond that each class's share."""
    order, sizes = shuffled_by_class(strata[rows], rng)
    ranks = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.asarray(rows[order[np.argsort(np.where(ranks, ranks + 0.5, 0) / np.repeat(sizes, sizes), stable=True)]])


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


def _fit(estimator: Any, X: Any, y: Any, train: HostArray, held: HostArray, scorer: Scorer | None) -> list[float]:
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
