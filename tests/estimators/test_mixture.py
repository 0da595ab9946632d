import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs, same_partition
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture as PeerMixture
from sklearn.utils.estimator_checks import parametrize_with_checks

from anyclust import GaussianMixture, config, functional

KINDS = ["full", "tied", "diag", "spherical"]
INITS = ["kmeans", "k-means++", "random", "random_from_data", "split"]
X, GROUPS = blobs(600, 3, 4, spread=0.25, dtype=np.float64)
SINGLES = X.astype(np.float32)
ARRAYS = ("weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_")
unconverged = pytest.mark.filterwarnings("ignore:Best performing")


def start_for(data, k, kind):
    model = GaussianMixture(k, covariance_type=kind, max_iter=0, init_params="k-means++", random_state=0).fit(data)
    return {
        "covariance_type": kind,
        "weights_init": model.weights_,
        "means_init": model.means_,
        "precisions_init": model.precisions_,
    }


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([GaussianMixture()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_every_parameter_of_scikit_learns_is_taken_and_the_function_has_the_same_defaults():
    ours = GaussianMixture().get_params()
    assert set(PeerMixture().get_params()) <= set(ours)
    for name, parameter in inspect.signature(functional.gaussian_mixture).parameters.items():
        assert name in ("X", "sample_weight", "resume") or parameter.default == ours[name]
    result, model = functional.gaussian_mixture(X, 4, random_state=0), GaussianMixture(4, random_state=0).fit(X)
    for name in ARRAYS:
        assert_array_equal(getattr(result, name[:-1]), getattr(model, name))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("d", [3, 70])
def test_from_one_start_it_is_scikit_learn(place, kind, d):
    data = blobs(1500, d, 4, spread=0.3, dtype=np.float64)[0]
    options = {"reg_covar": 1e-4, "tol": 1e-4, **start_for(data, 3, kind)}
    model, peer = GaussianMixture(3, **options).fit(place.put(data)), PeerMixture(3, **options).fit(data)
    assert (model.n_iter_, model.converged_) == (peer.n_iter_, True)
    assert_allclose(model.lower_bounds_[:-1], peer.lower_bounds_[1:], rtol=1e-10)
    for name in ARRAYS:
        assert_allclose(place.get(getattr(model, name)), getattr(peer, name), rtol=1e-8, atol=1e-11)
    for method in ("predict", "predict_proba", "score_samples"):
        assert_allclose(
            place.get(getattr(model, method)(place.put(data))), getattr(peer, method)(data), rtol=1e-8, atol=1e-12
        )
    for method in ("score", "bic", "aic"):
        assert getattr(model, method)(place.put(data)) == pytest.approx(getattr(peer, method)(data), rel=1e-10)


@pytest.mark.parametrize("init_params", INITS)
def test_every_start_reaches_a_good_fit_and_the_same_in_every_place(place, init_params):
    data, groups = blobs(2400, 2, 3, spread=0.15)
    model = GaussianMixture(3, init_params=init_params, n_init=1 if init_params == "split" else 5, random_state=0)
    with config(backend="auto"):
        expected = model.fit(data).lower_bound_
    labels = place.get(model.fit_predict(place.put(data)))
    assert np.mean([np.bincount(labels[groups == j]).max() / 800 for j in range(3)]) > 0.99
    assert model.lower_bound_ == pytest.approx(expected, abs=1e-4)
    assert place.get(model.means_).dtype == place.get(model.score_samples(place.put(data))).dtype == np.float32


@pytest.mark.parametrize("kind", KINDS)
def test_weights_act_as_repeated_rows(place, kind):
    repeats = np.random.default_rng(0).integers(0, 4, len(X))
    weighted, repeated = (GaussianMixture(4, covariance_type=kind, random_state=0) for _ in range(2))
    weighted.fit(place.put(X), sample_weight=repeats)
    repeated.fit(place.put(X.repeat(repeats, axis=0)))
    assert_allclose(place.get(weighted.covariances_), place.get(repeated.covariances_), atol=1e-12)
    assert weighted.bic(X, sample_weight=repeats) == pytest.approx(repeated.bic(X.repeat(repeats, axis=0)))


@unconverged
def test_a_hard_step_with_equal_spheres_is_a_step_of_kmeans(place):
    start = {"weights_init": np.full(5, 0.2), "means_init": X[:5], "precisions_init": np.full(5, 3.0)}
    hard = GaussianMixture(5, covariance_type="spherical", assignment="hard", max_iter=1, **start).fit(place.put(X))
    assert_allclose(place.get(hard.means_), functional.kmeans(X, 5, init=X[:5], max_iter=1).centres, atol=1e-14)


def test_hard_em_ends_at_the_moments_of_its_own_labels():
    model = GaussianMixture(4, assignment="hard", tol=1e-12, reg_covar=0, random_state=0).fit(X)
    labels = model.predict(X)
    assert_allclose(model.covariances_, [np.cov(X[labels == j].T, bias=True) for j in range(4)], atol=1e-14)
    assert model.lower_bound_ < model.score(X)


@pytest.mark.parametrize("kind", ["full", "tied", "diag"])
def test_a_change_of_units_changes_nothing_else(kind):
    units = np.array([1e-9, 1, 1e7])
    plain, scaled = (
        GaussianMixture(4, covariance_type=kind, init_params="split", random_state=0).fit(X * u) for u in (1, units)
    )
    assert_array_equal(plain.predict(X), scaled.predict(X * units))
    assert_allclose(plain.score_samples(X), scaled.score_samples(X * units) + np.log(units).sum(), atol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("far", [5000, 50_000])
def test_tight_groups_far_apart_keep_their_variances(place, kind, far):
    data = (np.random.default_rng(0).normal(0, 0.1, (200, 2)) + np.arange(200)[:, None] % 2 * far).astype(np.float32)
    covariances = place.get(GaussianMixture(2, covariance_type=kind, random_state=0).fit(place.put(data)).covariances_)
    assert_allclose(np.diagonal(covariances, 0, -1, -2) if kind in ("full", "tied") else covariances, 0.01, rtol=0.35)


def test_a_wide_tied_covariance_survives_groups_that_are_very_far_apart():
    data = np.random.default_rng(0).standard_normal((4000, 60)) + np.arange(4000)[:, None] % 2 * 1e9
    assert_allclose(
        GaussianMixture(2, covariance_type="tied", random_state=0).fit(data).covariances_, np.eye(60), atol=0.1
    )


@pytest.mark.parametrize("reg_covar", ["auto", 0, 1e-6])
def test_dependent_columns_give_a_finite_fit_and_a_warning(place, reg_covar):
    data = place.put((np.random.default_rng(0).normal(0, 1000, (300, 1)) * [1, 1, 2]).astype(np.float32))
    with pytest.warns(ConvergenceWarning, match="variance floor in column 1"):
        model = GaussianMixture(2, reg_covar=reg_covar, random_state=0).fit(data)
    assert np.isfinite(place.get(model.score_samples(data))).all()


@pytest.mark.parametrize("init_params", ["kmeans", "split"])
@pytest.mark.parametrize("sentinel", [99999, 1e12])
def test_a_cell_that_stands_for_missing_spoils_no_other_component(init_params, sentinel):
    data = blobs(600, 2, 3, spread=0.1)[0] * 10
    data[17, 1] = sentinel
    with pytest.warns(ConvergenceWarning, match="variance floor"):
        model = GaussianMixture(4, init_params=init_params, random_state=0).fit(data)
    assert_allclose(np.diagonal(model.covariances_[model.weights_ > 0.1], 0, 1, 2), np.ones((3, 2)), rtol=0.3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("assignment", ["soft", "hard"])
def test_collapse_never_aborts_a_fit(place, kind, assignment):
    rng = np.random.default_rng(0)
    awkward = [np.zeros((6, 2)), np.full((6, 2), 0.1), rng.integers(0, 2, (40, 3)), rng.random((5, 40)), np.eye(5)]
    for data, init_params, reg_covar in zip(awkward, INITS, ["auto", 0] * 3, strict=False):
        data = place.put(data.astype(np.float32))
        options = {
            "covariance_type": kind,
            "assignment": assignment,
            "init_params": init_params,
            "reg_covar": reg_covar,
        }
        model = GaussianMixture(5, random_state=0, max_iter=5, **options).fit(data)
        assert all(np.isfinite(place.get(getattr(model, name))).all() for name in ARRAYS)
        assert_allclose(place.get(model.predict_proba(data)).sum(axis=1), 1, rtol=1e-6)


def test_the_stored_likelihood_is_the_returned_models(place):
    data, seen = place.put(np.random.default_rng(0).random((300, 2), np.float32)), {}
    model = GaussianMixture(4, n_init=6, random_state=0, callback=lambda p: seen.update({p.start: p.log_likelihood}))
    assert_array_equal(place.get(model.fit_predict(data)), place.get(model.predict(data)))
    assert model.lower_bound_ == model.score(data) == model.lower_bounds_[-1] == max(seen.values())
    assert len(set(seen.values())) > 2


@pytest.mark.parametrize("kind", KINDS)
def test_a_row_too_far_for_float32_arithmetic_still_gets_its_probabilities(place, kind):
    model = GaussianMixture(4, covariance_type=kind, random_state=0).fit(SINGLES)
    assert place.get(model.predict_proba(place.put(np.full((1, 3), 1e25, np.float32)))).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("dtype", "scale", "message"), [("f4", 1e20, "overflow"), ("f8", 1e200, "overflow"), ("f4", 1e-25, "underflow")]
)
def test_variances_beyond_the_type_are_refused(dtype, scale, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(2).fit((np.array([[0], [1], [10], [11]]) * scale).astype(dtype))


@pytest.mark.parametrize("init_params", INITS)
def test_a_bad_value_is_named(place, init_params):
    data = SINGLES.copy()
    data[301, 2] = np.inf
    model = GaussianMixture(2, init_params=init_params, random_state=0)
    for call in (
        model.fit,
        *(getattr(GaussianMixture().fit(SINGLES), name) for name in ("predict", "score", "predict_proba")),
    ):
        with pytest.raises(ValueError, match="infinity at row 301, column 2"):
            call(place.put(data))


def test_layouts_types_and_frames_change_nothing():
    data = np.round(X * 40 + 60).astype(np.uint8)
    expected = GaussianMixture(4, random_state=0).fit(data.astype(np.float32))
    for variant in (data, np.asfortranarray(data), data.astype(">f2")[::-1].copy()[::-1], pd.DataFrame(data)):
        assert_array_equal(GaussianMixture(4, random_state=0).fit(variant).covariances_, expected.covariances_)


@unconverged
def test_warm_starts_go_on_where_the_last_fit_ended():
    options = {"init_params": "random_from_data", "random_state": 0}
    model = GaussianMixture(4, warm_start=True, max_iter=1, **options)
    for _ in range(3):
        assert not model.fit(X).converged_
    assert_allclose(model.means_, GaussianMixture(4, max_iter=3, **options).fit(X).means_, atol=1e-14)
    assert any(model.fit(X).converged_ for _ in range(100))
    with pytest.raises(ValueError, match="warm_start"):
        model.set_params(n_components=5).fit(X)


@pytest.mark.parametrize("kind", KINDS)
def test_samples_follow_the_model_and_a_pickle_keeps_it(place, kind):
    model = GaussianMixture(4, covariance_type=kind, random_state=0).fit(place.put(SINGLES @ np.float32(np.tri(3))))
    rows, components = map(place.get, model.sample(40_000))
    copy = pickle.loads(pickle.dumps(model))
    assert_allclose(np.bincount(components) / 40_000, copy.weights_, atol=0.01)
    for j in range(4):
        expected = copy.covariances_ if kind == "tied" else copy.covariances_[j] * (1 if kind == "full" else np.eye(3))
        assert_allclose(np.cov(rows[components == j].T), expected, atol=0.05 * expected.max())
        assert_allclose(rows[components == j].mean(axis=0), copy.means_[j], atol=0.03)


@pytest.mark.parametrize("kind", KINDS)
def test_auto_searches_past_rises(kind):
    """A grid with binomial weights looks like one Gaussian until it has many components."""
    groups = np.repeat(np.arange(16), 12 * np.outer([1, 3, 3, 1], [1, 3, 3, 1]).ravel())
    data = np.stack(np.divmod(groups, 4), axis=1) + np.random.default_rng(0).normal(0, 0.1, (len(groups), 2))
    model = GaussianMixture("auto", covariance_type=kind, max_components=20, random_state=0).fit(data)
    assert same_partition(model.predict(data), groups)
    assert model.n_components_ == min(model.bic_path_, key=model.bic_path_.get) == 16
    assert model.bic_path_[16] == pytest.approx(model.bic(data), abs=0.1)
    assert kind != "tied" or np.diff([bic for count, bic in model.bic_path_.items() if count <= 16]).max() > 0
    assert max(model.bic_path_) == 20


def test_auto_warns_at_the_cap_and_goes_by_rows_when_weights_are_shares():
    with pytest.warns(ConvergenceWarning, match="max_components=3"):
        GaussianMixture("auto", max_components=3, random_state=0).fit(X)
    model = GaussianMixture("auto", max_components=6, random_state=0).fit(X, sample_weight=np.full(600, 1 / 600))
    assert model.n_components_ == 4


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_auto_does_not_reward_components_on_the_floor(kind):
    rng = np.random.default_rng(0)
    data = np.concatenate([rng.normal(0, 1, (300, 2)), rng.normal(9, 1, (300, 2))]).round()
    assert GaussianMixture("auto", covariance_type=kind, max_components=12, random_state=0).fit(data).n_components_ == 2


def test_splitting_finds_what_random_starts_miss():
    data, groups = blobs(2500, 2, 25, spread=0.08)
    assert same_partition(GaussianMixture(25, init_params="split", random_state=0).fit_predict(data), groups)
    assert not same_partition(
        GaussianMixture(25, init_params="random_from_data", random_state=0).fit_predict(data), groups
    )


@pytest.mark.parametrize(
    "options", [{"n_components": 4}, {"n_components": 4, "init_params": "split"}, {"n_components": "auto"}]
)
def test_a_callback_can_stop_any_fit_and_verbose_shows_it(options, capsys):
    seen = []
    model = GaussianMixture(
        verbose=1, tol=0, n_init=2, callback=lambda p: seen.append(p) or len(seen) == 2, **options
    ).fit(X)
    assert len(seen) == 2
    assert options["n_components"] in ("auto", model.n_components_)
    assert model.lower_bound_ == model.score(X)
    assert "log likelihood" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "n_components": [0, 1.5, "many", 601],
        "covariance_type": ["banded"],
        "reg_covar": [-1, None],
        "tol": [-1],
        "max_iter": [-1],
        "n_init": [0],
        "init_params": ["first"],
        "assignment": ["firm"],
        "max_components": [0],
        "weights_init": [[0.5, 0.5], [2.0]],
        "means_init": [[[0, 0]], [[0, 0, np.nan]]],
        "precisions_init": [np.eye(3), [-np.eye(3)], [np.tri(3)]],
        "warm_start": ["yes"],
    }.items(),
)
def test_a_bad_parameter_is_named(name, values):
    for value in values:
        with pytest.raises(ValueError, match=name):
            GaussianMixture(**{name: value}).fit(X)


def far_groups(n, d, k, spacing=20):
    rng = np.random.default_rng(0)
    return rng.standard_normal((n, d)) + spacing * rng.standard_normal((k, d))[np.arange(n) % k], np.arange(n) % k


@pytest.mark.parametrize("shape", [(80, 10, 4), (200, 30, 4), (45, 4, 5), (20, 2, 4)])
def test_splitting_separates_groups_of_few_rows(shape):
    data, groups = far_groups(*shape)
    assert same_partition(GaussianMixture(shape[2], init_params="split", random_state=0).fit_predict(data), groups)


@pytest.mark.filterwarnings("ignore:.*variance floor")
@pytest.mark.parametrize("kind", ["full", "tied"])
def test_auto_gains_nothing_from_a_column_that_the_others_fix(kind):
    data, _ = far_groups(500, 2, 3)
    model = GaussianMixture("auto", covariance_type=kind, max_components=8, random_state=0)
    assert [model.fit(np.c_[data, extra]).n_components_ for extra in (data[:, 0], data.sum(axis=1))] == [3, 3]


def test_auto_does_not_reward_an_explicit_floor_or_a_component_for_every_row():
    model = GaussianMixture("auto", reg_covar=1e-6, max_components=12, random_state=0)
    assert model.fit(far_groups(500, 2, 3)[0].round()).n_components_ == 3
    noise = np.random.default_rng(1).standard_normal((20, 2))
    assert GaussianMixture("auto", covariance_type="tied", random_state=0).fit(noise).n_components_ <= 2


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_a_given_mean_that_no_row_is_nearest_to_still_finds_rows(kind):
    data = np.random.default_rng(0).standard_normal((300, 2)) + np.repeat([[0, 0], [8, 0], [16, 0]], 100, axis=0)
    model = GaussianMixture(3, covariance_type=kind, means_init=[[0, 0], [12, 0], [30, 0]], tol=1e-6, max_iter=500)
    assert model.fit(data).weights_.min() > 1e-3


@pytest.mark.filterwarnings("ignore:.*variance floor")
def test_a_column_that_is_faint_in_most_rows_follows_its_units():
    data = np.c_[SINGLES[:, 0].repeat(9), np.full(5400, 1e-20, np.float32), np.zeros(5400, np.float32)]
    data[1:4, 1:] = 5
    scores = [
        GaussianMixture(2, covariance_type="diag", random_state=0).fit(data * unit).lower_bound_ + 3 * np.log(unit)
        for unit in (1, 1024)
    ]
    assert scores[0] == pytest.approx(scores[1], abs=1e-2)


@pytest.mark.parametrize(("dtype", "offset", "deviation"), [("f4", 1e6, 0.3), ("f8", 1.7e9, 1e-4)])
def test_the_floor_is_slight_where_few_digits_vary(dtype, offset, deviation):
    data = np.random.default_rng(0).normal(offset, deviation, (2000, 1)).astype(dtype)
    assert GaussianMixture().fit(data).covariances_.item() == pytest.approx(
        (data.astype(float) - offset).var(), rel=0.04
    )


def test_parameters_may_be_set_by_hand():
    model = GaussianMixture(2, covariance_type="diag")
    model.weights_, model.means_ = np.array([0.5, 0.5]), np.array([[0.0], [9.0]])
    model.covariances_, model.precisions_cholesky_ = np.full((2, 1), 4.0), np.full((2, 1), 0.5)
    assert model.predict([[1], [8]]).tolist() == [0, 1]
    with pytest.raises(ValueError, match="2 features"):
        model.predict([[1, 2]])
