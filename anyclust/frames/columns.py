"""One column of a mixed table, whichever library holds it: read as numbers, or as categories."""

from datetime import UTC
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from anyclust.core.arrays import HOST, Array, HostArray, Space, space_of, to_host
from anyclust.core.counts import number_on_host
from anyclust.core.inputs import as_matrix, as_numbers, check_shape, home_of
from anyclust.frames.cells import NULL_TYPES, as_times, kind_of_time
from anyclust.frames.numbers import is_frame

_PLAIN = {"Boolean", "Float32", "Float64", *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64))}


class Factors(NamedTuple):
    """A column as its distinct values, of which some may be missing, and an index into them for each row."""

    found: list[Any]
    indices: Array  # -1 is missing too


class Column:
    """A 1-d array: of numbers on any device, or of anything on the host. As numbers, times are microseconds."""

    def __init__(self, values: Array, title: str) -> None:
        self.values, self.title = values, title
        self.dtype = str(values.dtype).rpartition(".")[2]
        self.details: dict[str, Any] = {}
        self._kind = values.dtype.kind if isinstance(values, np.ndarray) else "b" if self.dtype == "bool" else "f"
        if self._kind in "Mm":
            self.details = {"time": values.dtype.type.__name__}
            self.values = values.astype(f"{self.details['time']}[us]")
        elif self._kind == "O" and (time := kind_of_time(values)):
            self.details = {"time": time}

    def holds_numbers(self) -> bool:
        if "time" in self.details:
            return True
        if self._kind != "O":
            return self._kind in "iuf"
        kinds = set(map(type, self.values.tolist()))
        return all((k is not bool and issubclass(k, Real | Decimal)) or k.__name__ in NULL_TYPES for k in kinds)

    def numbers(self) -> Array:
        """Return float64, with NaN for what is missing."""
        if "time" in self.details:
            times = as_times(self.values, self.details["time"]) if self._kind == "O" else self.values
            return np.where(np.isnat(times), np.nan, times.view(np.int64))
        if self._kind in "biuf":
            return space_of(self.values).wide.put(self.values, "float64")
        try:
            return np.asarray(self.values, np.float64)
        except (TypeError, ValueError, OverflowError):
            cells = [np.nan if type(cell).__name__ in NULL_TYPES else cell for cell in self.values.tolist()]
        try:
            return as_numbers(np.fromiter(cells, object), self.title)
        except ValueError as error:
            raise ValueError(f"{error} If it holds categories, name it in categorical=.") from error

    def factors(self) -> Factors:
        if self._kind in "OUST":
            return self._hashed(self.values.tolist())
        space = space_of(self.values)
        if self._kind == "b":  # As integers they are counted, which is several times quicker than sorting.
            found, indices = Column(space.put(self.values, "uint8"), self.title).factors()
            return Factors(list(map(bool, found)), indices)
        distinct, indices = number_on_host(self.values) if space is HOST else space.xp.unique_inverse(self.values)
        cells = to_host(distinct).tolist()
        if "time_zone" in self.details:
            cells = [cell and cell.replace(tzinfo=UTC) for cell in cells]
        return Factors(cells, indices)

    def _hashed(self, cells: list[Any]) -> Factors:
        try:
            places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
        except TypeError as error:
            raise TypeError(
                f"{self.title} cannot be read as categories ({error}): each argument must be a string or a number."
            ) from error
        return Factors(list(places), np.fromiter(map(places.__getitem__, cells), np.intp, len(cells)))


class _PandasColumn(Column):
    """One whose dtype is pandas's own: text, categories or nullable numbers."""

    def __init__(self, series: Any, title: str) -> None:
        self.values, self.title, self.dtype, self.details = series.array, title, str(series.dtype), {}
        if self.dtype == "category":
            self.details = {"categories": series.dtype.categories.tolist(), "ordered": bool(series.dtype.ordered)}

    def holds_numbers(self) -> bool:
        return self.values.dtype.kind in "iuf" or self.dtype.startswith("decimal")

    def numbers(self) -> Array:
        if self.values.dtype.kind in "iuf":
            return self.values.to_numpy(np.float64, na_value=np.nan)
        return Column(np.asarray(self.values, object), self.title).numbers()

    def factors(self) -> Factors:
        if self.dtype == "category":
            found, indices = Column(self.values.codes, self.title).factors()
            return Factors([None if code < 0 else self.details["categories"][code] for code in found], indices)
        indices, found = self.values.factorize()
        return Factors(found.tolist(), indices)


class _FrameColumn(Column):
    """One of Polars, or of another library that narwhals knows."""

    def __init__(self, series: nw.Series[Any], title: str) -> None:
        kind = series.dtype
        self.title, self.dtype = title, type(kind).__name__
        self.details = {"categories": list(kind.categories)} if isinstance(kind, nw.Enum) else {}
        self.values = series.cast(nw.String) if kind in (nw.Categorical, nw.Enum) else series

    def holds_numbers(self) -> bool:
        return bool(self.values.dtype.is_numeric())

    def numbers(self) -> Array:
        values = self.values.cast(nw.Float64) if self.holds_numbers() else self.values
        return Column(values.to_numpy(), self.title).numbers()

    def factors(self) -> Factors:
        if self.dtype in _PLAIN and not self.values.null_count():  # A query costs far more to start.
            return Column(self.values.to_numpy(), self.title).factors()
        found = self.values.drop_nulls().unique().to_list()
        if not found:
            return Factors([], np.full(len(self.values), -1))
        indices = self.values.replace_strict(found, list(range(len(found))), default=-1, return_dtype=nw.Int64)
        return Factors(found, indices.fill_null(-1).to_numpy())


class Table(NamedTuple):
    columns: list[Column]
    names: list[Any] | None
    library: str  # of a frame; else "array"

    @property
    def space(self) -> Space:
        return space_of(self.columns[0].values) if self.library == "array" else HOST


def open_table(X: Any, name: str) -> Table:
    """Split a frame, an array or a list of rows into its columns."""
    if not is_frame(X, name):
        array = _as_cells(X, name)
        return Table([Column(array[:, j], f"Column {j} of {name}") for j in range(array.shape[1])], None, "array")
    check_shape(X.shape, name)
    if nw.dependencies.is_pandas_dataframe(X):
        columns = [_pandas_column(series, f"Column {label!r} of {name}") for label, series in X.items()]
        return Table(columns, X.columns.tolist(), "pandas")
    frame = nw.from_native(X, eager_only=True)
    columns = [_frame_column(series, f"Column {series.name!r} of {name}") for series in frame.iter_columns()]
    return Table(columns, frame.columns, frame.implementation.value)


def _as_cells(X: Any, name: str) -> Array:
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.array(None), X.data.astype(object)) if np.ma.is_masked(X) else X.data
    elif isinstance(X, list | tuple):
        # NumPy would turn the numbers among strings into strings.
        cells: HostArray = np.array(X, object)
        if cells.ndim == 1 and any(isinstance(row, list | tuple | np.ndarray) for row in X):
            raise ValueError(f"{name} must have the same number of values in every row.")
        X = cells
    elif hasattr(X, "__array__") and not hasattr(X, "__dask_graph__") and home_of(X).xp is np:
        X = np.asarray(X)
    if not (isinstance(X, np.ndarray) and X.dtype.kind in "OUSTMm"):
        return as_matrix(X, name)
    check_shape(X.shape, name)
    return X


def _pandas_column(series: Any, title: str) -> Column:
    if series.dtype.kind in "Mm":
        return _frame_column(nw.from_native(series, series_only=True), title)
    return Column(series.to_numpy(), title) if isinstance(series.dtype, np.dtype) else _PandasColumn(series, title)


def _frame_column(series: nw.Series[Any], title: str) -> Column:
    kind = series.dtype
    if kind.is_nested():
        raise TypeError(f"{title} has dtype {kind}. Spread it over several columns, or drop it.")
    if kind not in (nw.Date, nw.Datetime, nw.Duration, nw.Object):
        return _FrameColumn(series, title)
    column = Column(series.to_numpy(), title)
    if isinstance(kind, nw.Datetime) and kind.time_zone:
        column.details["time_zone"] = kind.time_zone
    return column
