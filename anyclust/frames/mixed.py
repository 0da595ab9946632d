"""Tables of numbers and categories as one array of floats, and back again.

A table is a pandas or Polars frame, an array of objects or strings, a list of rows, or an array of
numbers on any device. Its array is float64, with the columns in their own order:

- A column of numbers holds them, with NaN for a missing one. Dates and durations are microseconds.
- A column of categories holds codes 0, 1, ..., which index its list in the schema. None, NaN, NaT,
  `pandas.NA`, a null and a masked cell are all one category, listed last as None.

Examples
--------
>>> values, schema = read_table([["b", 1.5], [None, None], ["a", 4]])
>>> values.tolist()
[[1.0, 1.5], [2.0, nan], [0.0, 4.0]]
>>> schema["categories"]
[['a', 'b', None], None]
>>> encode_table([["new", 0], ["b", 0], ["newer", 0]], schema)[:, 0].tolist()
[3.0, 1.0, 4.0]
>>> decode_table(values[:1], schema).tolist()
[['b', 1.5]]
"""

import datetime
import importlib
import itertools
from collections.abc import Collection, Iterable, Iterator
from numbers import Integral
from typing import Any, TypedDict

import narwhals.stable.v2 as nw
import numpy as np

from anyclust.core.arrays import Array, HostArray, space_of, to_host
from anyclust.core.checks import ParameterTypeError
from anyclust.core.devices import activated
from anyclust.core.inputs import non_finite_error
from anyclust.frames.cells import as_times, is_missing
from anyclust.frames.columns import Column, Factors, Table, open_table

_QUANTITIES = {None: "plain numbers", "datetime64": "dates", "timedelta64": "durations"}


class Schema(TypedDict):
    """How a table's columns were read. It is a plain dictionary, so a fitted model can hold it."""

    names: list[Any] | None  # of a frame's columns
    is_categorical: HostArray  # (d,) bool
    categories: list[list[Any] | None]  # those that occur, sorted, in the order of their codes; None for numbers
    dtypes: list[str]  # as the table's own library names them
    details: list[dict[str, Any]]  # what those names leave out: declared categories, time zones
    library: str  # "pandas", "polars", ..., or "array"


def read_table(X: Any, categorical: Any = None, name: str = "X") -> tuple[Array, Schema]:
    """Return the (n, d) float64 array of a table, and its schema.

    `categorical` gives the columns of categories as names, positions, a mask or ``"all"``; the others
    must then be numbers. If it is None, they are the columns that hold text, categories or booleans.
    The array is a new one, in `space_of(X).wide` for an array on a device, and else on the host.
    """
    table = open_table(X, name)
    categories: list[list[Any] | None] = []
    encoded = []
    with activated(table.space):
        for column, has_categories in zip(table.columns, _categorical_mask(table, categorical), strict=True):
            factors = column.factors() if has_categories else None
            categories.append(None if factors is None else _categories_of(factors))
            encoded.append(_numbers(column) if factors is None else _codes(factors, categories[-1] or []))
        return _joined(encoded), _schema_of(table, categories)


def read_schema(X: Any, categorical: Any = None, name: str = "X") -> Schema:
    """Return what `read_table` would, less the array."""
    table = open_table(X, name)
    pairs = zip(table.columns, _categorical_mask(table, categorical), strict=True)
    with activated(table.space):
        categories = [_categories_of(column.factors()) if has_categories else None for column, has_categories in pairs]
    return _schema_of(table, categories)


def merge_schemas(first: Schema, later: Schema) -> Schema:
    """Return the schema of two parts of one table together."""
    pairs = zip(first["categories"], later["categories"], strict=True)
    merged = first.copy()
    merged["categories"] = [one if one is None or one == two else _sorted({*one, *(two or [])}) for one, two in pairs]
    merged["details"] = [
        one | {"categories": list(dict.fromkeys(one["categories"] + two["categories"]))} if "categories" in one else one
        for one, two in zip(first["details"], later["details"], strict=True)
    ]
    return merged


def _schema_of(table: Table, categories: list[list[Any] | None]) -> Schema:
    return Schema(
        names=table.names,
        is_categorical=np.array([known is not None for known in categories]),
        categories=categories,
        dtypes=[column.dtype for column in table.columns],
        details=[column.details for column in table.columns],
        library=table.library,
    )


def encode_table(X: Any, schema: Schema, name: str = "X") -> Array:
    """Return the array of a later table, which may be of another kind but must have the same columns.

    Each category that the schema lacks gets a code of its own, from the length of its column's list upward.
    """
    columns = list(encoded_columns(X, schema, name))
    with activated(space_of(columns[0])):
        return _joined(columns)


def encoded_columns(X: Any, schema: Schema, name: str = "X") -> Iterator[Array]:
    """Yield the columns of `encode_table` one at a time, for a caller that keeps them in a narrower type."""
    table, width = open_table(X, name), len(schema["categories"])
    if len(table.columns) != width:
        raise ValueError(f"{name} has {len(table.columns)} features, but {width} are expected.")
    if None not in (table.names, schema["names"]) and table.names != schema["names"]:
        raise ValueError(f"{name} has the columns {table.names!r:.200}, but {schema['names']!r:.200} are expected.")
    for column, known, details in zip(table.columns, schema["categories"], schema["details"], strict=True):
        with activated(table.space):
            encoded = _numbers(column) if known is None else _codes(column.factors(), known)
            kinds = [_QUANTITIES[one.get("time")] for one in (column.details, details)]
            if known is None and kinds[0] != kinds[1] and not np.isnan(to_host(encoded)).all():
                raise ValueError(f"{column.title} holds {kinds[0]}, but {kinds[1]} are expected. Convert it first.")
        yield encoded


def decode_table(values: Array, schema: Schema) -> Any:
    """Return rows of numbers and known codes as a table of the kind that the schema was read from.

    That is a frame of the same library, or else a NumPy array. Categories get their column's dtype
    back. Numbers are floats, since a mean of integers is none.
    """
    host, library = to_host(values), schema["library"]
    columns = [_cells(host[:, j], schema, j) for j in range(host.shape[1])]
    if library == "array":
        return _as_array(columns, schema)
    build = _pandas_series if library == "pandas" else _frame_series
    series = {str(j): build(cells, schema, j) for j, cells in enumerate(columns)}
    if library == "pandas":
        return importlib.import_module("pandas").DataFrame(series).set_axis(schema["names"], axis=1)
    return nw.from_dict(dict(zip(schema["names"] or [], series.values(), strict=True))).to_native()


def _categorical_mask(table: Table, categorical: Any) -> HostArray:
    width = len(table.columns)
    if categorical is None:
        return np.array([not column.holds_numbers() for column in table.columns])
    if isinstance(categorical, str) and categorical == "all":
        return np.ones(width, bool)
    is_many = isinstance(categorical, Iterable) and not isinstance(categorical, str)
    keys = list(categorical) if is_many else [categorical]
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        if len(keys) != width:
            raise ValueError(f"categorical is a mask of {len(keys)} values, but there are {width} columns.")
        return np.array(keys, bool)
    return np.isin(np.arange(width), [_position(key, table.names or [], width) for key in keys])


def _position(key: Any, names: list[Any], width: int) -> int:
    if isinstance(key, Integral) and not isinstance(key, bool):
        if not -width <= int(key) < width:
            raise ValueError(f"categorical holds the position {key}, but there are {width} columns.")
        return int(key) % width
    if not isinstance(key, str | tuple):
        raise ParameterTypeError(f"categorical must be column names, positions, a mask or 'all', but holds {key!r}.")
    if key not in names:
        known = f"the columns are {names!r:.200}" if names else "the columns have no names. Give positions"
        raise ValueError(f"categorical names the column {key!r}, but {known}.")
    return names.index(key)


def _categories_of(factors: Factors) -> list[Any]:
    has_gaps = isinstance(factors.indices, np.ndarray) and factors.indices.min(initial=0) < 0
    return _sorted([*factors.found, None] if has_gaps else factors.found)


def _sorted(found: Collection[Any]) -> list[Any]:
    """Sort categories, so that codes depend neither on the order of the rows nor on the library."""
    present = [value.item() if isinstance(value, np.generic) else value for value in found]
    present = [value for value in present if not is_missing(value)]
    try:
        present.sort()
    except TypeError:
        present.sort(key=lambda value: (type(value).__name__, repr(value)))
    return [*present, None] if len(present) < len(found) else present


def _codes(factors: Factors, known: list[Any]) -> Array:
    codes, unseen = {_key(value): code for code, value in enumerate(known)}, itertools.count(len(known))
    keys = [*map(_key, factors.found), None]
    codes.update(zip(dict.fromkeys(key for key in keys if key not in codes), unseen, strict=False))
    wide = space_of(factors.indices).wide
    return wide.take(wide.put(np.array([codes[key] for key in keys], np.float64)), factors.indices)


def _key(value: Any) -> Any:
    """One library's date is another's midnight."""
    if type(value) is datetime.date:
        return datetime.datetime(value.year, value.month, value.day)
    return None if is_missing(value) else value


def _numbers(column: Column) -> Array:
    numbers = column.numbers()
    xp = space_of(numbers).xp
    if to_host(xp.any(xp.isinf(numbers))):
        raise non_finite_error(column.title, np.inf, (int(np.argmax(np.isinf(to_host(numbers)))),))
    return numbers


def _joined(columns: list[Array]) -> Array:
    # Writing whole columns is much quicker than interleaving them.
    return space_of(columns[0]).xp.stack(columns).T


def _cells(values: HostArray, schema: Schema, column: int) -> HostArray:
    known, dtype, time = schema["categories"][column], schema["dtypes"][column], schema["details"][column].get("time")
    if known is None:
        return np.round(values).astype(f"{time}[us]") if time else values
    cells = np.fromiter((known[int(code)] for code in values), object)
    return as_times(cells, time).astype(dtype) if time and dtype != "object" else cells


def _as_array(columns: list[HostArray], schema: Schema) -> HostArray:
    dtype, are_codes = schema["dtypes"][0], bool(schema["is_categorical"].all())
    cells = np.stack([column.astype(object) for column in columns] if dtype == "object" else columns, axis=1)
    if "time" in schema["details"][0] or dtype.startswith("StringDType"):
        return cells
    if are_codes or np.dtype(dtype).kind == "f":
        return cells.astype(dtype)
    return cells.astype(np.float64) if np.dtype(dtype).kind in "biu" else cells


def _pandas_series(cells: HostArray, schema: Schema, column: int) -> Any:
    pandas, dtype, details = importlib.import_module("pandas"), schema["dtypes"][column], schema["details"][column]
    if cells.dtype.kind in "Mm":
        times = pandas.Series(cells)
        return times.dt.tz_localize("UTC").dt.tz_convert(details["time_zone"]) if "time_zone" in details else times
    if not schema["is_categorical"][column]:
        return pandas.Series(cells, dtype=dtype if dtype in ("float32", "Float32", "Float64") else "float64")
    # Arrow's types that have parameters cannot be made from their names.
    is_nameless = dtype.endswith((">[pyarrow]", ")[pyarrow]"))
    kind = pandas.CategoricalDtype(**details) if dtype == "category" else object if is_nameless else dtype
    return pandas.Series(cells, dtype=kind)


def _frame_series(cells: HostArray, schema: Schema, column: int) -> Any:
    dtype, details, library = schema["dtypes"][column], schema["details"][column], schema["library"]
    if cells.dtype.kind in "Mm":
        times = nw.new_series("", cells, backend=library)  # type: ignore[arg-type]
        zone = details.get("time_zone")
        return times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else times
    if not schema["is_categorical"][column]:
        dtype, details = dtype if dtype == "Float32" else "Float64", {}
    plain = [None if is_missing(cell) else cell for cell in cells.tolist()]
    series = nw.new_series("", plain, backend=library)  # type: ignore[arg-type]
    # A schema may come from a file, so the name is trusted only if it is a dtype's.
    kind = getattr(nw, dtype, None)
    is_castable = isinstance(kind, type) and issubclass(kind, nw.dtypes.DType) and dtype not in ("Unknown", "Decimal")
    return series.cast(kind(**details)) if kind and is_castable else series
