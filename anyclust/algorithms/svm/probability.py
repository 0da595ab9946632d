"""Probabilities from a kernel machine: Platt's sigmoid for each pair, coupled as by Wu, Lin and Weng (2004)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit

from anyclust.algorithms.svm.decisions import Decide, pairs_of
from anyclust.core.arrays import Array, HostArray, Space, to_host
from anyclust.core.block import Block
from anyclust.core.tiling import tiles

_FOLDS = 5
_LEAST_PROBABILITY = 1e-7
_MOST_STEPS, _LEAST_FALL = 100, 1e-10


def fit_sigmoids(
    block: Block, has_weight: HostArray, fit: Callable[[Block], Decide], rng: np.random.Generator
) -> HostArray:
    """Return each pair's slope and offset, as (2, pairs), from decision values on rows that were held out."""
    codes, count = to_host(block.targets), len(has_weight)
    weights = has_weight[codes] * (1.0 if block.weights is None else to_host(block.weights))
    firsts, seconds = pairs_of(count)
    pair_numbers = np.zeros((count, count), np.int64)
    pair_numbers[firsts, seconds] = pair_numbers[seconds, firsts] = np.arange(len(firsts))
    folds, values = _folds(codes, weights > 0, rng), np.zeros((block.n, count))
    for fold in np.unique(folds[weights > 0]):
        is_trained = (folds != fold) | (fold < 0)
        decide = fit(replace(block, weights=block.space.wide.put(weights * is_trained)))
        held = np.flatnonzero(folds == fold)
        for rows, tile in tiles(block.take(held), 8 * count * count):
            values[held[rows]] = np.take_along_axis(to_host(decide(tile)), pair_numbers[codes[held[rows]]], axis=1)
    members = [np.flatnonzero((codes == code) & (weights > 0)) for code in range(count)]
    pairs = zip(firsts, seconds, strict=True)
    return np.array([_fit_sigmoid(values[members[a], b], values[members[b], a]) for a, b in pairs]).T


def _folds(codes: HostArray, is_used: HostArray, rng: np.random.Generator) -> HostArray:
    """Deal each class out over the folds. A class's only row cannot be held out, and gets -1."""
    order = np.lexsort((rng.random(len(codes)), codes, is_used))
    folds = np.empty(len(codes), np.int64)
    folds[order] = np.arange(len(codes)) % _FOLDS
    return np.where(np.bincount(codes, is_used)[codes] == 1, -1, folds)


def _fit_sigmoid(positive: HostArray, negative: HostArray) -> HostArray:
    """Fit by Newton's method. The targets stop short of 0 and 1, so that separable classes have a finite slope."""
    if not (len(positive) and len(negative)):
        return np.array([-1e3, 0])  # A class without weight has a decision value of -1 against it.
    values, sizes = np.concatenate([positive, negative]), [len(positive), len(negative)]
    design = -np.stack([values, np.ones(len(values))])
    targets = np.repeat([(sizes[0] + 1) / (sizes[0] + 2), 1 / (sizes[1] + 2)], sizes)

    def loss(sigmoid: HostArray) -> float:
        return float(np.sum(np.logaddexp(0, sigmoid @ design) - targets * (sigmoid @ design)))

    sigmoid = np.array([0, np.log((sizes[1] + 1) / (sizes[0] + 1))])
    for _ in range(_MOST_STEPS):
        chances = expit(sigmoid @ design)
        pull, before = design @ (targets - chances), loss(sigmoid)
        step = np.linalg.lstsq(design * (chances * (1 - chances)) @ design.T, pull)[0]
        if step @ pull < _LEAST_FALL:
            break
        while loss(sigmoid + step) > before:
            step /= 2
        sigmoid = sigmoid + step
    return sigmoid


def probabilities(values: Array, wide: Space, sigmoids: HostArray, count: int) -> Array:
    """Return the (n, classes) probabilities whose ratios best match the pairs', in least squares."""
    xp, (firsts, seconds), rows = wide.xp, pairs_of(count), values.shape[0]
    chances = 0.5 - xp.tanh((values * wide.put(sigmoids[0]) + wide.put(sigmoids[1])) / 2) / 2
    chances = xp.minimum(xp.maximum(chances, _LEAST_PROBABILITY), 1 - _LEAST_PROBABILITY)
    places = np.full((count, count), 2 * len(firsts))
    places[firsts, seconds], places[seconds, firsts] = np.arange(2 * len(firsts)).reshape(2, -1)
    cells = xp.concat([chances, 1 - chances, wide.full((rows, 1), 0.0)], axis=1)
    wins = xp.reshape(xp.take(cells, wide.put(places.ravel()), axis=1), (rows, count, count))
    # Adding 1 throughout changes nothing where the sum is fixed, and makes the matrix definite.
    system = wide.put(np.eye(count)) * xp.sum(wins * wins, axis=1, keepdims=True) - wins * wins.mT + 1
    shares = xp.maximum(xp.linalg.solve(system, wide.full((rows, count, 1), 1.0))[:, :, 0], 0.0)
    # Least squares would lend a little even to a class that is sure to lose every pair.
    shares = xp.minimum(shares / xp.sum(shares, axis=1, keepdims=True), xp.max(wins, axis=2))
    return shares / xp.sum(shares, axis=1, keepdims=True)
