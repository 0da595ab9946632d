import itertools
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC as Peer
from sklearn.utils.estimator_checks import parametrize_with_checks

import anyclust
from anyclust import SVC
from anyclust.algorithms.svm import kernel as kernel_fit


def classes(n, d, k, dtype=np.float64):
    rng = np.random.default_rng(0)
    middles, y = rng.normal(0, 2 / d**0.5, (k, d)), rng.integers(k, size=n)
    return (middles[y] + rng.standard_normal((n, d))).astype(dtype), y


def dual_objective(model, gamma):
    coefs, vectors = model.dual_coef_[0], model.support_vectors_.astype(float)
    return np.abs(coefs).sum() - coefs @ rbf_kernel(vectors - vectors[0], gamma=gamma) @ coefs / 2


X, Y = classes(200, 4, 4)
WEIGHTS = "As in libsvm, gamma='scale' ignores weights, and the solver stops within tol of the optimum."


@parametrize_with_checks(
    [SVC()], expected_failed_checks=lambda _: {"check_sample_weight_equivalence_on_dense_data": WEIGHTS}
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
def test_every_attribute_is_libsvms(kernel, k):
    settings = {"kernel": kernel, "gamma": 0.05, "coef0": -0.1, "tol": 1e-7, "class_weight": {1: 2.0}}
    weights, y = np.random.default_rng(1).uniform(0.5, 2, len(X)), Y % k
    ours, peer = (make(**settings).fit(X, y, weights) for make in (SVC, Peer))
    assert set(peer.get_params()) <= set(ours.get_params())
    for name in ("support_", "n_support_", "support_vectors_", "classes_", "class_weight_", "shape_fit_"):
        assert_array_equal(getattr(ours, name), getattr(peer, name))
    for name in ("dual_coef_", "intercept_", *["coef_"] * (kernel == "linear")):
        assert_allclose(getattr(ours, name), getattr(peer, name), atol=5e-3)
    assert hasattr(ours, "margin_") == (kernel == "linear")
    for change in ({}, {"break_ties": True}, {"break_ties": False, "decision_function_shape": "ovo"}):
        assert_allclose(*(model.set_params(**change).decision_function(X + 0.1) for model in (ours, peer)), atol=1e-4)
        assert_array_equal(ours.predict(X + 0.1), peer.predict(X + 0.1))


@pytest.mark.parametrize(("n", "d", "k"), [(150, 3, 3), (1100, 3, 2), (1100, 50, 3)])
def test_every_place_gives_libsvms_answer(place, n, d, k):
    data, y = classes(n + 400, d, k, np.float32)
    model, peer = SVC().fit(place.put(data[:n]), place.put(y[:n].astype(np.int32))), Peer().fit(data[:n], y[:n])
    assert np.mean(place.get(model.predict(place.put(data[n:]))) == peer.predict(data[n:])) >= 0.995
    assert_allclose(place.get(model.intercept_), peer.intercept_, atol=5e-3)
    assert_array_equal(place.get(model.support_vectors_), data[place.get(model.support_)])
    assert place.get(model.decision_function(place.put(data[:5]))).dtype == np.float32


@pytest.mark.parametrize(
    ("n", "d", "settings"), [(5000, 2, {}), (4500, 48, {"cache_size": 19}), (1200, 48, {"cache_size": 0.1})]
)
def test_shrinking_and_a_small_cache_cost_no_accuracy(n, d, settings):
    data, y = classes(n, d, 2, np.float32)
    data += (
        4 / d**0.5 * y[:, None].astype(np.float32) * np.sign(data[y == 1].mean(axis=0) - data[y == 0].mean(axis=0)) / 2
    )
    ours, peer = SVC(C=3, gamma=1 / d, **settings).fit(data, y), Peer(C=3, gamma=1 / d).fit(data, y)
    assert dual_objective(ours, 1 / d) == pytest.approx(dual_objective(peer, 1 / d), rel=1e-5)
    assert_allclose(ours.decision_function(data[:300]), peer.decision_function(data[:300]), atol=5e-3)


@pytest.mark.parametrize("n", [100, 1100])
def test_a_given_matrix_or_function_stands_for_its_kernel(n):
    data, y = classes(n, 3, 3)
    expected = SVC(gamma=0.3).fit(data, y).decision_function(X[:, :3])
    given = SVC(kernel="precomputed").fit(rbf_kernel(data, gamma=0.3), y)
    assert_allclose(given.decision_function(rbf_kernel(X[:, :3], data, gamma=0.3)), expected, atol=5e-3)
    called = SVC(kernel=lambda a, b: rbf_kernel(a, b, gamma=0.3)).fit(data, y)
    assert_allclose(called.decision_function(X[:, :3]), expected, atol=5e-3)


def test_a_large_c_chases_an_outlier_and_a_small_one_does_not():
    data, y = np.r_[np.linspace(-4, -2, 30), np.linspace(2, 4, 30), -1.5][:, None], np.arange(61) >= 30
    loose, strict = (SVC(kernel="linear", C=C).fit(data, y) for C in (0.1, 1000))
    assert (loose.predict([[-1.5]])[0], strict.predict([[-1.5]])[0]) == (False, True)
    assert strict.margin_[0] == pytest.approx(0.25, rel=1e-2)
    assert loose.margin_[0] > 1.5


@pytest.mark.parametrize(("d", "offset", "dtype"), [(2, 2e4, "f4"), (50, 2e4, "f4"), (2, 1e9, "f8")])
def test_tight_groups_far_from_the_origin_and_from_each_other(d, offset, dtype):
    near, y = classes(1100, d, 2)
    sides = np.where(np.arange(len(y)) % 2, 1, -1)[:, None]
    far = (near + offset * sides).astype(dtype)
    close = far - (offset - 30) * sides.astype(float)
    assert_allclose(*(SVC(gamma=1 / d).fit(rows, y).decision_function(rows) for rows in (far, close)), atol=5e-3)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_an_offset_changes_nothing(kernel):
    far = (X + 2e4).astype(np.float32)
    model, near = SVC(kernel=kernel).fit(far, Y), far - np.float64(2e4)
    assert_allclose(model.decision_function(far), SVC(kernel=kernel).fit(near, Y).decision_function(near), atol=1e-3)
    assert_array_equal(model.predict(far), model.predict(far.astype(float)))


def test_layouts_and_threads_change_no_bit():
    data, y = classes(1100, 5, 2)
    expected = SVC().fit(data, y).dual_coef_
    frozen = np.asfortranarray(data)
    frozen.flags.writeable = False
    for rows, threads in zip(
        (frozen, np.repeat(data, 2, axis=0)[::2], data[::-1].copy()[::-1]), (1, 2, 8), strict=True
    ):
        with anyclust.config(threads=threads):
            assert_array_equal(SVC().fit(rows, y).dual_coef_, expected)


def test_a_hopeless_fit_stops_at_a_finite_cap_and_warns():
    rng = np.random.default_rng(0)
    with pytest.warns(ConvergenceWarning, match="scale them"):
        model = SVC(kernel="linear", C=1e4).fit(1e6 * rng.standard_normal((60, 3)), rng.integers(2, size=60))
    assert (model.fit_status_, model.n_iter_.tolist()) == (1, [10_000_000])


def test_many_small_classes_are_solved_in_bands(monkeypatch):
    alone, solve_pair = [], kernel_fit._solve_pair
    monkeypatch.setattr(kernel_fit, "_solve_pair", lambda *args: alone.append(1) or solve_pair(*args))
    data, y = classes(1200, 3, 60)
    y[:100] = 7
    ours, peer = (make(tol=1e-7, decision_function_shape="ovo").fit(data, y) for make in (SVC, Peer))
    assert_allclose(ours.decision_function(data[:20]), peer.decision_function(data[:20]), atol=1e-4)
    assert len(alone) == 59


def test_rows_without_weight_may_hold_anything():
    data, weights = np.r_[np.full((400, 4), 1e9), X], np.arange(600) >= 400
    assert_allclose(SVC(kernel="linear").fit(data, np.tile(Y, 3), weights).coef_, SVC(kernel="linear").fit(X, Y).coef_)


def test_rows_and_classes_without_weight_are_left_out():
    is_kept = (Y != 1) & (np.arange(len(Y)) % 5 > 0)
    model, plain = SVC(gamma=0.3).fit(X, Y, is_kept), SVC(gamma=0.3).fit(X[is_kept], Y[is_kept])
    assert_array_equal(model.support_, np.flatnonzero(is_kept)[plain.support_])
    assert_array_equal(model.predict(X), plain.predict(X))


@pytest.mark.parametrize("k", [2, 3])
def test_probabilities_are_near_the_true_ones(place, k):
    rng = np.random.default_rng(0)
    y = rng.integers(k, size=900, dtype=np.int32)
    data, grid = rng.normal(2 * y, 1)[:, None].astype(np.float32), np.linspace(-1, 5, 13, dtype=np.float32)[:, None]
    model = SVC(kernel="linear", probability=True, random_state=0).fit(place.put(data), place.put(y))
    densities, found = np.exp(-((grid - 2 * np.arange(k)) ** 2) / 2), place.get(model.predict_proba(place.put(grid)))
    assert_allclose(found, densities / densities.sum(axis=1, keepdims=True), atol=0.08)
    assert_allclose(np.exp(place.get(model.predict_log_proba(place.put(grid)))), found, atol=1e-6)
    assert not hasattr(SVC(), "predict_proba")


def test_probabilities_with_a_class_of_one_row_and_one_without_weight():
    y = np.r_[4, Y[1:]]
    given = SVC(kernel="precomputed", probability=True, random_state=0).fit(rbf_kernel(X), y, y != 2)
    found = SVC(gamma="auto", probability=True, random_state=0).fit(X, y, y != 2).predict_proba(X)
    assert_allclose(given.predict_proba(rbf_kernel(X)), found, atol=1e-2)
    assert_allclose(found.sum(axis=1), 1)
    assert found[:, 2].max() < 1e-5
    assert SVC(probability=True, class_weight={2: 0}, random_state=0).fit(X, Y).predict_proba(X)[:, 2].max() < 1e-5


def test_a_saved_model_predicts_the_same_strings(tmp_path):
    model = SVC().fit(X, np.array(["a", "b", "c", "d"])[Y])
    anyclust.save(model, tmp_path / "model")
    assert_array_equal(anyclust.load(tmp_path / "model").predict(X), model.predict(X))


def spoiled(value):
    data = X.copy()
    data[7, 2] = value
    return data


@pytest.mark.parametrize(
    ("settings", "data", "y", "message"),
    [
        *(
            ({"gamma": gamma}, spoiled(value), Y, "row 7, column 2")
            for gamma, value in itertools.product(["scale", 1], [np.nan, np.inf])
        ),
        ({}, X * 1e200, Y, "overflow"),
        ({}, X * 1e-200, Y, "underflow"),
        ({"kernel": "poly", "gamma": 1e100, "degree": 9}, X, Y, "overflow"),
        ({}, X, Y[1:], "199 labels"),
        ({}, X, 0 * Y, "1 class"),
        ({}, X, Y + 0.5, "continuous"),
        ({}, X, (Y + 0.5).astype(object), "continuous"),
        ({"kernel": "precomputed"}, X, Y, "square"),
        ({"kernel": lambda a, b: a}, X, Y, "shape"),
        ({"class_weight": {"0": 2}}, X, Y, "class_weight"),
        ({"class_weight": {0: 0}}, X, Y % 2, "same class"),
        *(({name: -2}, X, Y, name) for name in ("C", "gamma", "degree", "tol", "cache_size", "max_iter", "kernel")),
    ],
)
def test_bad_input_names_its_cause_and_loses_nothing(settings, data, y, message):
    model = SVC().fit(X, Y)
    before = model.dual_coef_
    with pytest.raises(ValueError, match=message):
        model.set_params(**settings).fit(data, y)
    assert model.dual_coef_ is before


def test_the_skewed_classes_example(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "skewed_classes.py"))
    printed = capsys.readouterr().out
    assert "F1 0.000" in printed
    assert float(re.search(r"test F1: ([\d.]+)", printed)[1]) > 0.9
