"""Rows in the chunks of a Dask array. Models go to the chunks, and statistics come back."""

import math
import operator
import uuid
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import dask.array as da
import numpy as np
from dask.base import get_scheduler
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef

from anyclust.core.arrays import HOST, Array, HostArray, Space, result_dtype, space_of
from anyclust.core.block import Block
from anyclust.core.config import settings, thread_count
from anyclust.core.inputs import as_weights, check_row_count
from anyclust.core.stored import as_dask_array, is_dask
from anyclust.rows import chunks
from anyclust.rows.blocked import BlockedRows, changed, moved, not_whole_error
from anyclust.rows.protocol import S

_FAN_IN = 32
Tasks = dict[Any, Any]


def _name(step: str) -> str:
    return f"anyclust_{step}-{uuid.uuid4().hex}"


class _Store:
    """The chunks, which all views share. Nothing is computed until a pass needs it, and then only once."""

    def __init__(self, values: Any, sample_weight: object, targets: Array | None) -> None:
        self.values = values if values.numblocks[1] == 1 else values.rechunk({1: -1})
        self.count: int = values.numblocks[0]
        self.get = get_scheduler(collections=[values])
        self.is_local = not hasattr(getattr(self.get, "__self__", None), "scheduler")
        self.era, self._shelf = 0, _name("rows")
        self.columns = self._weights(sample_weight), None if targets is None else self._aligned(targets, "labels")

    @cached_property
    def graph(self) -> Tasks:
        """What a pass builds on: shelves, weights and targets, each persisted if there is room."""
        return self._shelves | {
            key: node for column in self.columns if column is not None for key, node in column.dask.items()
        }

    @cached_property
    def _shelves(self) -> Tasks:
        """Chunks for which a local scheduler has no room stay tasks, and are computed in each pass."""
        plain = self._shelved(lambda i: (chunks.Shelf, self.chunk(i)))
        if not self.is_local:
            return dict(plain.persist().dask)
        lengths, n = self.values.chunks[0], self.values.shape[0]
        shares = [max(length, 1) / n if n > 0 else 1 / self.count for length in lengths]
        tried = self._shelved(lambda i: (chunks.shelved_if_room, self.chunk(i), shares[i])).persist().dask
        kept = {key: shelf for key, shelf in tried.items() if shelf is not None}
        return kept if len(kept) == self.count else dict(plain.dask) | kept

    def _shelved(self, call: Callable[[int], tuple[Any, ...]]) -> Any:
        name = self._shelf
        layer = {(name, i): Task((name, i), *call(i)) for i in range(self.count)}
        graph = HighLevelGraph.from_collections(name, layer, [self.values])
        return da.Array(graph, name, ((1,) * self.count,), meta=np.empty(0, object))

    @property
    def has_lengths(self) -> bool:
        return "edges" in vars(self) or not math.isnan(self.values.shape[0])

    @cached_property
    def edges(self) -> list[int]:
        """The first row of each chunk, and then the number of rows."""
        lengths = self.values.chunks[0]
        if not self.has_lengths:
            name = _name("count")
            layer = {(name, i): Task((name, i), chunks.count_rows, self.shelf(i)) for i in range(self.count)}
            lengths = self.get(self._shelves | layer, list(layer))
            if not sum(lengths):
                raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")
        return [0, *np.cumsum(lengths).tolist()]

    def chunk(self, chunk: int) -> Any:
        """Return a task for the caller's own chunk, to be an argument of another."""
        lengths, (width,) = self.values.chunks
        return Task(None, chunks.as_declared, TaskRef((self.values.name, chunk, 0)), lengths[chunk], width)

    def shelf(self, chunk: int) -> Any:
        return TaskRef((self._shelf, chunk))

    def columns_of(self, chunk: int) -> list[Any]:
        return [None if column is None else TaskRef((column.name, chunk)) for column in self.columns]

    def _weights(self, sample_weight: object) -> Any:
        if sample_weight is None:
            return None
        if not is_dask(sample_weight):
            return self._aligned(as_weights(sample_weight, self.edges[-1], HOST), "weights")
        weights = self._aligned(as_dask_array(sample_weight, "sample_weight").astype("float64"), "weights")
        least, total = map(float, da.compute(da.minimum(weights, 0).sum(), weights.sum()))
        if not (least == 0 and 0 < total < math.inf):
            as_weights(weights, self.edges[-1], HOST)  # which says what is wrong, and where
        return weights

    def _aligned(self, column: Any, what: str) -> Any:
        """Return one value per row in the same chunks as the rows."""
        lengths = tuple(np.diff(self.edges).tolist())
        if not is_dask(column):
            check_row_count(column.shape, self.edges[-1], what)
            return da.from_array(HOST.put(column), (lengths,), name=_name(what)).persist()
        column = as_dask_array(column, what).persist()
        if math.isnan(column.size):
            column = column.copy().compute_chunk_sizes()
        check_row_count(column.shape, self.edges[-1], what)
        return column.rechunk((lengths,)).persist()


class DaskRows(BlockedRows):
    """`space` is where each worker computes. Dask-CUDA shows every worker its own GPU as the first."""

    passes_are_dear = True

    def __init__(self, values: Any, sample_weight: object, targets: Array | None, space: Space) -> None:
        self._store, self._device, self._view = _Store(values, sample_weight, targets), space, _name("view")
        self.d, self.dtype = values.shape[1], result_dtype(values._meta)
        self.space, self.is_weighted = space.wide, sample_weight is not None

    @cached_property
    def n(self) -> int:
        return self._store.edges[-1]

    def reduce(self, measure: Callable[[Block], S]) -> S:
        store, name, work = self._store, _name("pass"), _name("model")
        graph = store.graph | {work: DataNode(work, self._pass(measure))}
        keys = [(name, i) for i in range(store.count) if store.edges[i] < store.edges[i + 1]]
        for key in keys:
            rows = store.shelf(key[1]), store.edges[key[1]], *store.columns_of(key[1])
            graph[key] = Task(key, chunks.measure_shelf, TaskRef(work), *rows)
        while len(keys) > _FAN_IN:
            name, groups = _name("merge"), [keys[at : at + _FAN_IN] for at in range(0, len(keys), _FAN_IN)]
            keys = [(name, i) for i in range(len(groups))]
            graph |= {key: Task(key, chunks.merged, *map(TaskRef, groups[key[1]])) for key in keys}
        statistic: S = chunks.merged(*store.get(graph, keys))
        return statistic

    def map(self, measure: Callable[[Block], tuple[Array, ...]]) -> tuple[Array, ...]:
        """Results are lazy, and build on the caller's own array, so that they keep no persisted copy alive."""
        store, name, work = self._store, _name("map"), _name("model")
        home = space_of(store.values._meta)
        empties = tuple(home.put(part[:0, ...]) for part in self._tried(measure))
        layer: Tasks = {work: DataNode(work, self._pass(measure))}
        for i, first in enumerate(self._firsts(layer)):
            rows = store.chunk(i), first, *store.columns_of(i)
            layer[name, i] = Task((name, i), chunks.map_chunk, TaskRef(work), empties, *rows)
        sources = [array for array in (store.values, *store.columns) if array is not None]
        graph = HighLevelGraph.from_collections(name, layer, sources)
        return tuple(self._lazy(graph, name, place, empty) for place, empty in enumerate(empties))

    def view(self, change: Callable[[Block], Block]) -> Self:
        view = super().view(change)
        view._view = _name("view")
        return view

    def whole(self, method: str) -> Block:
        raise not_whole_error(method, "is a Dask collection", "gather it with X.compute()")

    def forget(self) -> None:
        self._store.era += 1

    def _pass(self, measure: Callable[[Block], Any]) -> chunks.Pass:
        store, chosen = self._store, settings()
        # Dask's own threads work on several chunks at once.
        threads = chosen.threads or (max(thread_count() // store.count, 1) if store.is_local else 1)
        chosen = chosen._replace(threads=threads)
        return chunks.Pass(measure, self._changes, self._view, store.era, self._device, chosen, 1 / store.count)

    def _firsts(self, layer: Tasks) -> list[Any]:
        """Return each chunk's first row: a number if it is known, or else a task, which is added to `layer`."""
        store, name = self._store, _name("first")
        if store.has_lengths:
            return store.edges[:-1]
        firsts: list[Any] = [0]
        for i in range(store.count - 1):
            layer[name, i] = Task((name, i), chunks.row_after, TaskRef((store.values.name, i, 0)), firsts[-1])
            firsts.append(TaskRef((name, i)))
        return firsts

    def _lazy(self, graph: Any, results: str, place: int, empty: Array) -> Any:
        store, name, widths = self._store, _name("result"), empty.shape[1:]
        keys = [(name, i, *[0] * len(widths)) for i in range(store.count)]
        layer = {key: Task(key, operator.getitem, TaskRef((results, key[1])), place) for key in keys}
        graph = HighLevelGraph({**graph.layers, name: layer}, {**graph.dependencies, name: {results}})
        lengths = tuple(np.diff(store.edges).tolist()) if store.has_lengths else store.values.chunks[0]
        return da.Array(graph, name, (lengths, *((width,) for width in widths)), meta=empty)

    def _specimen(self) -> Block:
        return self._tried(lambda block: block)  # type: ignore[no-any-return]

    def _tried(self, measure: Callable[[Block], Any]) -> Any:
        """Measure a made-up row, which computes nothing; or the first real one, if that is refused."""
        values, columns = self._store.values, self._store.columns
        weights, targets = (None if column is None else np.ones(1, column.dtype) for column in columns)
        row = Block(
            np.ones((1, values.shape[1]), values.dtype), weights, targets=None if targets is None else 0 * targets
        )
        try:
            return measure(changed(moved(row, self._device), self._changes))
        except ValueError:
            return measure(super()._specimen())

    def _fetch(self, indices: HostArray) -> Block:
        store, name = self._store, _name("take")
        layer = {}
        for i, run in enumerate(np.split(indices, np.searchsorted(indices, store.edges[1:-1]))):
            if run.size:
                rows = store.shelf(i), run - store.edges[i], *store.columns_of(i)
                layer[name, i] = Task((name, i), chunks.take_from, *rows)
        values, weights, targets = (
            None if parts[0] is None else space_of(parts[0]).xp.concat(parts)
            for parts in zip(*store.get(store.graph | layer, list(layer)), strict=True)
        )
        return moved(Block(values, weights, targets=targets), self._device)
