"""Every cell of the table in docs/methods.md."""

import re
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import zarr
from everything import PARAMETERS, make, sample
from scipy.sparse import csr_array

import anyclust

PAGE = (Path(__file__).parent.parent / "docs" / "methods.md").read_text("utf-8")
HEADINGS, *LINES = (
    [cell.strip(" `") for cell in line.split("|")[1:-1]]
    for line in re.findall(r"^\| .*", PAGE.partition("## What each")[2], re.M)
)
X, y = sample()
# Each use, and what its refusal must mention.
USES = {
    "Weights": (lambda model: model.fit(X, y, sample_weight=np.ones(60)), "sample_weight"),
    "Text columns": (lambda model: model.fit(pd.DataFrame({"size": X[:, 0], "kind": list("abc") * 20}), y), "kind"),
    "NaN": (lambda model: model.fit(np.where(np.eye(60, 3) > 0, np.nan, X), y), "NaN at row 0"),
    "Sparse rows": (lambda model: model.fit(csr_array(X), y), "sparse"),
    "HDF5, Zarr": (lambda model: model.fit(zarr.array(X), y), "in memory"),
    "Dask": (lambda model: model.fit(da.from_array(X, (30, 3)), y), "in memory"),
    "partial_fit": (lambda model: model.partial_fit(X), "partial_fit"),
    "Later rows": (lambda model: getattr(model.fit(X, y), "transform", None) or model.predict, "predict"),
}


def test_every_estimator_has_a_line():
    estimators = {name for name in anyclust.__all__ if hasattr(getattr(anyclust, name), "fit")}
    assert {line[0] for line in LINES} == estimators == set(PARAMETERS)


@pytest.mark.parametrize(
    ("name", "heading", "claim"),
    [(name, *cell) for name, *claims in LINES for cell in zip(HEADINGS[1:], claims, strict=True)],
)
def test_cell(name, heading, claim):
    use, mention = USES[heading]
    if claim != "yes":
        with pytest.raises((AttributeError, TypeError, ValueError), match=mention):
            use(make(name))
    if claim != "no":
        changes = {"metric": "gower"} if claim == "Gower" else {}
        changes |= {"linkage": "average"} if name == "AgglomerativeClustering" else {}
        assert use(make(name, **changes)) is not None
