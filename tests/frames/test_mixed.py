import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from anyclust.core.arrays import space_of, to_host
from anyclust.frames.mixed import decode_table, encode_table, read_table

ROWS = [["b", 1.5, True], [None, None, False], ["a", 4.0, True]]
VALUES = [[1, 1.5, 1], [2, np.nan, 0], [0, 4, 1]]
NAMES = ["text", "number", "flag"]
TABLES = {
    "list": lambda: ROWS,
    "objects": lambda: np.array([ROWS[0], [pd.NA, pd.NA, False], ROWS[2]], object),
    "masked": lambda: np.ma.array(np.array([ROWS[0], ["z", 9, False], ROWS[2]], object), mask=np.equal(ROWS, None)),
    "pandas": lambda: pd.DataFrame(ROWS, columns=NAMES),
    "pandas objects": lambda: pd.DataFrame(ROWS, columns=NAMES, dtype=object),
    "pandas nullable": lambda: pd.DataFrame(ROWS, columns=NAMES).convert_dtypes(),
    "pandas categories": lambda: TABLES["pandas"]().astype({"text": pd.CategoricalDtype(["z", "b", "a"], True)}),
    "polars": lambda: pl.DataFrame(ROWS, NAMES, orient="row"),
    "polars categories": lambda: TABLES["polars"]().cast({"text": pl.Categorical}),
    "polars enum": lambda: TABLES["polars"]().cast({"text": pl.Enum(["z", "b", "a"])}),
}


@pytest.mark.parametrize("kind", TABLES)
def test_every_kind_of_table_reads_alike_and_decodes(kind):
    table = TABLES[kind]()
    values, schema = read_table(table)
    assert_array_equal(values, VALUES)
    assert schema["categories"] == [["a", "b", None], None, [False, True]]
    decoded = decode_table(values, schema)
    assert_array_equal(encode_table(decoded, schema), VALUES)
    assert_array_equal(encode_table(ROWS, schema), VALUES)
    if hasattr(table, "columns"):
        assert type(decoded) is type(table)
        assert list(decoded.columns) == NAMES
        assert (decoded["text"].dtype, decoded["flag"].dtype) == (table["text"].dtype, table["flag"].dtype)


@pytest.mark.parametrize("categorical", [["a", "c"], [0, -1], np.array([True, False, True]), ("a", 2)])
def test_ways_to_name_columns(categorical):
    frame = pd.DataFrame({"a": [7, 5], "b": [1, 2], "c": [2**62 + 1, 2**62]})
    values, schema = read_table(frame, categorical)
    assert_array_equal(values, [[1, 1, 1], [0, 2, 0]])
    assert decode_table(values, schema).equals(frame.astype({"b": float}))


def test_booleans_on_a_device(place):
    flags = np.array([[True, True], [False, True], [True, True]])
    values, schema = read_table(place.put(flags))
    assert to_host(values).tolist() == [[1, 0], [0, 0], [1, 0]]
    assert repr(schema["categories"]) == "[[False, True], [True]]"
    assert_array_equal(decode_table(values, schema), flags, strict=True)


def test_numbers_on_a_device(place):
    X = np.array([[5, 0.5], [np.nan, np.nan], [-3, 2], [np.nan, 1]])
    values, schema = read_table(place.put(X), [0])
    assert space_of(values) == space_of(place.put(X)).wide
    assert_array_equal(to_host(values), [[1, 0.5], [2, np.nan], [0, 2], [2, 1]])
    assert_array_equal(decode_table(values, schema), X)


@pytest.mark.parametrize("dtype", ["int8", "uint64", ">i4", "bool", "<U4"])
def test_codes_keep_their_type(dtype):
    X = np.random.default_rng(0).integers(0 if dtype == "uint64" else -120, 120, (400, 2)).astype(dtype)
    decoded = decode_table(*read_table(X, "all"))
    assert_array_equal(decoded, X, strict=True)


def test_unseen_categories_match_nothing():
    _, schema = read_table([["a"], ["b"]])
    codes = encode_table([["x"], ["b"], [None], ["y"], ["x"], [np.nan]], schema)[:, 0]
    assert codes[1] == 1
    assert (codes[0], codes[2]) == (codes[4], codes[5])
    assert len({0, 1, codes[0], codes[2], codes[3]}) == 5


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("categorical", [None, "all"])
def test_times(frame, categorical):
    start = dt.datetime(2020, 1, 1, tzinfo=dt.UTC)
    table = frame({"at": [start, None, start + dt.timedelta(1)], "for": [dt.timedelta(seconds=2), None, None]})
    values, schema = read_table(table, categorical)
    assert values[2, 0] - values[0, 0] == (1 if categorical else 86_400e6)
    assert decode_table(values, schema).equals(table)


@pytest.mark.parametrize("categorical", [None, "all"])
def test_dates_read_alike_in_every_form(categorical):
    rows = [[dt.date(2020, 1, 3), dt.timedelta(2)], [None, None], [dt.date(2020, 1, 1), dt.timedelta(1)]]
    objects = pd.DataFrame(rows, columns=["on", "for"], dtype=object)
    typed = objects.astype({"on": "datetime64[ns]", "for": "timedelta64[s]"})
    forms = [rows, objects, typed, typed.astype(object), pl.DataFrame(rows, ["on", "for"], orient="row")]
    for form in forms:
        values, schema = read_table(form, categorical)
        assert (values[0] - values[2]).tolist() == [[1, 1], [2 * 86_400e6, 86_400e6]][categorical is None]
        decoded = decode_table(values, schema)
        for later in [*forms, decoded]:
            assert_array_equal(encode_table(later, schema), values)
        assert form is rows or not categorical or list(decoded.dtypes) == list(form.dtypes)


def test_numbers_are_not_taken_for_dates():
    _, schema = read_table([[dt.date(2020, 1, 1)]])
    assert np.isnan(encode_table([[None]], schema)).all()
    with pytest.raises(ValueError, match="holds plain numbers, but dates"):
        encode_table([[20200101]], schema)


def test_types_that_numpy_lacks():
    assert read_table(pl.DataFrame({"x": [3]}, {"x": pl.Int128}))[0].tolist() == [[3]]
    with pytest.raises(TypeError, match="collect"):
        read_table(pl.LazyFrame({"x": [3]}))
    arrow = pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"x": ["b", "a"]}, dtype=pd.ArrowDtype(arrow.dictionary(arrow.int8(), arrow.string())))
    assert decode_table(*read_table(frame))["x"].tolist() == ["b", "a"]


@pytest.mark.parametrize(
    ("X", "categorical", "message"),
    [
        ([["a", 1], ["b", "?"]], [0], r"Column 1 of X has '\?' at row 1.*categorical="),
        (pd.DataFrame({"x": [1, np.inf]}), None, "Column 'x' of X contains infinity at row 1"),
        (pd.DataFrame({"x": [1]}), ["y"], "names the column 'y'"),
        (pd.DataFrame({"x": []}), None, "0 sample"),
        ([[1]], ["y"], "have no names"),
        ([[1]], [1], "position 1"),
        ([[1]], [True, False], "mask of 2"),
        ([[1]], [0.5], "must be column names"),
        ([["a", 1], ["b"]], None, "same number of values"),
        (["a", "b"], None, "2D array"),
    ],
)
def test_bad_input(X, categorical, message):
    with pytest.raises(ValueError, match=message):
        read_table(X, categorical)


def test_later_tables_must_have_the_same_columns():
    frame = TABLES["pandas"]()
    _, schema = read_table(frame)
    with pytest.raises(ValueError, match="has the columns"):
        encode_table(frame[NAMES[::-1]], schema)
    with pytest.raises(ValueError, match="2 features, but 3"):
        encode_table([["a", 1]], schema)
