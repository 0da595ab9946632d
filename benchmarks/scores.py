"""Scores of labels. A speed-up is scikit-learn's time over ours."""

from functools import partial

import numpy as np
from sklearn import metrics as peer

from anyclust import metrics

from .harness import Table, milliseconds


def peer_purity(true, pred):
    return peer.cluster.contingency_matrix(true, pred, sparse=True).max(axis=0).sum() / len(true)


def agreement(library, purity, true, pred):
    scores = (library.adjusted_rand_score, library.normalized_mutual_info_score, purity)
    return [score(true, pred) for score in scores]


AGREEMENT = partial(agreement, metrics, metrics.purity_score), partial(agreement, peer, peer_purity)
MACRO_F1 = tuple(partial(library.f1_score, average="macro", zero_division=0) for library in (metrics, peer))


def labellings(run, n, k):
    """Two labellings that agree on about 70 % of rows."""
    rng, n = np.random.default_rng(run.seed), min(n, 1000) if run.is_dry else n
    true = rng.integers(0, min(k, n // 4), n)
    return true, np.where(rng.random(n) < 0.7, true, rng.permutation(true))


def _compare(run, cases):
    table = Table("Labels", "Score", "ms", "scikit-learn", "Speed-up")
    for name, pair, scores in cases:
        for score, functions in scores.items():
            (ours, found), (theirs, expected) = (run.time(partial(function, *pair), 0.3) for function in functions)
            is_same = np.allclose(found, expected, rtol=0, atol=1e-9)
            run.check(is_same, f"{score} of {name}")
            table.row(
                f"{len(pair[0]):,} {name}", score, milliseconds(ours), milliseconds(theirs), f"{theirs / ours:.1f}"
            )


BOTH = {"ARI, NMI and purity": AGREEMENT, "Macro F1": MACRO_F1}


def targets(run):
    """Integer labels. Target: 10x for each."""
    _compare(run, ((f"integers, {k} distinct", labellings(run, 5_000_000, k), BOTH) for k in (10, 100)))


def kinds(run):
    """Other kinds and sizes of labels."""

    def cases():
        yield "integers, 5 distinct", labellings(run, 100, 5), BOTH
        yield "integers, up to 200,000 distinct", labellings(run, 5_000_000, 200_000), BOTH
        names = np.array([f"class {number}" for number in range(20)])
        yield "strings, 20 distinct", [names[labels] for labels in labellings(run, 1_000_000, 20)], BOTH

    _compare(run, cases())


def others(run):
    """The scores that do more than count."""
    adjusted = {"AMI": (metrics.adjusted_mutual_info_score, peer.adjusted_mutual_info_score)}
    curves = [
        lambda *pair, library=library: np.hstack(library.precision_recall_curve(*pair)) for library in (metrics, peer)
    ]
    true = labellings(run, 5_000_000, 2)[0]
    scored = true, np.random.default_rng(run.seed).normal(true)
    _compare(
        run,
        [
            ("integers, 100 distinct", labellings(run, 100_000, 100), adjusted),
            ("scores", scored, {"Precision-recall curve": curves}),
        ],
    )


SECTIONS = {"targets": targets, "kinds": kinds, "others": others}
