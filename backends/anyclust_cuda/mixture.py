"""The launches for a mixture with diagonal covariances."""

from collections.abc import Hashable

from anyclust.core.block import Block
from anyclust.core.gaussians import FULL, NO_PRODUCTS, Gaussians, GaussianSums, RowDensities
from anyclust_cuda.compiler import Fixed
from anyclust_cuda.kernels.mixture import score_rows, sum_components
from anyclust_cuda.launcher import Launcher
from anyclust_cuda.records import Model
from anyclust_cuda.tiles import MIXTURE_TILES, SHARES, tiles_in

_MOST_TABLE_BYTES = 256 << 20
_TILE = Fixed(MIXTURE_TILES.rows), Fixed(MIXTURE_TILES.points)


def _model(launcher: Launcher, model: Gaussians) -> Model:
    heads, factors, shifts = (launcher.dense(part.T) for part in model.in_working_type())
    means, count = launcher.dense(model.means), int(model.means.shape[0])
    return Model(means, count, heads, factors, shifts, launcher.dense(model.log_offsets))


def gaussian(block: Block, model: Gaussians, products: int, is_hard: bool) -> GaussianSums:
    launcher, has_sums = Launcher(block), products != NO_PRODUCTS
    size = 1 + model.means.shape[0] * (1 + (1 + has_sums) * block.d)
    shares = max(min(tiles_in(block.n, MIXTURE_TILES.rows), SHARES, _MOST_TABLE_BYTES // (8 * size)), 1)
    tables = block.space.full((shares, size), 0.0)
    inputs = _model(launcher, model), launcher.n, launcher.dense(block.weights), int(is_hard), model.cutoff
    shape = Fixed(has_sums), *_TILE, Fixed(MIXTURE_TILES.columns)
    launcher.launch(
        sum_components, (shares,), launcher.source, *inputs, launcher.pointer(tables), *shape, warps=MIXTURE_TILES.warps
    )
    return GaussianSums(block.space.xp.sum(tables, axis=0))


def log_densities(block: Block, model: Gaussians, dtype: str | None) -> RowDensities:
    launcher = Launcher(block)
    probabilities = None if dtype is None else launcher.empty((block.n, model.means.shape[0]), dtype)
    found = RowDensities(launcher.empty(block.n, "float64"), launcher.empty(block.n, "int32"), probabilities)
    outputs = (Fixed(None) if array is None else launcher.pointer(array) for array in found)
    grid = (tiles_in(block.n, MIXTURE_TILES.rows),)
    launcher.launch(
        score_rows,
        grid,
        launcher.source,
        _model(launcher, model),
        launcher.n,
        *outputs,
        *_TILE,
        warps=MIXTURE_TILES.warps,
    )
    return found


def variant_of(block: Block, model: Gaussians, wanted: object, *_: object) -> Hashable:
    """Return a value that two calls of a primitive share only if they run the same kernels; None if there are none."""
    return None if model.factors.ndim == 3 or wanted == FULL else (Launcher(block).variant, model.real, wanted)
