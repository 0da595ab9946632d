"""k-modes, k-prototypes and k-medoids on the CPU. A speed-up is the peer's time over ours."""

import importlib
import importlib.util
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from anyclust import KMedoids, KModes, KPrototypes

from . import data
from .harness import Table, describe, milliseconds


def _peer(module, name):
    return getattr(importlib.import_module(module), name) if importlib.util.find_spec(module.split(".")[0]) else None


def _tables(run, cases):
    """Yield (name, frame without its class column, k)."""

    def load(name):
        if run.folder is None:
            raise FileNotFoundError("needs --data")
        frame = pd.read_csv(run.folder / f"{name}.csv").drop(columns=["edibility", "income", "Class"], errors="ignore")
        return frame[:300] if run.is_dry else frame

    return data.available(cases[:1] if run.is_dry else cases, load)


def _generated(run, n, categories, numbers, k):
    """Return a frame of k groups, in which half the categories are noise."""
    rng, n = np.random.default_rng(run.seed), 200 if run.is_dry else n
    groups, words = rng.integers(k, size=n), np.array([f"word {i}" for i in range(12)])
    codes = np.where(
        rng.random((n, categories)) < 0.5,
        rng.integers(12, size=(n, categories)),
        rng.integers(12, size=(k, categories))[groups],
    )
    values = rng.normal(0, 2, (k, numbers))[groups] + rng.standard_normal((n, numbers))
    columns = {f"c{j}": words[codes[:, j]] for j in range(categories)} | {f"x{j}": values[:, j] for j in range(numbers)}
    return "generated", pd.DataFrame(columns), k


def _row(run, table, title, ours, peer=None, slack=0.0):
    """`ours` and `peer` are seconds and cost."""
    cells = ["", "", ""]
    if peer is not None:
        cells = [milliseconds(peer[0]), f"{peer[0] / ours[0]:,.1f}", f"{ours[1] / peer[1]:.4f}"]
        run.check(run.is_dry or ours[1] <= peer[1] * (1 + slack + 1e-9), f"{title}: cost {ours[1]}, against {peer[1]}")
    table.row(title, milliseconds(ours[0]), *cells)


def _timed_cost(run, fit, attribute="cost_"):
    seconds, model = run.time(fit, 0.5)
    return seconds, getattr(model, attribute)


def modes(run):
    """Default fits from a frame, beside kmodes with its defaults. Target: 50 on mushroom, at no higher cost."""
    table, peer = Table("Data", "ms", "kmodes", "Speed-up", "Cost / kmodes's"), _peer("kmodes.kmodes", "KModes")
    for name, frame, k in [*_tables(run, [("mushroom", 10), ("soybean_large", 19)]), _generated(run, 5000, 30, 0, 20)]:
        ours = _timed_cost(run, partial(KModes(k, random_state=run.seed).fit, frame))
        # kmodes refuses missing values.
        theirs = peer and _timed_cost(run, partial(peer(k, random_state=run.seed).fit, frame.fillna(-1)))
        _row(run, table, describe(name, frame, k), ours, theirs)


def prototypes(run):
    """The same with numbers. kmodes gets one start, and standardised numbers, which makes its weighting ours.

    Target: 200 on adult, at no higher cost.
    """
    table = Table("Data", "ms", "kmodes", "Speed-up", "Cost / kmodes's")
    peer = _peer("kmodes.kprototypes", "KPrototypes")
    for name, frame, k in [*_tables(run, [("adult", 8)]), _generated(run, 2000, 6, 4, 5)]:
        ours = _timed_cost(run, partial(KPrototypes(k, random_state=run.seed).fit, frame))
        numbers = frame.select_dtypes("number")
        scaled = frame.assign(**(numbers / numbers.std(ddof=0)))
        categorical = np.flatnonzero(~frame.columns.isin(numbers.columns)).tolist()
        theirs = peer and _timed_cost(
            run, partial(peer(k, n_init=1, random_state=run.seed).fit, scaled, categorical=categorical)
        )
        _row(run, table, describe(name, frame, k), ours, theirs)


def medoids(run):
    """Beside kmedoids's FasterPAM, distances included. Target: 3 on letter, with a loss within 0.5 %."""
    table, peer = Table("Data", "ms", "kmedoids", "Speed-up", "Loss / kmedoids's"), _peer("kmedoids", "KMedoids")
    sizes = {"uci_letter": 10_000, "sift_photos": 5000, "sipu_a3": 7500}
    real = data.real(run, [("uci_letter", 26), ("sift_photos", 100), ("sipu_a3", 50)], np.float64)
    blobs = data.generate("blobs", 200 if run.is_dry else 1000, 8, 10, np.float64, np.random.default_rng(run.seed))
    for name, X, k in [*((name, X[: sizes[name]], k) for name, X, k in real), ("blobs", blobs, 10)]:
        seconds, model = run.time(partial(KMedoids(k, random_state=run.seed).fit, X), 0.5)
        run.check(np.isclose(model.inertia_, cdist(X, model.cluster_centers_).min(axis=1).sum()), f"{name}: inertia")
        theirs = peer and _timed_cost(
            run, partial(peer(k, metric="euclidean", random_state=run.seed).fit, X), "inertia_"
        )
        loss = model.inertia_
        if theirs and X is blobs:  # Both libraries end in one of several minima, up to 2 % apart, so take means.
            loss, expected = (
                np.mean([kind(k, metric="euclidean", random_state=seed).fit(X).inertia_ for seed in range(20)])
                for kind in (KMedoids, peer)
            )
            theirs = theirs[0], expected
        _row(run, table, describe(name, X, k), (seconds, loss), theirs, slack=0.005)


def large(run):
    """Sizes that the peers cannot bear."""
    table, frame = Table("Work", "ms"), _generated(run, 1_000_000, 12, 4, 20)[1]
    words, X = frame.select_dtypes(exclude="number"), frame.select_dtypes("number").to_numpy()
    for name, model, rows in [
        ("k-modes", KModes(20), words),
        ("k-prototypes", KPrototypes(20), frame),
        ("k-medoids, `sample_size=5000`", KMedoids(20, sample_size=5000), X),
    ]:
        seconds, _ = run.time(partial(model.set_params(random_state=run.seed).fit, rows), 0)
        table.row(describe(name, rows, 20), milliseconds(seconds))


SECTIONS = {section.__name__: section for section in (modes, prototypes, medoids, large)}
