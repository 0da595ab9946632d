"""A whole PCA: the choice of solver, and the fitted model."""

from typing import NamedTuple

import numpy as np

from anyclust.algorithms.pca.exact import by_covariance, by_factor, factor_rows
from anyclust.algorithms.pca.lanczos import by_lanczos
from anyclust.algorithms.pca.options import PCAOptions
from anyclust.algorithms.pca.randomised import by_iteration, pass_limit
from anyclust.algorithms.pca.spectrum import Columns, Spectrum
from anyclust.core.arrays import HostArray
from anyclust.core.inputs import check_magnitude
from anyclust.core.moments import Factor
from anyclust.core.sparse import SparseBlock
from anyclust.core.statistics import Total
from anyclust.rows import Rows

_TRIVIAL_WORK = 2e9  # multiplications
_MOST_NARROW_SPARSE, _COLUMNS_PER_COMPONENT = 300, 10  # The covariance of sparse rows costs only its decomposition.
_SIGN_TIES = {"float32": 1e-4, "float64": 1e-8}
_LIMITS = {name: np.finfo(name) for name in _SIGN_TIES}


class Seen(NamedTuple):
    """All that is needed of the rows so far."""

    n: int
    squared_weights: float
    factor: Factor | None


class PCAResult(NamedTuple):
    """Arrays are float64, on the host. Variances are corrected for bias."""

    mean: HostArray
    scales: HostArray | None
    components: HostArray
    variances: HostArray
    ratios: HostArray
    singular_values: HostArray
    noise_variance: float
    least_variances: HostArray  # per component, the variance that rounding alone could give it
    solver: str
    seen: Seen


def fit_pca(rows: Rows, options: PCAOptions) -> PCAResult:
    exact = "covariance_eigh" if rows.n > rows.d else "full"
    solver = options.svd_solver if options.svd_solver != "auto" else "full"
    count, spectrum = options.count_for(rows.n, rows.d, solver), None
    if options.svd_solver in ("auto", "arpack"):
        solver = "randomized" if count and _is_iteration_quicker(rows, count, options) else exact
    if solver == "randomized" and count:
        solver, spectrum = _iterated(rows, count, options)
        solver = exact if spectrum is None else solver
    if spectrum is None:
        is_full = solver == "full"
        spectrum = (
            by_factor(factor_rows(rows), rows.n, rows.space, options) if is_full else by_covariance(rows, options)
        )
    seen = Seen(rows.n, _squared_weights(rows), spectrum.factor())
    return _result(spectrum, seen, options, rows.dtype, solver)


def continue_pca(rows: Rows, options: PCAOptions, seen: Seen | None) -> PCAResult:
    """Return the exact fit of `rows` together with those `seen`."""
    if seen is not None and seen.factor is None:
        raise ValueError(
            "partial_fit cannot continue this fit, which kept only its own components. "
            "Give the first rows to partial_fit too, on a new PCA."
        )
    n, squared_weights, earlier = seen or (0, 0.0, None)
    n += rows.n
    options.count_for(n, rows.d, options.svd_solver if options.svd_solver != "auto" else "full")
    factor = factor_rows(rows, earlier)
    seen = Seen(n, squared_weights + _squared_weights(rows), factor)
    return _result(by_factor(factor, n, rows.space, options), seen, options, rows.dtype, "full")


def _iterated(rows: Rows, count: int, options: PCAOptions) -> tuple[str, Spectrum | None]:
    if (block := _sparse_block(rows)) is not None:
        return "arpack", by_lanczos(block, Columns.measured(rows, options.scale), count, options, rows.dtype)
    return "randomized", by_iteration(rows, count, options)


def _sparse_block(rows: Rows) -> SparseBlock | None:
    block = None if rows.passes_are_dear else rows.whole("PCA")
    return block if isinstance(block, SparseBlock) else None


def _is_iteration_quicker(rows: Rows, count: int, options: PCAOptions) -> bool:
    """Count multiplications, weighted by how fast each kind runs.

    The exact answer is worth twice the time, and more where passes are dear.
    """
    short, long = sorted((rows.n, rows.d))
    if _sparse_block(rows) is not None:
        return rows.d > _MOST_NARROW_SPARSE + _COLUMNS_PER_COMPONENT * count and count < short
    exact = long * short**2 / 4 + 3 * short**3
    passes, width = min(pass_limit(options, count, short), 30), count + options.n_oversamples
    iterated = 3 * passes * rows.n * rows.d * (width + 20) + (passes * width) ** 2 * (4 * rows.d + 12 * passes * width)
    return exact > _TRIVIAL_WORK + iterated * (8 if rows.passes_are_dear else 2)


def _squared_weights(rows: Rows) -> float:
    if not rows.is_weighted:
        return rows.n
    total = rows.reduce(lambda block: Total(block.space.wide.xp.sum(block.weighted(block.weights))))
    return rows.space.read(total.amount)[0]


def _bias_correction(weight: float, squared_weights: float) -> float:
    """Return n / (n - 1). Weights count as copies, unless they sum to less than their effective number."""
    copies = max(weight, weight * (weight / squared_weights) if squared_weights else 0.0)
    return copies / (copies - 1) if copies > 1 + 1e-12 else 1.0


def _result(spectrum: Spectrum, seen: Seen, options: PCAOptions, dtype: str, solver: str) -> PCAResult:
    columns, variances = spectrum.columns, spectrum.variances
    d, total = len(columns.mean), float(columns.variances.sum())
    most = min(seen.n, d)
    count = len(variances) if solver in ("randomized", "arpack") else options.count_among(variances, seen.n)
    kept, correction = variances[:count], _bias_correction(columns.weight, seen.squared_weights)
    _check_range(total * correction, columns.mean, dtype)
    # Deviations that are corrected for bias leave nothing to correct in the variances.
    scales, gain = (_corrected(spectrum, correction), 1.0) if options.scale else (None, correction)
    if len(variances) >= most:
        total, rest = float(variances.sum()), float(variances[count:].sum())
    else:
        rest = max(total - float(kept.sum()), 0.0)
    least = (4 * float(_LIMITS[dtype].eps)) ** 2 * spectrum.contributions(count) + (d * 2.0**-52) ** 2 * total
    return PCAResult(
        mean=columns.mean,
        scales=scales,
        components=_with_signs(spectrum.axes[:count], dtype),
        variances=kept * gain,
        ratios=kept / (total or 1),
        singular_values=np.sqrt(kept) * np.sqrt(columns.weight * gain / correction),
        noise_variance=gain * rest / (most - count) if count < most else 0.0,
        least_variances=least * gain,
        solver=solver,
        seen=seen,
    )


def _corrected(spectrum: Spectrum, correction: float) -> HostArray:
    _, _, scales, variances = spectrum.columns
    return np.where((scales == 1) & (variances < 0.5), 1.0, scales * np.sqrt(correction))  # Constant columns keep 1.


def _check_range(total: float, mean: HostArray, dtype: str) -> None:
    if total == 0:
        check_magnitude(mean, "X", dtype)
    elif not float(_LIMITS[dtype].tiny) < total < float(_LIMITS[dtype].max):
        fault = "overflows" if total > 1 else "underflows"
        raise ValueError(f"The variance of X {fault} {dtype}. Multiply X by a constant, or pass scale=True.")


def _with_signs(axes: HostArray, dtype: str) -> HostArray:
    """Make each axis's largest entry positive: the first, of those that rounding could have put in any order."""
    sizes = np.abs(axes)
    leaders = (sizes >= sizes.max(axis=1, keepdims=True) * (1 - _SIGN_TIES[dtype])).argmax(axis=1)
    signed: HostArray = np.multiply(axes, np.sign(axes[np.arange(len(axes)), leaders])[:, None], order="C")
    return signed
