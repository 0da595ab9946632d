import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs
from sklearn.utils.estimator_checks import parametrize_with_checks

from anyclust import GaussianMixture, KMeans, MiniBatchKMeans

X, _ = blobs(4000, 3, 5, spread=0.1)
SHUFFLED = "Shuffling the rows changes which ones a seed draws."


@parametrize_with_checks(
    [MiniBatchKMeans(max_iter=5)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": SHUFFLED for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_fit_is_nearly_that_of_all_rows_in_every_place(place, metric):
    options = {"metric": metric, "random_state": 0, "batch_size": 256, "max_iter": 1}
    model = MiniBatchKMeans(5, **options).fit(data := place.put(X))
    assert_array_equal(place.get(model.labels_), place.get(model.predict(data)))
    assert model.inertia_ == pytest.approx(-model.score(data))
    assert_allclose(place.get(model.cluster_centers_), MiniBatchKMeans(5, **options).fit(X).cluster_centers_, atol=1e-5)
    assert model.inertia_ < 1.05 * KMeans(5, metric=metric, init=model.cluster_centers_).fit(X).inertia_
    assert place.get(model.partial_fit(data[:3, :]).cluster_centers_).dtype == np.float32


@pytest.mark.parametrize("seed", range(5))
def test_weights_count_as_repeated_rows(seed):
    rows, weights = np.repeat([0.0, 10], [990, 10])[:, None], np.repeat([1, 99], [990, 10])
    model = MiniBatchKMeans(1, batch_size=16, random_state=seed).fit(rows, sample_weight=weights)
    assert abs(model.cluster_centers_[0, 0] - 5) < 1


def test_partial_fit_goes_on_from_fit_in_any_unit_of_weight():
    def centres(unit):
        model = MiniBatchKMeans(1, random_state=0).fit(X, sample_weight=unit)
        return model.partial_fit(X[:100] + 100, sample_weight=unit).cluster_centers_

    assert_allclose(centres(1024), centres(1))


def test_given_centres_need_no_large_first_batch():
    model = MiniBatchKMeans(3, init=[[0], [10], [20]]).partial_fit([[11]])
    assert model.cluster_centers_[:, 0].tolist() == [0, 11, 20]
    with pytest.raises(ValueError, match="n_clusters=3"):
        MiniBatchKMeans(3).partial_fit([[11]])


def test_the_start_finds_every_one_of_many_close_groups():
    middles = 7.0 * np.indices((7, 7)).reshape(2, -1).T
    rows = np.random.default_rng(0).normal(np.repeat(middles, 100, axis=0))
    best = KMeans(49, init=middles).fit(rows).inertia_
    assert max(MiniBatchKMeans(49, random_state=seed).fit(rows).inertia_ for seed in range(5)) < 1.02 * best


def test_steps_and_stopping():
    whole = MiniBatchKMeans(5, batch_size=300, max_iter=3, max_no_improvement=None, random_state=0)
    assert (whole.fit(X).n_steps_, whole.n_iter_) == (40, 3)
    assert whole.set_params(tol=1e-3).fit(X).n_steps_ < 40
    assert whole.set_params(tol=0, callback=lambda progress: progress.iteration == 7).fit(X).n_steps_ == 7


def test_without_labels_the_inertia_is_an_estimate():
    model = MiniBatchKMeans(5, random_state=0).fit(X).set_params(compute_labels=False).fit(X)
    assert not hasattr(model, "labels_")
    assert model.inertia_ == pytest.approx(-model.score(X), rel=0.1)


def test_a_useless_centre_moves_and_a_small_far_cluster_keeps_its_own():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(20_000, 2)) + np.repeat([[0, 0], [20, 0], [500, 500]], [9990, 9990, 20], axis=0)
    model = MiniBatchKMeans(3, init=[[10, 0], [10, 0], [500, 500]], random_state=0).fit(rows)
    assert sorted(np.bincount(model.labels_)) == [20, 9990, 9990]


def test_no_centre_is_left_on_a_single_row_in_many_dimensions(place):
    rows = np.float32(np.random.default_rng(0).random((2000, 300)) < 0.02)
    model = MiniBatchKMeans(8, init=[rows.mean(axis=0), *rows[:7] * 3], max_iter=5, random_state=0).fit(place.put(rows))
    assert np.bincount(place.get(model.labels_), minlength=8).min() > 30


def test_a_bad_value_is_placed_in_the_whole_data():
    spoiled = X.copy()
    spoiled[3000, 1] = np.inf
    with pytest.raises(ValueError, match="infinity at row 3000, column 1"):
        MiniBatchKMeans(3, random_state=0).fit(spoiled)


def test_partial_fit_keeps_exact_running_means_in_float32():
    rows = np.float32(20_000 + np.linspace(0, 1, 3000))[:, None]
    weights, model = np.random.default_rng(0).random(len(rows)), MiniBatchKMeans(1)
    for batch in np.split(np.arange(len(rows)), 300):
        model.partial_fit(rows[batch], sample_weight=weights[batch])
    assert model.cluster_centers_[0, 0] == np.float32(np.average(rows[:, 0].astype(float), weights=weights))


@pytest.mark.parametrize("model", [MiniBatchKMeans(5, random_state=0), GaussianMixture(5, random_state=0)])
def test_a_stream_survives_a_pickle_and_a_bad_batch(model):
    copy = pickle.loads(pickle.dumps(model.partial_fit(X[:500]).partial_fit(X[500:600])))
    for bad, message in [(X[:, :2], "features"), (X * np.nan, "NaN")]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(bad)
    assert model.partial_fit(X[600:601]).score(X) == copy.partial_fit(X[600:601]).score(X)


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
def test_one_component_pools_its_batches_exactly(covariance_type):
    rows, weights = np.sort(X.astype(float), axis=0), np.random.default_rng(0).random(len(X))
    expected, model = (GaussianMixture(covariance_type=covariance_type, reg_covar=0.01) for _ in range(2))
    for batch in np.split(np.arange(len(X)), [100, 101, 2000]):
        model.partial_fit(rows[batch], sample_weight=weights[batch])
    assert_allclose(model.covariances_, expected.fit(rows, sample_weight=weights).covariances_, rtol=1e-9)


def test_a_mixture_of_overlapping_groups_recovers_from_a_poor_first_batch(place):
    rng = np.random.default_rng(0)
    rows = np.float32(rng.normal(size=(20_000, 1)) + 3 * (rng.random((20_000, 1)) < 0.3))
    model = GaussianMixture(2, random_state=0).partial_fit(place.put(rows[:30]))
    for batch in np.split(rows, 50):
        model.partial_fit(place.put(batch))
    assert_allclose(np.sort(place.get(model.means_)[:, 0]), [0, 3], atol=0.15)
