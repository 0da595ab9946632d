"""The leading components alone, by block Krylov iteration from a random start (Musco and Musco, 2015).

It takes the passes that the power method would, but keeps every block, and so converges much sooner.
"""

from collections.abc import Callable

import numpy as np

from anyclust.algorithms.faults import explain_non_finite
from anyclust.algorithms.pca.options import PCAOptions
from anyclust.algorithms.pca.spectrum import Columns, Spectrum, descending_eigh, suits_float32
from anyclust.core.arrays import HostArray, squared_lengths, to_host
from anyclust.core.checks import check_seed
from anyclust.core.statistics import Total
from anyclust.primitives.moments import scatter_times
from anyclust.rows import Rows

_LEAST_SHARES = {"float32": 1e-4, "float64": 1e-9}  # of its first variance, that one iteration resolves
_FAINTEST = 1e-24  # of the first variance of all: less cannot be told from nothing
# A residual is small enough at these shares of its own variance, or of the first.
_TOLERANCES = {"float32": (1e-5, 1e-6), "float64": (1e-11, 1e-14)}


def pass_limit(options: PCAOptions, count: int, most: int) -> int:
    """Return how many times the covariance may be applied, to find `count` of `most` components."""
    if options.svd_solver == "arpack":
        return most
    if isinstance(options.iterated_power, int):
        return options.iterated_power + 2
    return 7 if count < 0.1 * most else 5


def by_iteration(rows: Rows, count: int, options: PCAOptions) -> Spectrum | None:
    """Return None if columns in far smaller units than the others hold components that were asked for."""
    columns, rng = Columns.measured(rows, options.scale), check_seed(options.random_state)
    nothing = Spectrum(columns, np.empty(0), np.empty((0, rows.d)), is_complete=False)
    if rows.dtype == "float32" and not rows.is_weighted and suits_float32(columns.variances * columns.scales**2):
        spectrum = _iterated(rows, nothing, count, "float32", options, rng)
        if spectrum.variances[-1] >= _LEAST_SHARES["float32"] * spectrum.variances[0]:
            return spectrum
    spectrum = nothing
    while missing := count - len(spectrum.axes):
        # Variances that rounding has swamped are sought again, at right angles to the larger ones.
        more = _iterated(rows, spectrum, missing, "float64", options, rng)
        is_kept = more.variances >= _LEAST_SHARES["float64"] * more.variances[0]
        variances, axes = np.append(spectrum.variances, more.variances[is_kept]), [spectrum.axes, more.axes[is_kept]]
        spectrum = spectrum._replace(variances=variances, axes=np.vstack(axes))
    is_lost = (columns.variances > 0) & (columns.variances < _FAINTEST * variances[0] / _LEAST_SHARES["float64"])
    return None if variances[-1] == 0 and is_lost.any() else spectrum


def _iterated(
    rows: Rows, known: Spectrum, count: int, real: str, options: PCAOptions, rng: np.random.Generator
) -> Spectrum:
    """Return the `count` components that follow those `known`."""
    apply, (own, first) = _covariance_of(rows, known.columns, real), _TOLERANCES[real]
    room, floor = rows.d - len(known.axes), _FAINTEST * known.variances.max(initial=0)
    basis = images = np.empty((0, rows.d))
    fresh, reduced = rng.standard_normal((count + options.n_oversamples, rows.d)), np.empty((0, 0))
    for _ in range(pass_limit(options, count, min(rows.n, rows.d))):
        block = _orthonormal(fresh[: room - len(basis)], np.vstack([known.axes, basis]), rng)
        fresh = apply(block)
        fresh -= fresh @ known.axes.T @ known.axes
        basis, images = np.vstack([basis, block]), np.vstack([images, fresh])
        # Only the lower triangle is read.
        reduced = np.vstack([np.pad(reduced, [(0, 0), (0, len(block))]), fresh @ basis.T])
        variances, mixes = (part[:count] for part in descending_eigh(reduced))
        axes = mixes @ basis
        residuals = (mixes @ images - variances[:, None] * axes) / (variances[0] or 1)
        allowed = max(options.tol, own) * variances / (variances[0] or 1) + first
        if len(basis) == room or variances[0] < floor or (squared_lengths(residuals) <= allowed * allowed).all():
            break
    return known._replace(variances=np.where(variances > floor, variances, 0), axes=axes)


def _covariance_of(rows: Rows, columns: Columns, real: str) -> Callable[[HostArray], HostArray]:
    """Return a function that multiplies row vectors by the covariance, in one pass."""
    head = columns.mean.astype(real).astype(np.float64)
    about, step = rows.space.put(head), (columns.mean - head) / columns.scales

    def apply(vectors: HostArray) -> HostArray:
        basis = rows.space.put((vectors / columns.scales).T)
        sums = to_host(rows.reduce(lambda block: Total(scatter_times(block, about, basis, real))).amount)
        if not np.isfinite(sums).all():
            raise explain_non_finite(rows)
        images: HostArray = sums.T / (columns.weight * columns.scales) - np.outer(vectors @ step, step)
        return images

    return apply


def _orthonormal(vectors: HostArray, basis: HostArray, rng: np.random.Generator) -> HostArray:
    """Return as many orthonormal rows as there are `vectors`, which with `basis` span them."""
    vectors = vectors / (np.abs(vectors).max() or 1)
    # Vectors that the basis already holds must become new directions, not zeros.
    vectors += 1e-15 * (rng.random(vectors.shape) - 0.5)
    for _ in range(2 if len(basis) else 1):
        vectors = np.linalg.qr((vectors - (vectors @ basis.T) @ basis).T)[0].T
    return vectors
