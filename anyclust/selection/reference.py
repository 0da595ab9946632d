"""Rows like the caller's, but with no clusters, to show what a score would be by chance."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from anyclust.core.arrays import HostArray, to_host
from anyclust.core.sparse import is_sparse
from anyclust.frames.fetching import as_host
from anyclust.frames.mixed import decode_table, read_table
from anyclust.metrics.distances import pairwise_distances
from anyclust.selection.measures import Measure, filled

_MOST_EMBEDDED_ROWS = 1000


def structureless(rows: Any, measure: Measure, rng: np.random.Generator) -> Iterator[Any]:
    """Yield sets of as many rows, without end.

    Numbers are uniform in a box along their principal axes. It has their variances and not their ranges,
    which would stretch the axes that have long tails, and make the others seem clustered.
    Categories, and the columns of sparse rows, are shuffled one column at a time.
    """
    if is_sparse(rows):
        return _shuffled_sparse(sparse.csc_array(rows), rng)
    if measure.name == "precomputed":
        distances = as_host(rows)
        return map(pairwise_distances, _in_box(_coordinates(distances, rng), len(distances), rng))
    if measure.categorical is not None and not len(np.atleast_1d(measure.categorical)) and measure.name != "prototypes":
        return _like_numbers(as_host(rows).astype(np.float64), measure.name, rng)
    return _like_table(rows, measure.categorical, rng)


def _like_numbers(numbers: HostArray, metric: str, rng: np.random.Generator) -> Iterator[HostArray]:
    if metric == "correlation":
        numbers -= numbers.mean(axis=1, keepdims=True)
    if metric in ("cosine", "correlation"):
        numbers /= np.linalg.norm(numbers, axis=1, keepdims=True)
    boxes = _in_box(numbers, len(numbers), rng)
    # These metrics are undefined outside the range that the data keeps to.
    is_bounded = metric in ("haversine", "jensenshannon", "braycurtis", "callable")
    return (np.clip(box, numbers.min(axis=0), numbers.max(axis=0)) if is_bounded else box for box in boxes)


def _like_table(rows: Any, categorical: Any, rng: np.random.Generator) -> Iterator[Any]:
    encoded, schema = read_table(rows, categorical)
    values, is_number = to_host(encoded), ~schema["is_categorical"]
    numbers = filled(values[:, is_number])
    # Columns of a table have their own units, and the largest would set the axes.
    scales = np.where(np.ptp(numbers, axis=0) > 0, numbers.std(axis=0), 1)
    for box in _in_box(numbers / scales, len(values), rng):
        drawn = rng.permuted(values, axis=0)
        drawn[:, is_number] = box * scales
        yield decode_table(drawn, schema)


def _in_box(points: HostArray, count: int, rng: np.random.Generator) -> Iterator[HostArray]:
    middle = points.mean(axis=0)
    _, lengths, axes = np.linalg.svd(points - middle, full_matrices=False)
    sides = axes * (lengths * np.sqrt(count / len(points)))[:, None]
    while True:
        cube = rng.random((count, len(axes)))
        # Chance correlations would add to those that the rows already have, so they are taken out.
        yield middle + np.linalg.qr(cube - cube.mean(axis=0)).Q @ sides


def _coordinates(distances: HostArray, rng: np.random.Generator) -> HostArray:
    """Place some of the rows so that they have about these distances: classical scaling."""
    kept = rng.permutation(len(distances))[:_MOST_EMBEDDED_ROWS]
    products = -0.5 * distances[np.ix_(kept, kept)].astype(np.float64) ** 2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(products)
    # What is no larger than the negative variances comes from the metric's not being Euclidean.
    is_real = variances >= min(max(-variances[0], 1e-9 * variances[-1]), variances[-1])
    points: HostArray = axes[:, is_real] * np.sqrt(variances[is_real])
    return points


def _shuffled_sparse(columns: Any, rng: np.random.Generator) -> Iterator[Any]:
    """Deal the stored cells out to the rows again, so that each row and each column keeps its number of them."""
    while True:
        cells = (columns.data, rng.permutation(columns.indices), columns.indptr)
        drawn = sparse.csc_array(cells, shape=columns.shape).tocsr()
        drawn.sum_duplicates()
        yield drawn
