"""A file of every estimator, fitted, with what each then returned. Run this with a new file's name to write one."""

import sys

import numpy as np
import pandas as pd
from everything import PARAMETERS, make, sample

import anyclust

METHODS = ("predict", "transform", "predict_proba", "decision_function", "score_samples", "encode")


def fitted(name):
    X, y = sample(n=36)
    return make(name).fit(as_frame(X), y)


def as_frame(X):
    return pd.DataFrame(X, columns=["a", "b", "c"])


def results(model, X):
    return {method: np.asarray(getattr(model, method)(as_frame(X))) for method in METHODS if hasattr(model, method)}


def write(path):
    carrier = anyclust.KMeans()
    carrier.rows_ = sample(n=36)[0][:9] + np.array([0, 0, 1])
    carrier.models_ = {name: fitted(name) for name in PARAMETERS}
    carrier.results_ = {name: results(model, carrier.rows_) for name, model in carrier.models_.items()}
    anyclust.save(carrier, path)


if __name__ == "__main__":
    with anyclust.config(backend="portable"):
        write(sys.argv[1])
