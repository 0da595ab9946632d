import datetime
import io
import json
import os
import pickle
import tracemalloc
import zipfile
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from pinned import METHODS, fitted, results
from scipy import sparse
from sklearn import preprocessing
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline, make_pipeline

import anyclust
from anyclust import GaussianMixture, KMeans, KPrototypes, load, save

ESTIMATORS = [name for name in anyclust.__all__ if isinstance(getattr(anyclust, name), type)]
CLASSES = np.array(["low", "middle", "high"])[np.arange(300) % 3]
ROWS = np.random.default_rng(0).standard_normal((300, 4)) + 8 * (np.arange(300) % 3)[:, None]
FRAME = pd.DataFrame(ROWS, columns=list("abcd"))


@pytest.fixture(autouse=True)
def _without_compiling():
    with anyclust.config(backend="portable"):
        yield


def stored(model):
    file = io.BytesIO()
    save(model, file)
    return file.getvalue()


def reloaded(model):
    return load(io.BytesIO(stored(model)))


def assert_same(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, BaseEstimator):
        assert_same(vars(found), vars(expected))
    elif isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for key in expected:
            assert_same(found[key], expected[key])
    elif isinstance(expected, list | tuple):
        for one, two in zip(found, expected, strict=True):
            assert_same(one, two)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(found, expected, strict=True)
    else:
        assert found == expected or (found != found and expected != expected)


def rewritten(change=lambda _: None, members=(), compression=zipfile.ZIP_STORED):
    """Return a sound archive of a fitted model, with its document or some members changed."""
    with zipfile.ZipFile(io.BytesIO(stored(KMeans(2).fit(ROWS[:9])))) as original:
        parts = {name: original.read(name) for name in original.namelist()}
    document, file = json.loads(parts["anyclust.json"]), io.BytesIO()
    change(document)
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, content in (parts | {"anyclust.json": json.dumps(document)} | dict(members)).items():
            archive.writestr(name, content)
    return file


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_comes_back_the_same(name):
    model = getattr(anyclust, name)()
    assert_same(reloaded(model), model)
    copy = reloaded(model.fit(FRAME, CLASSES))
    assert_same(copy, model)
    for method in METHODS:
        if hasattr(model, method):
            assert_same(getattr(copy, method)(FRAME), getattr(model, method)(FRAME))


def test_a_model_from_any_device_holds_numpy_arrays(place):
    X = place.put(ROWS.astype(np.float32))
    model = KMeans(3, init=X[:3, :]).fit(X)
    model.nested_ = {"parts": [model.labels_]}
    copy = reloaded(model)
    assert {type(copy.init), type(copy.cluster_centers_), type(copy.nested_["parts"][0])} == {np.ndarray}
    np.testing.assert_array_equal(copy.predict(ROWS), place.get(model.labels_))


def test_a_gpu_model_predicts_where_cupy_is_missing(run_python, tmp_path):
    save(KMeans(2).fit([[0], [9]]).set_params(device="cuda"), tmp_path / "model")
    script = """
import sys; sys.modules["cupy"] = None
import anyclust
with anyclust.config(backend="portable"):
    print(*sorted(anyclust.load("model").predict([[1], [8]])))
"""
    assert run_python("-c", script).split() == ["0", "1"]


def test_nested_pipelines_keep_names_output_and_routing(tmp_path):
    with sklearn.config_context(enable_metadata_routing=True):
        last = GaussianMixture(3, random_state=0).set_fit_request(sample_weight="mass")
    steps = [("inner", make_pipeline(KMeans(3).set_output(transform="pandas"))), ("no", "passthrough"), ("last", last)]
    model = Pipeline(steps).fit(FRAME).set_params(memory=str(tmp_path))
    copy = reloaded(model)
    assert copy.memory is None
    assert copy.feature_names_in_.tolist() == list("abcd")
    assert copy[-1].get_metadata_routing().fit.requests["sample_weight"] == "mass"
    pd.testing.assert_frame_equal(copy[0].transform(FRAME), model[0].transform(FRAME))
    assert_same(copy.predict_proba(FRAME), model.predict_proba(FRAME))


@pytest.mark.parametrize("bits", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
@pytest.mark.parametrize("kind", [np.random.RandomState, np.random.Generator])
def test_random_generators_go_on_from_where_they_were(kind, bits):
    rng = kind(getattr(np.random, bits)(5))
    rng.standard_normal(3)
    copy = reloaded(KMeans(random_state=rng)).random_state
    assert type(copy) is kind
    assert_same(copy.standard_normal(9), rng.standard_normal(9))


def values_of_every_kind():
    cells = np.arange(6.0).reshape(3, 2)
    return [
        *(None, True, 2**100, -0.1, float("nan"), -float("inf"), "é\ud800", b"\x00", Decimal("1.10")),
        *(np.float32(0.1), np.bool_(True), np.datetime64("2020-01-02"), pd.Interval(0, 1.5, "left")),
        *(datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC), datetime.date(1, 2, 3), datetime.timedelta(-1, 2, 3)),
        *((1, [2]), {1, 2}, {1: "a", ("b",): {"array": 0}}),
        *(np.array(["a", "bc"]), np.array([["a", None], [1, 2.5]], object), np.empty((0, 3)), cells.T, cells[::-2]),
        np.zeros(2, [("parent", int), ("height", float)]),
    ]


def test_a_file_of_format_1_still_opens():
    """Never write this file afresh. It holds a pipeline that was fitted to these rows."""
    table = pd.DataFrame({"x": [0.0, 1, 2, 10, 12, 14], "y": [0.0, 2, 1, 5, 9, 7]})
    model = load(Path(__file__).with_name("format-1.anyclust"))
    assert model.predict(table).tolist() in ([0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0])
    assert model[0].transform(table).columns.tolist() == ["kmeans0", "kmeans1"]
    assert model[0].score(table) == pytest.approx(-20)
    assert model.score(table) == pytest.approx(model[1].lower_bound_)
    assert [type(step.random_state) for _, step in model.steps] == [np.random.Generator] * 2
    assert_same(model[0].values_, values_of_every_kind())


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_of_an_earlier_file_gives_what_it_gave(name):
    """Once a release has written such a file, mend a failure in the reader, and never in the file."""
    files = [load(path) for path in Path(__file__).parent.glob("estimators-*.anyclust")]
    holders = [file for file in files if name in file.models_]
    assert holders, f"No file holds {name}. Add one with tests/pinned.py."
    for file in holders:
        assert vars(file.models_[name]).keys() == vars(fitted(name)).keys()
        found = results(file.models_[name], file.rows_)
        for method, expected in file.results_[name].items():
            np.testing.assert_allclose(found[method], expected, rtol=1e-7, atol=1e-9, err_msg=method)


def test_values_keep_their_types():
    model = KMeans()
    model.values_ = [*values_of_every_kind(), KMeans(3)]
    assert_same(reloaded(model), model)
    graph = sparse.random_array((5, 5), density=0.3, rng=0)
    assert_same(reloaded(KMeans(init=graph)).init.toarray(), graph.toarray())


@pytest.mark.parametrize("library", [pd, pl])
def test_a_model_of_a_mixed_frame_with_a_frame_as_its_start(library):
    days = [datetime.datetime(2020, 1, day) for day in (1, 2, 20, 21)]
    table = library.DataFrame({"kind": ["a", "a", None, "b"], "size": [0, 1, 10, 11], "day": days})
    model = KPrototypes(2, init=KPrototypes(2, random_state=0).fit(table).cluster_centers_).fit(table)
    copy = reloaded(model)
    assert copy.cluster_centers_.equals(model.cluster_centers_)
    assert_same(copy.predict(table), model.labels_)


DAYS = pd.Series(pd.to_datetime(["2020-01-01", "2020-01-01", "2020-07-01", "2020-07-01"]))
CATEGORIES = {
    "binned dates": pd.cut(DAYS, 2),
    "binned durations": pd.cut(DAYS - DAYS[0], 2),
    "months": DAYS.dt.to_period("M"),
    "nanoseconds": (DAYS + pd.Timedelta(5, "ns")).astype("category"),
    "zoned": DAYS.dt.tz_localize("Europe/Paris").astype("category"),
    "keys": [UUID(int=day.month) for day in DAYS],
}


@pytest.mark.parametrize("kind", CATEGORIES)
def test_categories_of_every_kind_are_recognised_after_loading(kind):
    table = pd.DataFrame({"kind": CATEGORIES[kind], "size": [0, 1, 10, 11]})
    model = KPrototypes(2, random_state=0).fit(table)
    copy = reloaded(model)
    pd.testing.assert_frame_equal(copy.cluster_centers_, model.cluster_centers_)
    assert_same(copy.transform(table), model.transform(table))


@pytest.mark.parametrize("file", [io.StringIO(), b"PK", None])
def test_what_is_no_binary_file_is_named(file):
    for call in (load, lambda target: save(KMeans(), target)):
        with pytest.raises(TypeError, match="binary file"):
            call(file)


def test_functions_are_left_out_or_refused():
    model = KMeans(2, callback=print)
    assert reloaded(model).callback is None
    assert model.callback is print
    with pytest.warns(UserWarning, match="init is a function, which is not saved"):
        assert reloaded(KMeans(init=lambda *_: None)).init == "auto"
    with pytest.raises(TypeError, match=r"KMeans\.metric: it is a function"):
        stored(KMeans(metric=max))


def test_other_classes_are_refused():
    with pytest.raises(TypeError, match=r"steps\[0\]\[1\]: sklearn.*Normalizer is not one of"):
        stored(make_pipeline(preprocessing.Normalizer(), KMeans()))
    with pytest.raises(TypeError, match=r"Use anyclust\.KMeans"):
        stored(type("KMeans", (KMeans,), {})())
    with pytest.raises(TypeError, match="takes an estimator or a Pipeline first"):
        save("model", KMeans())


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def fill_the_disk(*_, **__):
        raise OSError("No space left on device")

    save(KMeans(2), tmp_path / "model")
    monkeypatch.setattr(np.lib.format, "write_array", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        save(KMeans(3).fit(ROWS), tmp_path / "model")
    assert os.listdir(tmp_path) == ["model"]
    assert load(str(tmp_path / "model")).n_clusters == 2
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        save(KMeans(), tmp_path / "no" / "model")
    with pytest.raises(ValueError, match="is a folder"):
        save(KMeans(), tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_again_keeps_links_and_permissions(tmp_path):
    (tmp_path / "model").touch(0o600)
    (tmp_path / "latest").symlink_to("model")
    save(KMeans(5), tmp_path / "latest")
    assert load(tmp_path / "model").n_clusters == 5
    assert (tmp_path / "model").stat().st_mode & 0o777 == 0o600


def test_every_truncation_and_changed_byte_is_an_error_or_harmless():
    whole = stored(KMeans(2).fit(ROWS[:4]))
    for end in range(len(whole)):
        with pytest.raises(ValueError, match="truncated"):
            load(io.BytesIO(whole[:end]))
    for at in range(len(whole)):
        try:
            outcome = stored(load(io.BytesIO(whole[:at] + bytes([whole[at] ^ 0x81]) + whole[at + 1 :])))
        except ValueError as error:
            outcome = str(error)
        assert outcome == whole or outcome.startswith("The file ")


def test_foreign_files_are_named():
    arrays = io.BytesIO()
    np.savez(arrays, X=ROWS)
    for content, hint in ((pickle.dumps(KMeans()), "like a pickle"), (arrays.getvalue(), ""), (b"a,b\n1,2\n", "")):
        with pytest.raises(ValueError, match=f"not a file that anyclust.save wrote.*{hint}"):
            load(io.BytesIO(content))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda document: document.update(format=2, anyclust="9.1"), "file format 2.*anyclust 9.1 wrote it.*upgrade"),
        (lambda document: document.update(model={"pickle": "..."}), "kind 'pickle'"),
        (lambda document: document.update(model=[]), "holds no estimator"),
        (lambda document: document.pop("model"), "damaged"),
    ],
)
def test_newer_and_senseless_documents(change, message):
    with pytest.raises(ValueError, match=message):
        load(rewritten(change))


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        *(({"class": name}, f"estimator '{name}'") for name in ("pathlib.Path", "config", "importlib", "metrics")),
        ({"parameters": {"flavour": 1}}, "parameter 'flavour' of KMeans.*upgrade"),
        ({"state": {"predict": 1}}, "damaged"),
        ({"state": {"cells_": {"objects": {"shape": [10**12], "cells": []}}}}, "damaged"),
        ({"class": "Pipeline", "parameters": {"steps": [], "memory": "cache"}}, "damaged"),
        ({"state": {"rng_": {"generator": {"dict": [["state", {"dict": [["pos", 9999]]}]]}}}}, "position"),
    ],
)
def test_only_known_estimators_are_built(entries, message):
    with pytest.raises(ValueError, match=message):
        load(rewritten(lambda document: document["model"]["estimator"].update(entries)))


def test_a_parameter_that_the_file_lacks_takes_its_default():
    assert load(rewritten(lambda document: document["model"]["estimator"]["parameters"].pop("tol"))).tol == 1e-4


def test_claims_of_size_are_not_believed_and_pickled_arrays_not_read():
    huge, pickled = io.BytesIO(), io.BytesIO()
    np.lib.format.write_array_header_1_0(huge, {"descr": "<f8", "fortran_order": False, "shape": (10**9,)})
    np.save(pickled, np.array([{}]))
    files = [rewritten(members={"0.npy": member.getvalue()}) for member in (huge, pickled)]
    files.append(rewritten(members={"0.npy": bytes(5_000_000)}, compression=zipfile.ZIP_DEFLATED))
    sizes = bytearray(rewritten().getvalue())
    at = sizes.index(b"PK\x01\x02") + 20
    sizes[at : at + 8] = (10**9).to_bytes(4, "little") * 2
    tracemalloc.start()
    try:
        for file in (*files, io.BytesIO(sizes)):
            with pytest.raises(ValueError, match="damaged"):
                load(file)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_lazy_labels_are_left_out():
    model = KMeans(2).fit(ROWS)
    model.labels_ = pytest.importorskip("dask.array").from_array(model.labels_)
    assert not hasattr(reloaded(model), "labels_")
