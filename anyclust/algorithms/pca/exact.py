"""The solvers that find every component: from the covariance, and from a QR factor of the rows."""

from dataclasses import replace
from functools import partial, reduce

import numpy as np

from anyclust.algorithms.faults import explain_non_finite
from anyclust.algorithms.moments import factor_of, full_moments
from anyclust.algorithms.pca.options import PCAOptions
from anyclust.algorithms.pca.spectrum import RESOLVED, Columns, Spectrum, descending_eigh, root_of, suits_float32
from anyclust.core.arrays import HOST, Array, HostArray, Space, to_host
from anyclust.core.block import Block
from anyclust.core.memory import require_memory
from anyclust.core.moments import Factor, Moments
from anyclust.core.tiling import tiles
from anyclust.primitives.moments import project
from anyclust.rows import Rows

_LEAST_FLOAT32_WIDTH, _LEAST_FLOAT32_WORK = 33, 1e8  # below either, float64 products cost next to nothing more
_ENOUGH = {"float64": RESOLVED["float64"], "float32": 1e-11}  # of float64 products, for results of each type
_COPIES = ["float64"] * 5  # of a matrix, while it is decomposed
_MEND = "Ask for a few components by number, and pass scale=True if the columns have very different units."


def by_covariance(rows: Rows, options: PCAOptions) -> Spectrum:
    """Take the cheapest sums that resolve the components to be kept: one pass, unless columns nearly cancel."""
    require_memory(HOST, rows.d * rows.d, *_COPIES, what="The covariance matrix", mend=_MEND)
    is_heavy = rows.d >= _LEAST_FLOAT32_WIDTH and rows.n * rows.d * rows.d >= _LEAST_FLOAT32_WORK
    if rows.dtype == "float32" and is_heavy and not rows.is_weighted:
        found = rows.reduce(partial(full_moments, real="float32"))
        if suits_float32(found.covariances[0].diagonal()):
            spectrum, count = _decomposed(found, rows, options)
            if _resolves(spectrum, count, RESOLVED["float32"]):
                return spectrum
    found = rows.reduce(full_moments)
    if not np.isfinite(found.covariances).all():
        raise explain_non_finite(rows)
    spectrum, count = _decomposed(found, rows, options)
    if _resolves(spectrum, count, _ENOUGH[rows.dtype]):
        return spectrum
    if not spectrum.is_complete:
        spectrum = _decomposed(found, rows, replace(options, n_components=None))[0]
    return _measured_again(rows, spectrum)


def _decomposed(found: Moments, rows: Rows, options: PCAOptions) -> tuple[Spectrum, int]:
    """Return the spectrum, and how many of the components to be kept are not those of constant columns."""
    covariance = found.covariances[0]
    columns = Columns.of(found.weights[0], found.means[0], covariance.diagonal(), options.scale)
    if options.scale:
        covariance = covariance / columns.scales / columns.scales[:, None]
    variances, axes = descending_eigh(covariance, options.n_components)
    varying = columns.variances[columns.variances > 0]
    count = min(options.count_among(variances, rows.n), len(varying))
    # eigh errs by a share of the largest variance, which would swamp columns in much smaller units.
    floor = variances[0] * _ENOUGH[rows.dtype]
    if count and variances[count - 1] < floor and varying.min() < 1e-2 * varying.max():
        return _of_root(columns, root_of(covariance), rows.space), count
    return Spectrum(columns, variances, axes, len(axes) == rows.d, covariance), count


def _resolves(spectrum: Spectrum, count: int, share: float) -> bool:
    return bool((spectrum.variances[:count] >= share * spectrum.contributions(count)).all())


def _measured_again(rows: Rows, rough: Spectrum) -> Spectrum:
    """Sum the rows along the rough axes, where nothing is left to cancel. That is as accurate as QR, and quicker."""
    columns, put = rough.columns, rows.space.put
    turn = put(columns.mean), put((rough.axes / columns.scales).T), put(np.zeros(rows.d))

    def turned(tile: Block) -> Moments:
        values: Array = project(Block(tile.exact()), *turn, "float64")[0]
        return full_moments(Block(values, tile.weights))

    def measure(block: Block) -> Moments:
        return reduce(Moments.merge, (turned(tile) for _, tile in tiles(block, 2 * min(block.d, 256))))

    return _of_root(columns, root_of(rows.reduce(measure).covariances[0]) @ rough.axes, rows.space)


def factor_rows(rows: Rows, earlier: Factor | None = None) -> Factor:
    lines = min(rows.n + (0 if earlier is None else len(earlier.root)), rows.d)
    require_memory(HOST, lines * rows.d, *_COPIES, what="The singular value decomposition", mend=_MEND)
    found = rows.reduce(factor_of)
    found = found if earlier is None else earlier.merge(found)
    if not np.isfinite(np.einsum("ij,ij->", found.root, found.root)):
        raise explain_non_finite(rows)
    return found


def by_factor(factor: Factor, n: int, space: Space, options: PCAOptions) -> Spectrum:
    """Decompose a factor of n rows."""
    weight, mean, root = factor
    columns = Columns.of(weight, mean, np.einsum("ij,ij->j", root, root) / weight, options.scale)
    root = root / (columns.scales * np.sqrt(weight))
    if missing := max(min(n, len(mean)) - len(root), 0):
        root = np.vstack([root, np.zeros((missing, len(mean)))])
    if options.svd_solver != "full" and options.n_components is not None and 64 < len(root) < len(mean):
        # Products of the few rows with each other are far quicker to decompose.
        lines = space.put(root)
        variances, mixes = descending_eigh(to_host(lines @ lines.T), options.n_components)
        count = options.count_among(variances, n)
        if variances[count - 1] > RESOLVED["float64"] * variances[0]:
            axes = (mixes[:count] / np.sqrt(variances[:count, None])) @ root
            return Spectrum(columns, variances, axes, is_complete=False)
    return _of_root(columns, root, space)


def _of_root(columns: Columns, root: HostArray, space: Space) -> Spectrum:
    _, deviations, axes = space.xp.linalg.svd(space.put(root), full_matrices=False)
    return Spectrum(columns, np.square(to_host(deviations)), to_host(axes), is_complete=True)
