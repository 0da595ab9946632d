"""What density is measured in: coordinates, or distances of which some may be left out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from anyclust.algorithms.distances.graphs import Graph, is_partial, read_graph
from anyclust.algorithms.distances.points import Points, open_points
from anyclust.core.arrays import HOST
from anyclust.core.devices import choose_space

# Rows are moved onto a sphere for these metrics, which can change the root of a cost by this much.
_BLURS = dict.fromkeys(("cosine", "correlation", "haversine"), 1e-14)


@contextmanager
def open_source(
    X: Any, metric: Any, method: str, params: dict[str, Any] | None, weights: Any = None, device: Any = None
) -> Iterator[Points | Graph]:
    if metric == "precomputed" and is_partial(X):
        choose_space(device, HOST)
        yield read_graph(X, weights)
    else:
        with open_points(X, metric, method, params=params, sample_weight=weights, device=device) as points:
            yield points


def count_of(source: Points | Graph) -> int:
    return int(source.cells.shape[0]) if isinstance(source, Graph) else source.block.n


def blur_of(source: Points | Graph) -> float:
    return _BLURS.get(source.name, 0.0) if isinstance(source, Points) else 0.0
