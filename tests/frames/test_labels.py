import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

from anyclust.frames.labels import encode_labels

WORDS = ["pear", "apple", "pear", "fig"]
NUMBERS = [70, -3, 70, 5]


@pytest.mark.parametrize(
    "labels",
    [
        WORDS,
        tuple(NUMBERS),
        [[word] for word in WORDS],
        *(np.array(WORDS, dtype) for dtype in ("U", "S", "O", "T")),
        *(np.array(NUMBERS, dtype) for dtype in ("i1", ">i4", "i8", "f2", "f8", "O", "M8[D]")),
        np.array([2**63 - 1, -(2**63), 2**63 - 1, 0]),
        np.array([2**64 - 1, 2**64 - 3, 2**64 - 1, 2**64 - 2], np.uint64),
        np.array([0.5, -0.0, 0.5, 0.25]),
        np.array(NUMBERS)[:, None],
        *(pd.Series(WORDS, dtype=dtype) for dtype in ("object", "string", "category")),
        pd.Series(pd.Categorical(WORDS, categories=["unused", "pear", "fig", "apple"])),
        pd.Categorical(NUMBERS),
        pd.Index(WORDS),
        pd.Series(NUMBERS, dtype="Int64", index=[3, 2, 1, 0]),
        pd.DataFrame({"y": WORDS}),
        *(
            pl.Series(WORDS, dtype=dtype)
            for dtype in (pl.String, pl.Categorical, pl.Enum(["x", "pear", "fig", "apple"]))
        ),
        pl.DataFrame({"y": NUMBERS}),
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_every_kind_of_label_is_numbered_in_sorted_order(labels):
    classes, codes = encode_labels(labels, "y")
    assert codes.dtype == np.int32
    assert codes.tolist() == [2, 0, 2, 1]
    assert classes[codes].tolist() == np.asarray(labels).ravel().tolist()
    if isinstance(labels, np.ndarray):
        assert classes.dtype == labels.dtype


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float32"])
def test_codes_stay_on_the_device(place, dtype):
    labels = np.array([9, 0, 9, 9], dtype)
    classes, codes = encode_labels(place.put(labels), "y")
    assert place.get(codes).tolist() == [1, 0, 1, 1]
    assert classes.dtype == dtype
    assert classes.tolist() == labels[[1, 0]].tolist()


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1.0, np.nan], "y contains NaN at row 1"),
        ([1.0, np.inf], "y contains infinity .* at row 1"),
        (["a", np.nan], "missing value at row 1"),
        (["a", None], "missing value at row 1"),
        (np.array(["a", pd.NA]), "missing value at row 1"),
        (pd.Series([1, None], dtype="Int64"), "at row 1"),
        (pd.Series(["a", None], dtype="category"), "missing value at row 1"),
        (pl.Series(["a", None]), "missing value at row 1"),
        (np.ma.array([1, 2], mask=[0, 1]), "masked value at row 1"),
        (["a", 1], r"mixed types of label \(number, str\)"),
        (pd.Series(["a", 1]), "mixed types"),
        ([[1, 2], [3, 4]], r"must be 1D.*\(2, 2\)"),
        ([[1, 2], [3]], "must be 1D"),
        (3, "must be 1D"),
        ([1j], "Complex"),
    ],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises(ValueError, match=message):
        encode_labels(labels, "y")


def test_dask_labels_get_lazy_codes():
    chunked = da.from_array(np.array(WORDS), chunks=3)
    for labels in (chunked, chunked[chunked != ""], dd.from_pandas(pd.Series(WORDS), npartitions=2)):
        classes, codes = encode_labels(labels, "y")
        assert classes.tolist() == ["apple", "fig", "pear"]
        assert codes.compute().tolist() == [2, 0, 2, 1]
    with pytest.raises(ValueError, match=r"counting from row 2\) contains NaN at row 1"):
        encode_labels(da.from_array(np.array([1, 2, 3, np.nan]), chunks=2), "y")
