"""Fitting a kernel machine: one two-class problem for each pair of classes."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from anyclust.algorithms.svm.classes import class_weights, require_two_classes
from anyclust.algorithms.svm.decisions import Decide, Expansion, pairs_of
from anyclust.algorithms.svm.framing import choose_kernel, float32_error, may_use_float32, overflow_error
from anyclust.algorithms.svm.matrices import Computed, Given, matrix_of
from anyclust.algorithms.svm.options import KernelOptions
from anyclust.algorithms.svm.probability import fit_sigmoids
from anyclust.algorithms.svm.working_sets import WORKING_ROWS, Solution, WorkingSets
from anyclust.core.arrays import HOST, HostArray, to_host
from anyclust.core.block import Block
from anyclust.core.checks import check_seed
from anyclust.core.config import settings
from anyclust.core.memory import require_memory
from anyclust.core.similarity import LINEAR, Similarity
from anyclust.host import smo

_SMALL_ROWS = 1024  # up to which the whole matrix is made at once
_SMALL_CLASS, _BAND_ROWS = 64, 256  # Pairs of such classes take less time to solve than to set up one by one.
_SMALL_WORK = 200_000_000  # rows visited in one call to the host, which cannot be interrupted
_STEPS_PER_ROW, _LEAST_STEPS = 100, 10_000_000


class KernelFit(NamedTuple):
    """In each pair, the earlier class is the positive one. The arrays are on the host."""

    support: HostArray  # (m,) in order of class
    counts: HostArray  # (k,)
    coefs: HostArray  # (k - 1, m): a vector's coefficient against each other class
    intercepts: HostArray  # (pairs,)
    steps: HostArray  # (pairs,)
    class_weight: HostArray
    gamma: float
    limit: int
    is_converged: bool
    sigmoids: HostArray | None = None  # (2, pairs), for probabilities


class _Problem(NamedTuple):
    block: Block
    order: HostArray  # the rows that have weight, by class
    starts: HostArray  # (k + 1,) of the classes in `order`
    caps: HostArray  # the most that each coefficient may be, in that order
    limit: int


class _Progress(NamedTuple):
    coefs: HostArray  # (k - 1, len(order))
    results: HostArray  # (3, pairs): intercept, steps and gap


def fit_kernel_machine(block: Block, classes: HostArray, options: KernelOptions) -> KernelFit:
    """`block.targets` numbers the `classes`. For a precomputed or callable kernel, `block` is its matrix."""
    count = len(classes)
    require_memory(HOST, 2 * (count - 1) * (block.n + 2 * count), "float64", what=f"A machine of {count:,} classes")
    weights = class_weights(options.class_weight, classes, np.bincount(to_host(block.targets), minlength=count))
    fit_rows = partial(_fit, weights, options, *choose_kernel(block, options))

    def decider(fold: Block) -> Decide:
        fit = fit_rows(fold)
        expansion = Expansion(fit.counts, fit.coefs, fit.intercepts)
        if options.is_given:
            return expansion.by_matrix(fit.support)
        return expansion.by_kernel(block.take(fit.support), options.kernel, fit.gamma, options.coef0, options.degree)

    fit = fit_rows(block)
    if not options.probability:
        return fit
    return fit._replace(sigmoids=fit_sigmoids(block, weights > 0, decider, check_seed(options.random_state)))


def _fit(
    weights: HostArray,
    options: KernelOptions,
    gamma: float,
    kernel: Similarity | None,
    squares: HostArray,
    block: Block,
) -> KernelFit:
    codes, count = to_host(block.targets), len(weights)
    problem = _pose(block, codes, weights, options)
    progress = _Progress(np.zeros((count - 1, len(problem.order))), np.full((3, math.comb(count, 2)), math.inf))
    for classes in _small_sets(np.diff(problem.starts)):
        _solve_together(problem, classes, kernel, options.tol, progress)
    _solve_in_turn(problem, kernel, squares, options, progress)
    is_support = progress.coefs.any(axis=0)
    support, (intercepts, steps, gaps) = problem.order[is_support], progress.results
    counts, coefs = np.bincount(codes[support], minlength=count), np.ascontiguousarray(progress.coefs[:, is_support])
    if kernel is not None and kernel.form == LINEAR:
        normals = Expansion(counts, coefs, intercepts).normals(HOST.put(block.take(support).values, "float64"))
        intercepts -= normals @ to_host(kernel.origin)
    _settle_absent(intercepts, np.diff(problem.starts) > 0)
    if not (np.isfinite(coefs).all() and np.isfinite(intercepts).all()):
        raise overflow_error()
    is_converged = bool((gaps < options.tol).all() and steps.max() < problem.limit)
    return KernelFit(support, counts, coefs, intercepts, steps, weights, gamma, problem.limit, is_converged)


def _pose(block: Block, codes: HostArray, weights: HostArray, options: KernelOptions) -> _Problem:
    shares = weights[codes] if block.weights is None else weights[codes] * to_host(block.weights)
    order = np.flatnonzero(shares)
    order = order[np.argsort(codes[order], stable=True)]
    sizes = np.bincount(codes[order], minlength=len(weights))
    require_two_classes(sizes)
    limit = options.max_iter if options.max_iter >= 0 else max(_LEAST_STEPS, _STEPS_PER_ROW * block.n)
    return _Problem(block, order, np.concatenate([[0], np.cumsum(sizes)]), options.C * shares[order], limit)


def _small_sets(sizes: HostArray) -> Iterator[HostArray]:
    """Yield sets of classes that have few rows in all. Any two small classes meet in one."""
    if sizes.sum() <= _SMALL_ROWS:
        yield np.arange(len(sizes))
    elif len(small := np.flatnonzero(sizes <= _SMALL_CLASS)) > 2:
        bands = np.split(small, 1 + np.flatnonzero(np.diff(np.cumsum(sizes[small]) // _BAND_ROWS)))
        yield from map(np.concatenate, combinations(bands, min(2, len(bands))))


def _solve_together(
    problem: _Problem, classes: HostArray, kernel: Similarity | None, tol: float, progress: _Progress
) -> None:
    """Give every pair of these classes a brief try, in one call. That finishes most small fits."""
    block, starts = problem.block, problem.starts
    rows = np.concatenate([problem.order[starts[code] : starts[code + 1]] for code in classes.tolist()])
    if not len(rows):
        return
    matrix = Given(block, np.arange(block.n)) if kernel is None else Computed(block, kernel)
    limit = min(problem.limit, _SMALL_WORK // (len(rows) * (len(classes) - 1)))
    smo.solve_pairs(matrix.square(rows), classes, starts, problem.caps, tol, limit, *progress)


def _solve_in_turn(
    problem: _Problem, kernel: Similarity | None, squares: HostArray, options: KernelOptions, progress: _Progress
) -> None:
    block, order, starts = problem.block, problem.order, problem.starts
    if kernel is not None and may_use_float32(block, kernel):
        kernel = kernel._replace(real="float32")
    firsts, seconds = pairs_of(len(starts) - 1)
    for pair in _watched(np.flatnonzero(~(progress.results[2] < options.tol)), options.verbose):
        a, b = firsts[pair], seconds[pair]
        places = np.concatenate([np.arange(starts[a], starts[a + 1]), np.arange(starts[b], starts[b + 1])])
        places = places[np.argsort(order[places])]
        signs = np.where(places < starts[a + 1], 1.0, -1.0)
        solution = _solve_pair(problem, places, signs, kernel, options)
        if (
            kernel
            and kernel.real == "float32"
            and float32_error(solution.coefs, squares[order[places]], block.d) > options.tol
        ):
            kernel = kernel._replace(real="float64")
            solution = _solve_pair(problem, places, signs, kernel, options)
        progress.coefs[np.where(signs > 0, b - 1, a), places], progress.results[:, pair] = solution.coefs, solution[1:]


def _solve_pair(
    problem: _Problem, places: HostArray, signs: HostArray, kernel: Similarity | None, options: KernelOptions
) -> Solution:
    budget = int(min(options.cache_size * 2**20, settings().memory or math.inf))
    matrices = partial(matrix_of, problem.block, kernel=kernel, budget=budget, least_rows=WORKING_ROWS)
    solver = WorkingSets(matrices, problem.limit, options.shrinking)
    return solver.solve(problem.order[places], signs, problem.caps[places], options.tol)


def _watched(pairs: HostArray, verbose: int) -> Iterable[int]:
    if not verbose:
        return pairs
    from tqdm.auto import tqdm

    shown: Iterable[int] = tqdm(pairs, desc="SVC", unit=" pairs")
    return shown


def _settle_absent(intercepts: HostArray, is_present: HostArray) -> None:
    """Make a class that has no weight lose to every other."""
    if not is_present.all():
        first, second = (is_present[side] for side in pairs_of(len(is_present)))
        np.copyto(intercepts, first * 1.0 - second, where=~(first & second))
