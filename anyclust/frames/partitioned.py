"""Dask frames of numbers and categories, read one partition at a time."""

from functools import reduce
from typing import Any

import numpy as np

from anyclust.core.arrays import Array
from anyclust.frames.mixed import Schema, encode_table, merge_schemas, read_schema


def schema_of_partitions(X: Any, categorical: Any) -> Schema:
    import dask

    # Asking the dtypes once keeps a partition whose text is all missing from being taken for numbers.
    mask = read_schema(X._meta_nonempty, categorical)["is_categorical"]
    parts = dask.compute(*(dask.delayed(_schemas)(partition, mask) for partition in X.to_delayed()))
    schemas: list[Schema] = [schema for part in parts for schema in part]
    if not schemas:
        raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")
    return reduce(merge_schemas, schemas)


def encode_partitions(X: Any, schema: Schema) -> Array:
    """Return a lazy array. Unseen categories match nothing known, but may match each other across partitions."""
    # Dask would search a dictionary among the arguments for tasks, cell by cell.
    return X.map_partitions(lambda partition: _encoded(partition, schema), meta=np.empty((0, X.shape[1])))


def _schemas(partition: Any, mask: Any) -> list[Schema]:
    return [read_schema(partition, mask)] if len(partition) else []


def _encoded(partition: Any, schema: Schema) -> Array:
    return encode_table(partition, schema, "a partition of X") if len(partition) else np.empty(partition.shape)
