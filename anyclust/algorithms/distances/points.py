"""Metrics by name, and the caller's data as rows that the primitives can measure in them.

Cosine, correlation and haversine distances all follow from squared differences of suitable rows.
A precomputed matrix makes each row stand for its own number.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from anyclust.algorithms.distances import tables
from anyclust.algorithms.faults import bad_cell
from anyclust.algorithms.geometry import at_unit_length
from anyclust.core.arrays import Array, HostArray, Space, space_of, squared_lengths, to_host
from anyclust.core.block import Block
from anyclust.core.checks import check_choice, check_keywords, warn
from anyclust.core.inputs import LEAST_SQUARABLE, MOST_SQUARABLE, home_of, underflow_error
from anyclust.core.pairs import CHEBYSHEV, GOWER, HAMMING, MANHATTAN, SQUARES, Metric
from anyclust.frames.numbers import frame_as_array
from anyclust.primitives.pairs import pairwise
from anyclust.rows import ResidentRows, open_rows

_METRICS = {
    "euclidean": Metric(SQUARES, is_rooted=True),
    **dict.fromkeys(("sqeuclidean", "cosine", "correlation", "haversine", "precomputed"), Metric(SQUARES)),
    "manhattan": Metric(MANHATTAN),
    "chebyshev": Metric(CHEBYSHEV),
    "hamming": Metric(HAMMING),
    "gower": Metric(GOWER),
}
_ALIASES = {
    "l2": "euclidean",
    "euclid": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "chebychev": "chebyshev",
    "matching": "hamming",
}
_PARAMETERS = {"euclidean": "squared", "l2": "squared", "minkowski": "p", "gower": "categorical"}
_MINKOWSKI = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
# Left to itself, SciPy would estimate these parameters afresh from each tile.
_REQUIRED = {"seuclidean": ["V"], "mahalanobis": ["V", "VI"]}
OF_FLAGS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_FOREIGN = ("minkowski", "braycurtis", "canberra", "jensenshannon", *OF_FLAGS, *_REQUIRED)  # SciPy measures these

Recipe = dict[str, Any]


@dataclass(frozen=True)
class Points:
    """Rows that are ready for the primitives, in a space that has float64."""

    block: Block
    name: str  # of the metric, with aliases resolved
    cost_metric: Metric  # for searches; `distances` turns its unrooted costs into distances
    recipe: Recipe  # plain data that says how later rows are to be read
    dtype: str  # of results
    home: Space  # of results
    largest: float  # at least the size of any value
    matrix: Array | None  # of precomputed distances

    @property
    def metric(self) -> Metric:
        """For the primitives that return distances."""
        return Metric(between=_great_circles) if self.name == "haversine" else self.cost_metric

    def dense(self) -> Block:
        """Return the rows as float64 with a memo of their own, as searches need them."""
        values = self.block.exact()
        values = np.ascontiguousarray(values) if isinstance(values, np.ndarray) else values
        return Block(values, self.block.weights, targets=self.block.targets)

    def kept(self) -> HostArray:
        """Return a copy of the rows for a model to keep, and to measure later rows of its recipe against."""
        return to_host(self.block.values if self.block.scales is None else self.block.exact()).copy()

    def distances(self, costs: Array) -> Array:
        if self.name == "haversine":
            return _arcs(costs)
        return space_of(costs).xp.sqrt(costs) if self.cost_metric.is_rooted else costs

    def cost(self, distance: float) -> float:
        """Return the greatest finite cost whose distance is at most this."""
        if self.name == "haversine" and distance >= math.pi:
            return 2.0
        cost = math.sin(distance / 2) ** 2 if self.name == "haversine" else distance
        cost = min(cost * cost if self.cost_metric.is_rooted else cost, 1e308)
        near = cost + np.spacing(cost) * np.arange(-4, 5)
        return float(near[self.distances(np.maximum(near, 0)) <= distance].max(initial=near[0]))


def metric_name(metric: object, params: dict[str, Any] | None = None) -> str:
    check_keywords("metric_params", params)
    if callable(metric):
        return "callable"
    name = check_choice("metric", metric, [*_METRICS, *_ALIASES, *_FOREIGN])
    if name in _REQUIRED and not set(_REQUIRED[name]) & set(params or {}):
        raise ValueError(f"The metric {name!r} needs its parameter {' or '.join(_REQUIRED[name])}, as in scikit-learn.")
    if name == "minkowski" and set(params or {}) <= {"p"}:
        return _MINKOWSKI.get((params or {}).get("p", 2), name)
    name = _ALIASES.get(name, name)
    return "sqeuclidean" if name == "euclidean" and (params or {}).get("squared") else name


@contextmanager
def open_points(
    X: Any,
    metric: object,
    method: str,
    *,
    sample_weight: object = None,
    device: object = None,
    targets: Array | None = None,
    params: dict[str, Any] | None = None,
    recipe: Recipe | None = None,
    title: str = "X",
) -> Iterator[Points]:
    """Yield all rows of `X`, checked, with their device current. `method` names the caller, for errors.

    `params` are the metric's own. With the `recipe` of earlier points, these can be measured against those.
    """
    name, home, params = metric_name(metric, params), home_of(X), dict(params or {})
    if name in _METRICS and (unknown := set(params) - {_PARAMETERS.get(str(metric))}):
        raise TypeError(f"The metric {name!r} has no parameter {min(unknown)!r}.")
    if name == "mahalanobis" and "V" in params:
        params.setdefault("VI", np.linalg.inv(params.pop("V")))
    is_first = recipe is None
    values, recipe = tables.as_coded(X, name, params.get("categorical"), recipe, title)
    with open_rows(frame_as_array(values), sample_weight, device, targets) as rows:
        block = rows.whole(method)
        block = block if block.space.has_float64 else replace(block, values=to_host(block.values))
        largest = math.inf if name == "gower" else _checked_size(block, name, title)
        cost_metric = _METRICS.get(name) or Metric(between=partial(_foreign, metric, params))
        if name == "precomputed":
            tables.check_distances(block, largest, is_first)
            cost_metric = Metric(between=partial(tables.look_up, block.values))
        prepared = _PREPARE[name](block, title) if name in _PREPARE else block
        matrix = block.values if name == "precomputed" else None
        yield Points(prepared, name, cost_metric, recipe, rows.dtype, home, largest, matrix)


def warn_if_distances(points: Points) -> None:
    block = points.block
    if block.n == block.d > 1 and points.name != "precomputed" and not points.recipe:
        xp = block.space.xp
        is_hollow = not to_host(xp.any(xp.linalg.diagonal(block.values) != 0))
        if (
            is_hollow
            and to_host(xp.all(block.values >= 0))
            and tables.is_symmetric(block, tables.SLACK * points.largest)
        ):
            from scipy.cluster.hierarchy import ClusterWarning

            warn(
                "The rows look like a square matrix of distances. If they are, pass metric='precomputed'.",
                ClusterWarning,
            )


def _checked_size(block: Block, name: str, title: str) -> float:
    space, values = block.space, block.values
    if values.dtype == space.xp.bool:
        return 1.0
    low, high = space.read(space.xp.min(values), space.xp.max(values))
    if not (largest := max(-low, high)) < MOST_SQUARABLE:
        raise bad_cell(ResidentRows(block), title) or ValueError(
            f"{title} holds a value of size {largest:.3g}, so distances could overflow. Divide it by a constant, "
            "or drop the rows whose huge values stand for 'missing'."
        )
    if 0 < largest < LEAST_SQUARABLE and name in ("euclidean", "sqeuclidean"):
        raise underflow_error(title)
    return largest


def _for_cosine(block: Block, title: str) -> Block:
    """Rows of squared length 1/2 are 1 - cos apart."""
    scales: Array = at_unit_length(block, title).scales
    return Block(block.values, block.weights, scales * math.sqrt(0.5), targets=block.targets)


def _for_correlation(block: Block, title: str) -> Block:
    space, exact = block.space, block.exact()
    values = exact - exact[:, :1]  # A constant row is then exactly 0, which rounding in its mean would spoil.
    values -= (values @ space.full(block.d, 1 / block.d))[:, None]
    is_flat = to_host(squared_lengths(values) == 0)
    if is_flat.any():
        raise ValueError(f"{title} is constant along row {is_flat.argmax()}, so its correlation is undefined. Drop it.")
    return _for_cosine(Block(values, block.weights, targets=block.targets), title)


def _on_sphere(block: Block, title: str) -> Block:
    """On a sphere of radius 1/2, a squared chord is the haversine of its angle."""
    if block.d != 2:
        raise ValueError(f"The haversine metric needs 2 columns, latitude and longitude, but {title} has {block.d}.")
    xp, angles = block.space.xp, block.exact()
    latitudes, longitudes = angles[:, 0], angles[:, 1]
    is_beyond = to_host(xp.abs(latitudes) > math.pi / 2 + 1e-6)
    if is_beyond.any():
        raise ValueError(
            f"{title} has a latitude beyond a pole at row {is_beyond.argmax()}. "
            "Give latitude first, then longitude, both in radians."
        )
    ring = xp.cos(latitudes)
    places = xp.stack([ring * xp.cos(longitudes), ring * xp.sin(longitudes), xp.sin(latitudes)], axis=1)
    return Block(places / 2, block.weights, targets=block.targets)


def _numbered(block: Block, _: str) -> Block:
    return Block(block.space.put(block.space.arange(block.n), "float64")[:, None], block.weights, targets=block.targets)


_PREPARE = {"cosine": _for_cosine, "correlation": _for_correlation, "haversine": _on_sphere, "precomputed": _numbered}


def _arcs(haversines: Array) -> Array:
    xp = space_of(haversines).xp
    return xp.where(haversines < math.inf, 2 * xp.asin(xp.sqrt(xp.clip(haversines, None, 1.0))), math.inf)


def _great_circles(rows: Array, points: Array) -> Array:
    return _arcs(pairwise(Block(rows), points, Metric(SQUARES)))


def _foreign(metric: object, params: dict[str, Any], rows: Array, points: Array) -> Array:
    from scipy.spatial.distance import cdist

    distances = cdist(
        *(to_host(side) != 0 if metric in OF_FLAGS else to_host(side) for side in (rows, points)), metric, **params
    )
    if not -tables.SLACK * max(distances.max(), 1) <= distances.min() <= distances.max() < MOST_SQUARABLE:
        raise ValueError(
            f"metric={metric!r} gives a distance that is negative, not finite or so large that it overflows."
        )
    return space_of(points).put(np.maximum(distances, 0))
