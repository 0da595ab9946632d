"""One library's part of a GPU benchmark. It prints a line of JSON per answer. A dry run uses the CPU."""

import importlib
import json
import os
import sys
import time
import warnings
from functools import partial

import numpy as np

import anyclust
from anyclust.core.arrays import HOST, to_host
from anyclust.core.devices import cuda_names, cuda_space

from . import data

FEW, MANY = 2, 12


class Bench:
    def __init__(self, seed, is_dry, library=None, shapes=(), kinds=()):
        self.kinds = kinds
        self.seed, self.is_dry, self.library, self.shapes = seed, is_dry, library, shapes
        self.space = HOST if is_dry else cuda_space()

    def time(self, work, repeats=3):
        times = []
        for _ in range(repeats):
            self.wait()
            start = time.perf_counter()
            result = work()
            self.wait()
            times.append(time.perf_counter() - start)
        return min(times), result

    def wait(self):
        if not self.is_dry:
            self.space.device.synchronize()

    def cases(self):
        for n, d, k, dtype in self.shapes:
            kind = "noise" if self.is_dry else "blobs"  # A toy set of blobs would converge at once.
            yield data.generate(kind, n, d, k, np.float32, np.random.default_rng(self.seed)).astype(dtype), k

    def inertia(self, X, centres):
        distances = anyclust.functional.nearest(self.space.put(X), centres).distances
        return float(np.square(to_host(distances), dtype=float).sum())

    def ceilings(self):
        side = 256 if self.is_dry else 8192
        square = self.space.put(np.random.default_rng(0).random((side, side), np.float32), "float16")
        long = self.space.full(8 * side * side, 1.0, "float32")
        copying, multiplying = self.time(long.copy, 5)[0], self.time(lambda: square @ square, 5)[0]
        name = "no GPU (dry run)" if self.is_dry else cuda_names()[self.space.device.id]
        yield {"name": name, "bytes": 2 * long.nbytes / copying, "flops": 2 * side**3 / multiplying}

    def iterations(self):
        """The difference between a short run and a long one leaves out each library's set-up."""
        for X, k in self.cases():
            lloyd = self.our_lloyd(X, k) if self.library in ("auto", "portable") else self.peer_lloyd(X, k)
            (short, (_, few)), (long, (centres, many)) = (self.time(partial(lloyd, count)) for count in (FEW, MANY))
            yield {"seconds": max(long - short, 1e-9) / (many - few), "inertia": self.inertia(X, centres)}

    def our_lloyd(self, X, k):
        rows = self.space.put(X)

        def lloyd(count):
            with anyclust.config(backend=self.library):
                result = anyclust.functional.kmeans(rows, k, init=rows[:k], max_iter=count, tol=0)
            return result.centres, result.n_iter

        return lloyd

    def peer_lloyd(self, X, k):
        torch, library = importlib.import_module("torch"), importlib.import_module(self.library)
        rows = torch.from_numpy(X).to("cpu" if self.is_dry else "cuda")[None]
        run = library.flash_kmeans if self.library == "flashlib" else getattr(library, "batch_kmeans_Euclid", None)

        def lloyd(count):
            if self.library == "fastkmeans":  # It takes only host arrays.
                model = library.FastKMeans(X.shape[1], k, niter=count, tol=-1, gpu=not self.is_dry)
                model.train(X.astype(np.float32))
                return model.centroids, count
            _, centres, done = run(rows, k, max_iters=count, tol=0.0, init_centroids=rows[:, :k].clone())
            return centres[0], done

        return lloyd

    def mixture(self):
        os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads it when it is first imported.
        sklearn, mixture = importlib.import_module("sklearn"), importlib.import_module(".mixture", __package__)
        is_peer = self.library == "sklearn-gpu"
        for (X, k), kind in zip(self.cases(), self.kinds, strict=True):
            start = {
                name: self.space.put(value) for name, value in mixture.starting_values(X, k, kind, self.seed).items()
            }
            make = mixture.PeerMixture if is_peer else anyclust.GaussianMixture
            model, rows = (
                make(k, covariance_type=kind, **mixture.TEN_ITERATIONS, **start, init_params="random"),
                self.space.put(X),
            )
            with sklearn.config_context(array_api_dispatch=is_peer), warnings.catch_warnings(action="ignore"):
                seconds, _ = self.time(partial(model.fit, rows), 2)
                yield {"seconds": seconds, "score": float(model.score(rows))}

    def fit(self):
        for X, k in self.cases():
            if self.library == "sklearn":
                model, rows, repeats = importlib.import_module("sklearn.cluster").KMeans(k), X, 1
            else:
                model, rows, repeats = anyclust.KMeans(k), self.space.put(X), 2
            seconds, _ = self.time(partial(model.set_params(random_state=self.seed).fit, rows), repeats)
            yield {"seconds": seconds, "inertia": float(model.inertia_)}


if __name__ == "__main__":
    for answer in getattr(Bench(**json.loads(sys.argv[2])), sys.argv[1])():
        print(json.dumps(answer), flush=True)
