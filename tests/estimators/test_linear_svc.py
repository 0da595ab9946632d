import dask.array as da
import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array, csc_matrix
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC as Peer
from sklearn.utils.estimator_checks import parametrize_with_checks

import anyclust
from anyclust import LinearSVC
from anyclust.algorithms.svm import linear, penalties, span

KINDS = [{}, {"loss": "hinge"}, {"penalty": "l1"}]


def classes(n, d, k, dtype=np.float64):
    rng = np.random.default_rng(0)
    middles, y = rng.normal(0, 2 / d**0.5, (k, d)), rng.integers(k, size=n)
    return (middles[y] + rng.standard_normal((n, d))).astype(dtype), y


def objective(model, data, y):
    signs = np.where(y[:, None] == model.classes_[-len(model.coef_) :], 1, -1)
    losses = np.maximum(1 - signs * (data @ model.coef_.T + model.intercept_), 0) ** (1 + (model.loss != "hinge"))
    weights = np.append(model.coef_, model.intercept_ / model.intercept_scaling)
    return model.C * losses.sum() + (np.abs(weights).sum() if model.penalty == "l1" else weights @ weights / 2)


def exact_peer(**settings):
    return Peer(tol=1e-7, max_iter=100_000, random_state=0, **settings)


X, Y = classes(300, 5, 3)


@parametrize_with_checks([LinearSVC()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("extra", [{}, {"fit_intercept": False}, {"intercept_scaling": 3, "C": 0.02}])
def test_the_objective_is_liblinears(kind, extra):
    ours, peer = LinearSVC(**kind, **extra).fit(X, Y), exact_peer(**kind, **extra).fit(X, Y)
    assert set(peer.get_params()) <= set(ours.get_params())
    assert objective(ours, X, Y) == pytest.approx(objective(peer, X, Y), rel=2e-4 if "loss" in kind else 1e-8)
    assert_array_equal(ours.coef_ == 0, peer.coef_ == 0)


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("class_weight", ["balanced", {1: 5.0}])
def test_weights_count_as_in_liblinear(k, class_weight):
    weights = np.random.default_rng(1).integers(4, size=len(X))
    ours, peer = (make(class_weight=class_weight).fit(X, Y % k, weights) for make in (LinearSVC, exact_peer))
    assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "d"), [(300, 5), (30, 80)])
def test_every_place_gives_the_same_answer(place, kind, n, d):
    data, y = classes(n, d, 3, np.float32)
    model = LinearSVC(**kind).fit(place.put(data), place.put(y.astype(np.int32)))
    with anyclust.config(backend="auto"):
        expected = LinearSVC(**kind).fit(data, y)
    assert_allclose(place.get(model.coef_), expected.coef_, atol=1e-4)
    assert_allclose(place.get(model.margin_), 1 / np.linalg.norm(expected.coef_, axis=1), rtol=1e-3)
    assert_array_equal(place.get(model.predict(place.put(data))), expected.predict(data))
    assert place.get(model.decision_function(place.put(data))).dtype == np.float32


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize("is_spanned", [True, False])
def test_wide_rows_with_an_offset_and_duplicates(monkeypatch, kind, is_spanned):
    monkeypatch.setattr(span, "_MOST_ROWS", 100 * is_spanned)
    monkeypatch.setattr(linear, "_MOST_FULL_COLUMNS", 100)
    data, y = classes(50, 400, 3)
    data, y = np.r_[data, data[:9]] + 0.5, np.r_[y, y[:9]]
    ours, peer = LinearSVC(**kind).fit(data, y), exact_peer(**kind).fit(data, y)
    assert objective(ours, data, y) == pytest.approx(objective(peer, data, y), rel=2e-4)


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize("most_full_columns", [100, 4096])
def test_a_timestamp_beside_wide_rows_drowns_nothing(monkeypatch, kind, most_full_columns):
    monkeypatch.setattr(linear, "_MOST_FULL_COLUMNS", most_full_columns)
    data, y = classes(30, 120, 2)
    stamped = np.c_[data, 1.7e9 + 1e8 * np.random.default_rng(1).random(30)]
    without = objective(exact_peer(**kind).fit(data, y), data, y)
    assert objective(LinearSVC(**kind).fit(stamped, y), stamped, y) < 1.0002 * without


def test_the_l1_penalty_takes_few_solves_on_wide_rows_with_an_offset(monkeypatch):
    solves, settle = [], penalties._settle
    monkeypatch.setattr(penalties, "_settle", lambda *args: solves.append(1) or settle(*args))
    data, y = classes(40, 300, 2)
    model, signs = LinearSVC(penalty="l1").fit(data + 8, y), 2 * y - 1
    pull = 2 * (np.maximum(1 - signs * model.decision_function(data + 8), 0) * signs) @ (data + 8)
    assert_allclose(pull, np.where(model.coef_[0], np.sign(model.coef_[0]), pull.clip(-1, 1)), atol=1e-4)
    assert len(solves) < 1000


@pytest.mark.parametrize("kind", KINDS)
def test_rows_without_weight_may_hold_anything(kind):
    data, weights = np.r_[np.full((600, 5), 1e9), X], np.arange(900) >= 600
    assert_allclose(
        LinearSVC(**kind).fit(data, np.tile(Y, 3), weights).coef_, LinearSVC(**kind).fit(X, Y).coef_, atol=1e-3
    )


def test_a_class_without_weight_is_never_predicted():
    data, y = np.arange(40.0)[:, None] % 4, np.arange(40) % 4
    model = LinearSVC().fit(data, y, y != 2)
    model.intercept_[2] = 100
    assert 2 not in model.predict(data)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("d", [30, 300])
def test_sparse_rows_give_the_dense_answer(kind, d):
    data, y = classes(120, d, 3, np.float32)
    data[np.abs(data) < 1.5], data[5], weights = 0, 0, np.arange(120) % 4
    sparse, dense = (LinearSVC(**kind).fit(rows, y, weights) for rows in (coo_array(data), data))
    assert_allclose(sparse.decision_function(csc_matrix(data)), dense.decision_function(data), atol=5e-3)
    data[7, 2] = np.nan
    for method in (sparse.predict, lambda rows: sparse.fit(rows, y)):
        with pytest.raises(ValueError, match="NaN at row 7, column 2"):
            method(coo_array(data))


def test_one_hot_columns_beside_an_unscaled_one_converge():
    data = np.c_[np.eye(300), 5e4 + 1e4 * X[:, 0]]
    assert_allclose(LinearSVC().fit(coo_array(data), Y == 0).coef_, LinearSVC().fit(data, Y == 0).coef_, atol=1e-6)


def test_a_start_from_a_sample_leaves_few_steps_and_the_same_optimum():
    data, y = classes(8000, 4, 3)
    model = LinearSVC().fit(data, y)
    assert model.n_iter_ <= 5
    assert_allclose(model.coef_, exact_peer().fit(data, y).coef_, atol=1e-5)
    for settings in ({"threads": 1}, {"threads": 8}):
        with anyclust.config(**settings):
            assert_array_equal(LinearSVC().fit(np.asfortranarray(data), y).coef_, model.coef_)
    data[7777, 3] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7777, column 3"):
        model.fit(data, y)


@pytest.mark.parametrize("kind", KINDS[:2])
def test_unscaled_rows_with_a_large_c_converge(kind):
    data, y = load_digits(return_X_y=True)
    assert LinearSVC(C=1000, **kind).fit(data[:600], y[:600] == 3).n_iter_ < 100


@pytest.mark.parametrize("kind", KINDS[:2])
def test_float32_far_from_the_origin(kind):
    far = (X + 2e4).astype(np.float32)
    near = far - np.float64(2e4)
    model, expected = (LinearSVC(intercept_scaling=1e9, tol=1e-7, **kind).fit(rows, Y) for rows in (far, near))
    assert_allclose(model.decision_function(far), expected.decision_function(near), atol=1e-3)
    assert_array_equal(LinearSVC(**kind).fit(far, Y).coef_, LinearSVC(**kind).fit(far.astype(float), Y).coef_)


@pytest.mark.parametrize("kind", KINDS[:2])
def test_a_large_c_chases_an_outlier_and_a_small_one_does_not(kind):
    data, y = np.r_[np.linspace(-4, -2, 30), np.linspace(2, 4, 30), -1.5][:, None], np.arange(61) >= 30
    loose, strict = (LinearSVC(C=C, **kind).fit(data, y) for C in (0.1, 1e5))
    assert (loose.predict([[-1.5]])[0], strict.predict([[-1.5]])[0]) == (False, True)
    assert strict.margin_[0] == pytest.approx(0.25, rel=1e-2)
    assert loose.margin_[0] > 1.5


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize("source", ["hdf5", "dask"])
def test_streamed_and_dask_rows_give_the_resident_answer(tmp_path, source, kind):
    names, weights = np.array(["a", "b", "c"])[Y], 1 + np.arange(len(Y)) % 3
    expected = LinearSVC(**kind).fit(X, names, weights)
    with h5py.File(tmp_path / "rows.h5", "w") as file, anyclust.config(memory=150_000):
        rows = file.create_dataset("X", data=X) if source == "hdf5" else da.from_array(X, chunks=(130, 5))
        model = LinearSVC(**kind).fit(rows, names, weights)
        assert_allclose(np.asarray(model.decision_function(rows)), expected.decision_function(X), atol=1e-8)
        assert_array_equal(np.asarray(model.predict(rows)), expected.predict(X))
        assert model.score(rows, names) == expected.score(X, names)
        curved = anyclust.SVC().fit(X, names)
        assert_array_equal(np.asarray(curved.predict(rows)), curved.predict(X))
        with pytest.raises((TypeError, ValueError), match="SVC"):
            curved.fit(rows, names)


def test_a_fit_that_reaches_its_cap_warns_of_scaling():
    with pytest.warns(ConvergenceWarning, match="scale them"):
        assert LinearSVC(max_iter=2).fit(X, Y).n_iter_ == 2


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({}, X * 1e200, "overflow"),
        ({}, np.full((300, 900), np.inf), "infinity at row 0, column 0"),
        ({"penalty": "l1"}, np.zeros((300, 5000), bool), "at most 4096 columns"),
        ({"penalty": "l1", "loss": "hinge"}, X, "Unsupported"),
        ({"multi_class": "crammer_singer"}, X, "not supported"),
        *(({name: -2}, X, name) for name in ("C", "tol", "loss", "dual", "intercept_scaling", "class_weight")),
    ],
)
def test_bad_input_names_its_cause_and_loses_nothing(settings, data, message):
    model = LinearSVC().fit(X, Y)
    with pytest.raises(ValueError, match=message):
        model.set_params(**settings).fit(data, Y)
    assert model.score(X, Y) > 0.7


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize(("offset", "is_ascended"), [(0, True), (3, False)])
def test_wide_rows_are_ascended_where_that_is_quick(place, monkeypatch, kind, offset, is_ascended):
    (data, y), newton, calls = classes(90, 400, 3, np.float32), linear._fit_planes, []
    data += offset
    monkeypatch.setattr(linear, "_fit_planes", lambda *given: calls.append(given) or newton(*given))
    model = LinearSVC(**kind).fit(place.put(data), y)
    model.coef_, model.intercept_ = place.get(model.coef_), place.get(model.intercept_)
    least = objective(exact_peer(**kind).fit(data, y), data, y)
    assert objective(model, data, y) == pytest.approx(least, rel=2e-4)
    assert (not calls) == is_ascended
