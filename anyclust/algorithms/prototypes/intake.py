"""From a table of any kind to a row source of mixed blocks, and between its columns and a point's."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from anyclust.core.arrays import Array, HostArray, space_of
from anyclust.core.block import Block
from anyclust.core.prototypes import Blend, MixedBlock
from anyclust.core.stored import is_dask_frame
from anyclust.frames import partitioned
from anyclust.frames.mixed import Schema, encode_table, encoded_columns, merge_schemas, read_schema, read_table
from anyclust.rows import Rows, open_rows


@dataclass(frozen=True)
class _Survey:
    schema: Schema

    def merge(self, later: "_Survey") -> "_Survey":
        return _Survey(merge_schemas(self.schema, later.schema))


def point_order(schema: Schema) -> HostArray:
    """Return the table's column for each place in a point: the numbers, then the categories."""
    return np.argsort(schema["is_categorical"], stable=True)


def plain_blend(schema: Schema) -> Blend:
    sizes = np.array([len(known) for known in schema["categories"] if known is not None], np.int64)
    numbers = len(schema["categories"]) - len(sizes)
    return Blend(sizes, np.ones(numbers), np.zeros(numbers))


@contextmanager
def open_for_fit(X: Any, sample_weight: object, device: object, categorical: Any) -> Iterator[tuple[Rows, Schema]]:
    """Yield the rows under the plain blend, and their schema."""
    values, found = X, None
    if is_dask_frame(X):
        found = partitioned.schema_of_partitions(X, categorical)
        values = partitioned.encode_partitions(X, found)
    elif _is_read_whole(X):
        values, found = read_table(X, categorical)
    with open_rows(values, sample_weight, device) as rows:
        schema = found or rows.reduce(lambda block: _Survey(read_schema(block.values, categorical))).schema
        yield _mixed(rows, schema, plain_blend(schema), is_encoded=values is not X), schema


@contextmanager
def open_for_use(X: Any, sample_weight: object, device: object, schema: Schema, blend: Blend) -> Iterator[Rows]:
    if is_dask_frame(X):
        values = partitioned.encode_partitions(X, schema)
    else:
        values = encode_table(X, schema) if _is_read_whole(X) else X
    with open_rows(values, sample_weight, device) as rows:
        yield _mixed(rows, schema, blend, is_encoded=values is not X)


def _is_read_whole(X: Any) -> bool:
    """Row sources hold only numbers, so a table that may hold anything else is converted first."""
    if isinstance(X, np.ndarray):
        return X.dtype.kind not in "biuf" or isinstance(X, np.ma.MaskedArray)
    tests = nw.dependencies.is_into_dataframe, nw.dependencies.is_into_series, nw.dependencies.is_polars_lazyframe
    return isinstance(X, list | tuple) or any(test(X) for test in tests)


def _mixed(rows: Rows, schema: Schema, blend: Blend, is_encoded: bool) -> Rows:
    def change(block: Block) -> MixedBlock:
        name = f"X (counting from row {block.first})" if block.first else "X"
        as_given = (block.values[:, column] for column in range(block.d))
        return _split(block, as_given if is_encoded else encoded_columns(block.values, schema, name), schema, blend)

    return rows.view(change)


def _split(block: Block, columns: Iterable[Array], schema: Schema, blend: Blend) -> MixedBlock:
    space, (q, p) = block.space.wide, (len(blend.sizes), len(blend.factors))
    codes, numbers = space.full((q, block.n), 0, blend.code_dtype), space.full((p, block.n), 0.0)
    code_places, number_places = iter(range(q)), iter(range(p))
    for column, known in zip(columns, schema["categories"], strict=True):
        if known is None:
            numbers[next(number_places), :] = column
        else:
            # Unseen categories need only differ from the known ones, and so they fit the narrow type.
            limited = space_of(column).xp.minimum(column, float(len(known)))
            codes[next(code_places), :] = space.put(limited, blend.code_dtype)
    return MixedBlock(codes.T, block.weights, first=block.first, numbers=numbers.T, blend=blend)
