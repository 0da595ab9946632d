"""Support vector machines on the CPU. A speed-up is the fastest peer's time over ours."""

import gzip
import importlib.util
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import svm as reference
from sklearn.metrics.pairwise import pairwise_kernels

from anyclust import SVC, LinearSVC

from . import data
from .harness import Table, milliseconds


def _load(run, name):
    if name == "fashion-mnist":
        packed = Path("/usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz").read_bytes()
        X, y = data.fashion()[:20_000] / np.float32(255), np.frombuffer(gzip.decompress(packed), np.uint8, 20_000, 8)
    else:
        file = data.from_folder(run, name)
        X, y = file["X"], file["y"]
    return (X[:300], y[:300]) if run.is_dry else (X, y)


def _generate(n, d, k, dtype, rng):
    """Two overlapping blobs for each class, so that no plane separates them well."""
    middles, blobs = rng.normal(0, 2 / d**0.5, (2 * k, d)), rng.integers(2 * k, size=n)
    return (middles[blobs] + rng.standard_normal((n, d), np.float32)).astype(dtype), blobs % k


def _shapes(run, least, most, bearable):
    rng = np.random.default_rng(run.seed)
    for position in range(1 if run.is_dry else 6):
        n = d = k = np.inf
        while not (n * d * k < 1e5 if run.is_dry else bearable(n, d, k)):
            n, d, k = np.exp(rng.uniform(np.log(least), np.log(most))).round().astype(int).tolist()
        dtype = (np.float64, np.float32)[position % 2]
        X, y = _generate(n + 2000, d, k, dtype, rng)
        yield f"blobs {dtype.__name__}, {n:,} x {d}, {k} classes", X[:n], y[:n], X[n:]


def _kernel_peers(run, with_libsvm):
    peers = {"scikit-learn": reference.SVC}
    if run.is_dry or not importlib.util.find_spec("sklearnex"):
        return peers
    return {"intelex": importlib.import_module("sklearnex.svm").SVC} | (peers if with_libsvm else {})


def _dual_objective(model):
    """Of a two-class RBF model."""
    coefs, vectors = model.dual_coef_[0].astype(float), model.support_vectors_.astype(float)
    return np.abs(coefs).sum() - coefs @ pairwise_kernels(vectors, metric="rbf", gamma=model.gamma) @ coefs / 2


def _primal_objective(model, X, y):
    signs = np.where(y[:, None] == model.classes_[-len(model.coef_) :], 1, -1)
    losses = np.maximum(1 - signs * (X @ model.coef_.T + model.intercept_), 0) ** (1 if model.loss == "hinge" else 2)
    return model.C * losses.sum() + (np.sum(model.coef_**2) + np.sum(model.intercept_**2)) / 2


def _race(run, makers, work, budget):
    """Return our time and result, then the fastest peer's name, time and result."""
    with warnings.catch_warnings(action="ignore"):
        timings = [(name, *run.time(partial(work, make), budget)) for name, make in makers.items()]
    return *timings[0][1:], *min(timings[1:], key=lambda timing: timing[1])


def _kernel_row(run, table, name, X, y, held_out, target, *, predicts=False, with_libsvm=False):
    gamma = float(1 / (X.shape[1] * X.var()))

    def work(make):
        model = make(C=10, gamma=gamma).fit(X, y)
        return model, predicts and model.predict(held_out)

    ours, (model, _), peer, theirs, (other, _) = _race(run, {"": SVC, **_kernel_peers(run, with_libsvm)}, work, 0.3)
    agreement = np.mean(model.predict(held_out[:4000]) == other.predict(held_out[:4000]))
    run.check(agreement >= 0.995, f"{name}: {agreement:.2%} of predictions agree")
    if len(model.classes_) == 2 and len(model.support_) < 6000:
        run.check(_dual_objective(model) > (1 - 1e-3) * _dual_objective(other), f"{name}: the objective falls short")
    table.row(
        name, milliseconds(ours), f"{peer} {milliseconds(theirs)}", f"{theirs / ours:.1f}", target, f"{agreement:.2%}"
    )


def _linear_row(run, table, name, X, y, target, loss="squared_hinge"):
    makers = {"": LinearSVC, "scikit-learn": reference.LinearSVC}
    ours, model, peer, theirs, other = _race(run, makers, lambda make: make(loss=loss).fit(X, y), 0.3)
    ratio = _primal_objective(model, X, y) / _primal_objective(other, X, y)
    run.check(ratio < 1 + 1e-3, f"{name}: the objective is {ratio} of liblinear's")
    if loss != "hinge":
        run.check(np.mean(model.predict(X) == other.predict(X)) >= 0.995, f"{name}: predictions differ")
    table.row(
        name, milliseconds(ours), f"{peer} {milliseconds(theirs)}", f"{theirs / ours:.1f}", target, f"{ratio:.5f}"
    )


def _table(last):
    return Table("Work", "ms", "Fastest peer", "Speed-up", "Target", last)


def kernel(run):
    """RBF `SVC` with C = 10. Letter is fitted whole, and its predictions are compared on jittered rows."""
    table = _table("Same predictions")
    for name, (X, y) in data.available([("uci_letter",), ("fashion-mnist",)], partial(_load, run)):
        if name == "uci_letter":
            unseen = X + np.random.default_rng(run.seed).uniform(-0.5, 0.5, X.shape)
            _kernel_row(run, table, "letter, 26 classes", X, y, unseen, 2, with_libsvm=True)
            _kernel_row(run, table, "letter, A-M against N-Z", X, (y < 13).astype(int), unseen, 2)
        else:
            half, title = len(X) // 2, "Fashion-MNIST float32, fit and predict 10,000 rows each"
            _kernel_row(run, table, title, X[:half], y[:half], X[half:], 3, predicts=True)


def linear(run):
    """`LinearSVC`. The last column is our objective over liblinear's, so below 1 is better."""
    table = _table("Objective")
    for _, (X, y) in data.available([("uci_letter",)], partial(_load, run)):
        _linear_row(run, table, "letter", X, y, 3)
        _linear_row(run, table, "letter, A-M against N-Z, plain hinge", X, y < 13, "", "hinge")
    shapes = _shapes(run, [500, 2, 2], [1e6, 5000, 20], lambda n, d, k: 1e5 < n * (d + 10) * (k - 1) < 2e7)
    for name, X, y, _ in shapes:
        _linear_row(run, table, name, X, y, 2)


def shapes(run):
    """RBF `SVC` with C = 10 on generated shapes: a fit, and a prediction of 2,000 rows."""
    table = _table("Same predictions")
    for name, X, y, held_out in _shapes(run, [500, 2, 2], [30_000, 1000, 20], lambda n, d, k: n * n * (d + 30) < 4e9):
        _kernel_row(run, table, name, X, y, held_out, 2, predicts=True, with_libsvm=len(X) < 4000)


def small(run):
    """Fits of 100 rows."""
    table = _table("Same predictions, or objective")
    for k in (2, 5):
        X, y = _generate(1100, 8, k, np.float64, np.random.default_rng(run.seed))
        _kernel_row(run, table, f"SVC, {k} classes", X[:100], y[:100], X[100:], 1, with_libsvm=True)
        _linear_row(run, table, f"LinearSVC, {k} classes", X[:100], y[:100], 1)
        _linear_row(run, table, f"LinearSVC, {k} classes, plain hinge", X[:100], y[:100], 1, "hinge")


SECTIONS = {section.__name__: section for section in (kernel, linear, shapes, small)}
