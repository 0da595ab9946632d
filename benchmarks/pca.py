"""PCA and scaling on the CPU. A speed-up is scikit-learn's time over ours."""

import json
from functools import partial

import numpy as np
from sklearn.decomposition import PCA as PeerPCA
from sklearn.preprocessing import StandardScaler as PeerScaler

from anyclust import PCA, StandardScaler

from . import data
from .harness import Table, milliseconds


def _table():
    return Table("Data", "Model", "Fit, ms", "scikit-learn", "Speed-up", "`transform`", "Error", "scikit-learn's")


def _true_variances(X, model):
    """Work in float64, from the covariance of the columns or, for wide rows, the products of the rows."""
    centred = X - X.mean(axis=0, dtype=float)
    if isinstance(model, StandardScaler):
        return np.einsum("ij,ij->j", centred, centred) / len(X)
    products = centred.T @ centred if len(X) > X.shape[1] else centred @ centred.T
    return np.linalg.eigvalsh(products)[::-1] / (len(X) - 1)


def _compare(run, table, name, X, count):
    """Time PCA with `count` components, or the scaler if that is 0."""
    models = [make(count, random_state=run.seed) for make in (PCA, PeerPCA)]
    models = models if count != 0 else [StandardScaler(), PeerScaler()]
    fits = [run.time(partial(model.fit, X), 0.8)[0] for model in models]
    uses = [run.time(partial(model.transform, X), 0.5)[0] for model in models]
    truth, errors = _true_variances(X, models[0]), []
    for model in models:
        variances = model.var_ if count == 0 else model.explained_variance_
        errors.append(np.abs(variances / truth[: len(variances)] - 1).max())
    allowed = 1e-9 if X.dtype == np.float64 else 1e-4
    run.check(errors[0] < max(allowed, errors[1]), f"{name}: a variance is wrong by {errors[0]:.1e}")
    table.row(
        f"{name}, {len(X):,} x {X.shape[1]:,}, {X.dtype}",
        "scaler" if count == 0 else f"PCA({'' if count is None else count})",
        *map(milliseconds, fits),
        *(f"{peer / ours:.1f}" for ours, peer in (fits, uses)),
        *(f"{error:.0e}" for error in errors),
    )


def images(run):
    """The error is the worst relative one of a kept variance. Target: level, while right in float32."""
    table = _table()
    for name, X in data.real(run, [("fashion-mnist",)]):
        for count in (50,) if run.is_dry else (50, 0.99, None):
            _compare(run, table, name, X, count)


def tall(run):
    """Many narrow rows, a hundred deviations from the origin. Target: 2."""
    table, rng = _table(), np.random.default_rng(run.seed)
    for dtype in (np.float32, np.float64):
        X = data.generate("blobs", 2000 if run.is_dry else 5_000_000, 16, 8, dtype, rng)
        X += 200
        for count in (4, 0):
            _compare(run, table, "blobs", X, count)


def shapes(run):
    """Small, square and wide rows, whose variances fall as 1 / rank."""
    table, rng = _table(), np.random.default_rng(run.seed)
    cases = [(100, 5, 2, np.float64), (100, 5, 0, np.float64), (20_000, 100, 10, np.float64)]
    cases += [(2000, 1000, 20, np.float64), (300, 20_000, 10, np.float32), (4000, 3000, 10, np.float32)]
    for n, d, count, dtype in cases[:2] if run.is_dry else cases:
        X = rng.standard_normal((n, d), dtype) * rng.permutation(np.arange(1, d + 1, dtype=dtype) ** -0.5)
        _compare(run, table, "normal", X, count)


def published(run):
    """`PCA(scale=True)` beside R's `prcomp(USArrests, scale=TRUE)`, whose signs are arbitrary."""

    def load(name):
        if run.folder is None:
            raise FileNotFoundError("needs --data")
        X = np.loadtxt(run.folder / f"{name}.csv", delimiter=",", skiprows=1, usecols=range(1, 5))
        return X, json.loads((run.folder / "reference_values.json").read_text())["pca"]

    table = Table("Solver", "Largest difference: deviations", "Proportions", "Rotation")
    for _, (X, reference) in data.available([("usarrests",)], load):
        rotation = np.array(list(reference["rotation"].values())).T
        for solver in ("covariance_eigh", "full", "randomized"):
            model = PCA(scale=True, svd_solver=solver, random_state=run.seed).fit(X)
            gaps = [
                np.abs(model.explained_variance_**0.5 - reference["sdev"]).max(),
                np.abs(model.explained_variance_ratio_ - reference["proportion_of_variance"]).max(),
                np.abs(model.components_ - rotation * np.sign(np.vecdot(rotation, model.components_))[:, None]).max(),
            ]
            run.check(max(gaps) < 1e-7, f"USArrests, {solver}: {gaps}")
            table.row(solver, *(f"{gap:.0e}" for gap in gaps))


SECTIONS = {section.__name__: section for section in (images, tall, shapes, published)}
