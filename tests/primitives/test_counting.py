import math
from collections import defaultdict

import numpy as np
import pytest

import anyclust
from anyclust.core.counts import Counts
from anyclust.primitives.counting import count_pairs, number_labels

N = 9001  # enough for the kernels


def columns(kind):
    rng = np.random.default_rng(0)
    few, other = rng.integers(-3, 4, N), rng.integers(0, 5, N)
    stray = other.copy()
    stray[1] = 900
    return {
        "few": (few, other),
        "small": (few[:7], other[:7]),
        "one row": (few[:1], other[:1]),
        "strided": (np.stack([few, other], axis=1)[::-1, 0], other),
        "a label that a sample misses": (few, stray),
        "the ends of a type": ((few * 42).astype(np.int8), other > 2),
        "huge": (np.uint64(2**64 - 1) - other.astype(np.uint64), np.int64(-(2**63)) + other),
        "gappy": (few * 2**61, other * 1000),
        "floats": (np.where(other > 2, -1.0, 1.0) * few / 4, other),
        "scores": (other > 2, rng.normal(size=N).round(3)),
        "many": (rng.permutation(N), rng.integers(0, 3000, N) * 2**40),
        "big-endian": (few.astype(">i8"), other),
    }[kind]


def as_dict(counts):
    pairs = zip(counts.firsts[counts.rows].tolist(), counts.seconds[counts.columns].tolist(), strict=True)
    return dict(zip(pairs, counts.amounts.tolist(), strict=True))


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    "kind",
    [
        *("few", "small", "one row", "strided", "a label that a sample misses", "the ends of a type"),
        *("huge", "gappy", "floats", "scores", "many", "big-endian"),
    ],
)
def test_pairs_are_counted_as_a_dictionary_would(place, kind, is_weighted):
    first, second = columns(kind)
    weights = np.random.default_rng(1).random(len(first)) * (np.arange(len(first)) % 3) if is_weighted else None
    if is_weighted:
        weights[np.argmin(first)] = 1e30
    terms = defaultdict(list)
    for row, pair in enumerate(zip(first.tolist(), second.tolist(), strict=True)):
        terms[pair].append(weights[row] if is_weighted else 1)
    put = place.space.wide.put
    counts = count_pairs(put(first), put(second), put(weights) if is_weighted else None)
    assert list(as_dict(counts)) == sorted(terms)
    np.testing.assert_allclose(counts.amounts, [math.fsum(terms[pair]) for pair in sorted(terms)], rtol=1e-13)
    assert counts.amounts.dtype == (np.float64 if is_weighted else np.int64)
    assert counts.firsts.tolist() == sorted(set(first.tolist()))
    assert counts.seconds.tolist() == sorted(set(second.tolist()))


@pytest.mark.parametrize("dtype", ["U5", "U6", "i8", "M8[s]"])
@pytest.mark.parametrize("distinct", [3, 5000])
def test_labels_are_numbered_as_by_sorting(dtype, distinct):
    labels = np.random.default_rng(0).integers(0, distinct, 2 * N).astype(dtype)
    for view in (labels, labels[::-2]):
        found, codes = number_labels(view)
        np.testing.assert_array_equal(found, np.unique(view), strict=True)
        np.testing.assert_array_equal(found[codes], view)


@pytest.mark.parametrize("kind", ["few", "many", "floats"])
def test_parts_merge_into_the_whole(kind):
    first, second = columns(kind)
    merged = count_pairs(first[:3], second[:3]).merge(count_pairs(first[3:], second[3:]))
    assert list(as_dict(merged).items()) == list(as_dict(count_pairs(first, second)).items())


def test_counts_stay_exact_beyond_float64():
    counts = Counts.from_cells(np.array([7]), np.array([8]), np.array([0]), np.array([2**60 + 1]))
    assert counts.merge(counts).row_totals().tolist() == [2**61 + 2]


def test_weights_add_up_alike_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    first, second, weights = rng.integers(0, 4, 300_000), rng.integers(0, 4, 300_000), rng.random(300_000)
    results = []
    for threads in (1, 3):
        with anyclust.config(threads=threads):
            results.append(count_pairs(first, second, weights).amounts)
    np.testing.assert_array_equal(*results)
    np.testing.assert_allclose(results[0], np.bincount(4 * first + second, weights), rtol=1e-12)
