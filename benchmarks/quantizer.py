"""Product quantisers on the CPU. A speed-up is faiss's time over ours."""

import importlib
import importlib.util
from functools import partial

import numpy as np

from anyclust import VectorQuantizer

from . import data
from .harness import Table, milliseconds


def _faiss_trained(X, subspaces, bits, seed):
    model = importlib.import_module("faiss").ProductQuantizer(X.shape[1], subspaces, bits)
    model.cp.max_points_per_centroid, model.cp.min_points_per_centroid, model.cp.seed = len(X), 1, seed
    model.train(X)
    return model


def _distortion(X, decoded):
    return np.square(X - decoded).sum(dtype=float) / len(X)


def _compare(run, cases):
    table = Table("Data", "Codes", "Fit, ms", "faiss", "Speed-up", "`encode`, speed-up", "Distortion over faiss's")
    for name, X, subspaces, bits in cases:
        model = VectorQuantizer(2**bits, n_subspaces=subspaces, random_state=run.seed)
        fitting, _ = run.time(partial(model.fit, X), 1)
        encoding, codes = run.time(partial(model.encode, X), 0.1)
        distortion = _distortion(X, model.decode(codes))
        run.check(abs(distortion / model.distortion_ - 1) < 1e-5, f"{name}: the distortion is not that of the codes")
        cells = ["not installed", "", "", ""]
        if importlib.util.find_spec("faiss"):
            training, peer = run.time(partial(_faiss_trained, X, subspaces, bits, run.seed), 1)
            computing, codes = run.time(partial(peer.compute_codes, X), 0.1)
            ratio = distortion / _distortion(X, peer.decode(codes))
            run.check(ratio < 1.02, f"{name}: the distortion is {ratio:.3f} of faiss's")
            cells = [milliseconds(training), f"{training / fitting:.1f}", f"{computing / encoding:.1f}", f"{ratio:.3f}"]
        table.row(f"{name}, {len(X):,} x {X.shape[1]}", f"{subspaces} x {2**bits}", milliseconds(fitting), *cells)


def real(run):
    """Default fits, with faiss given all rows. Target for SIFT in 16 x 256: 3, at a distortion no higher."""
    _compare(run, data.real(run, [("sift_photos", 16, 8), ("sift_photos", 32, 4), ("embeddings", 16, 8)]))


def shapes(run):
    """The same on generated rows."""
    rng = np.random.default_rng(run.seed)
    sizes = [(1500, 8, 2, 4)] if run.is_dry else [(5000, 64, 8, 8), (200_000, 16, 4, 8), (30_000, 96, 3, 10)]
    _compare(run, (("blobs", data.generate("blobs", n, d, 50, np.float32, rng), *rest) for n, d, *rest in sizes))


SECTIONS = {section.__name__: section for section in (real, shapes)}
