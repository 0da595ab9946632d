"""Choosing the number of clusters."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from anyclust.core.checks import ParameterTypeError, Seed, check_choice, check_integer, check_seed
from anyclust.selection.chance import beats_chance
from anyclust.selection.choice import Choice
from anyclust.selection.curves import Verdict
from anyclust.selection.measures import Measure
from anyclust.selection.methods import METHODS
from anyclust.selection.pipelines import last_step
from anyclust.selection.samples import row_count
from anyclust.selection.search import KMeansSearch, Search

_MOST_BY_DEFAULT = 20
# For the methods that work on a sample: how many of its rows each cluster needs.
_ROWS_PER_CLUSTER = {"silhouette": 1, "gap": 1, "stability": 2}


def choose_k(
    estimator: Any,
    X: Any,
    ks: Iterable[int] | None = None,
    method: str = "silhouette",
    *,
    sample_size: int | None = 10_000,
    n_repeats: int = 10,
    random_state: Seed = None,
) -> Choice:
    """Score each number of clusters in the estimator's own metric, and take the best if one stands out.

    Parameters
    ----------
    estimator : estimator or Pipeline
        Any clusterer or mixture with `n_clusters` or `n_components`, or a pipeline that ends in one.
        It is copied, and never changed.
    X : array-like or data frame of shape (n_samples, n_features)
        Anything that the estimator takes.
    ks : iterable of int, default=None
        None is 2 to 20, or to a third of the rows. Go a little beyond the largest k that you expect.
    method : {"silhouette", "elbow", "gap", "bic", "stability"}, default="silhouette"
    sample_size : int or None, default=10_000
        The most rows in a silhouette, in a reference set of ``"gap"``, and in the set that ``"stability"``
        halves. None is all of them. The clusterings that are scored are always of all rows.
    n_repeats : int, default=10
        The reference sets of ``"gap"``, or the halves of ``"stability"``.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
        None takes the estimator's.

    Returns
    -------
    Choice
        With `best_k`, `ks`, `scores`, `best_estimator` and `reason`. It prints as a table. `best_k` and
        `best_estimator` are None if there is no clear knee or peak.

    Examples
    --------
    >>> import numpy as np
    >>> from anyclust import KMeans, choose_k
    >>> X = np.random.default_rng(0).standard_normal((300, 2)) + np.tile([[0, 0], [9, 0], [0, 9]], (100, 1))
    >>> choose_k(KMeans(random_state=0), X, range(2, 8), method="elbow").best_k
    3
    """
    check_choice("method", method, METHODS)
    repeats = check_integer("n_repeats", n_repeats, least=2)
    size = None if sample_size is None else check_integer("sample_size", sample_size, least=2)
    parameter = _count_parameter(last_step(estimator))
    if isinstance(estimator, Pipeline):
        return _choose_for_pipeline(
            estimator, X, ks, method, sample_size=size, n_repeats=repeats, random_state=random_state
        )
    search = _search(estimator, parameter, X, size, random_state)
    counts = _checked_counts(ks, search, method)
    curve = METHODS[method](search, counts, repeats)
    best_k, reason, _ = _confirmed(curve.verdict, search)
    sample = (search.sample_size, search.n) if search.has_sampled else None
    if sample:
        reason += f" Scores rest on a sample of {search.sample_size:,} of the {search.n:,} rows."
    model = None if best_k is None else search.fitted(best_k)
    return Choice(method, np.array(counts), curve.scores, curve.name, best_k, model, reason, curve.errors, sample)


def _count_parameter(estimator: Any) -> str:
    is_clusterer = hasattr(estimator, "fit_predict") and not isinstance(estimator, type)
    for name in ("n_clusters", "n_components"):
        if is_clusterer and hasattr(estimator, "get_params") and name in estimator.get_params(deep=False):
            return name
    raise ParameterTypeError(
        f"estimator must be a clusterer with n_clusters or n_components, such as KMeans(), not {estimator!r:.80}."
    )


def _choose_for_pipeline(pipeline: Any, X: Any, ks: Any, method: str, **options: Any) -> Choice:
    """The steps before the last do not depend on k, so they are fitted once."""
    copy = clone(pipeline)
    head, (name, last) = copy[:-1], copy.steps[-1]
    choice = choose_k(last, head.fit_transform(X) if head.steps else X, ks, method, **options)
    if choice.best_k is None:
        return choice
    return replace(choice, best_estimator=copy.set_params(steps=[*head.steps, (name, choice.best_estimator)]))


def _search(estimator: Any, parameter: str, X: Any, sample_size: int | None, seed: Seed) -> Search:
    template = clone(estimator)
    given = template.get_params(deep=False)
    rng, n = check_seed(given.get("random_state") if seed is None else seed), row_count(X)
    if given.get("random_state", 0) is None:
        template.set_params(random_state=int(rng.integers(2**31)))
    kind = KMeansSearch if KMeansSearch.suits(template) else Search
    return kind(template, parameter, Measure.of(template), X, n, min(sample_size or n, n), rng)


def _checked_counts(ks: Iterable[int] | None, search: Search, method: str) -> list[int]:
    if ks is None:
        ks = range(2, max(min(_MOST_BY_DEFAULT, search.n // 3), 2) + 1)
    if not isinstance(ks, Iterable):
        raise ParameterTypeError(f"ks must be several numbers of clusters, such as range(2, 11), not {ks!r}.")
    counts = set()
    for k in ks:
        counts.add(check_integer("Each of ks", k, least=1))
        if k > search.n:
            raise ValueError(f"ks holds {k}, but X has only {search.n} rows. Ask for fewer clusters.")
    if not counts:
        raise ValueError("ks is empty. Give several numbers of clusters, such as range(2, 11).")
    if (needed := _ROWS_PER_CLUSTER.get(method, 0) * max(counts)) > search.sample_size:
        raise ValueError(
            f"method={method!r} needs {needed} rows for k = {max(counts)}, and has {search.sample_size}. "
            f"{'Raise sample_size' if search.sample_size < search.n else 'Ask for fewer clusters'}."
        )
    return sorted(counts)


def _confirmed(verdict: Verdict, search: Search) -> Verdict:
    if verdict.best_k is None or verdict.is_certain or beats_chance(search, verdict.best_k):
        return verdict
    return Verdict(None, f"k = {verdict.best_k} scores best, but does no better than on rows without any clusters.")
