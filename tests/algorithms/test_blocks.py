"""Algorithms must not care how a row source cuts up the rows, or whether it keeps their memos."""

from contextlib import contextmanager
from functools import reduce
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs

from anyclust.core.block import Block
from anyclust.functional import gaussian_mixture, kmeans
from anyclust.rows import ResidentRows


class SplitRows(ResidentRows):
    def __init__(self, block, is_forgetful=False, passes_are_dear=False):
        super().__init__(block)
        edges = [0, 1, block.n // 3, block.n // 3 + 130, block.n]
        self.parts = [block.part(slice(*span)) for span in pairwise(edges)]
        self.is_forgetful, self.passes_are_dear, self.passes = is_forgetful, passes_are_dear, 0

    def results(self, measure):
        self.passes += 1
        if self.is_forgetful:
            self.forget()
        return [measure(part) for part in self.parts]

    def reduce(self, measure):
        return reduce(lambda a, b: a.merge(b), self.results(measure))

    def map(self, measure):
        return tuple(map(np.concatenate, zip(*self.results(measure), strict=True)))

    def view(self, change):
        self._block = change(self._block)
        self.parts = [change(part) for part in self.parts]
        return self

    def forget(self):
        for part in self.parts:
            part.memo.clear()


def serve(monkeypatch, rows):
    @contextmanager
    def open_rows(*_):
        with np.errstate(all="ignore"):
            yield rows

    for family in ("kmeans", "mixture"):
        monkeypatch.setattr(f"anyclust.algorithms.{family}.fit.open_rows", open_rows)


@pytest.mark.parametrize("is_forgetful", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, {"metric": "cosine"}, {"init": "random", "n_init": 1}, {"init": "farthest"}, {"init": "k-means||"},
     {"init": np.arange(60.0).reshape(20, 3)}],
)  # fmt: skip
def test_any_blocks_give_the_same_fit(monkeypatch, options, is_forgetful):
    X, _ = blobs(17_000, 3, 20, spread=0.2, dtype=np.float64)
    weights = np.random.default_rng(0).random(len(X))
    expected = kmeans(X, 20, sample_weight=weights, random_state=0, **options)
    serve(monkeypatch, SplitRows(Block(X, weights), is_forgetful))
    result = kmeans(X, 20, random_state=0, **options)
    assert_array_equal(result.labels, expected.labels)
    assert_allclose(result.centres, expected.centres, atol=1e-12)


def test_seeding_takes_few_passes_where_they_are_dear(monkeypatch):
    X, _ = blobs(5000, 2, 200)
    serve(monkeypatch, rows := SplitRows(Block(X), passes_are_dear=True))
    kmeans(X, 200, refine=False, max_iter=1, random_state=0)
    assert rows.passes <= 10


def test_a_bad_value_is_placed_in_the_whole_data(monkeypatch):
    X, _ = blobs(1000, 2, 3)
    X[900, 1] = np.nan
    serve(monkeypatch, SplitRows(Block(X)))
    with pytest.raises(ValueError, match="row 900, column 1"):
        kmeans(X, 3, random_state=0)


@pytest.mark.parametrize("init_params", ["kmeans", "split"])
def test_any_blocks_give_the_same_mixture(monkeypatch, init_params):
    X, _ = blobs(3000, 3, 4, spread=0.2, dtype=np.float64)
    weights = np.random.default_rng(0).random(len(X))
    expected = gaussian_mixture(X, 4, sample_weight=weights, init_params=init_params, random_state=0)
    serve(monkeypatch, SplitRows(Block(X, weights), is_forgetful=True))
    assert_allclose(
        gaussian_mixture(X, 4, init_params=init_params, random_state=0).covariances, expected.covariances, atol=1e-10
    )
