import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import blobs
from sklearn.base import clone

from anyclust import GaussianMixture, KMeans, MiniBatchKMeans

X, _ = blobs(1500, 3, 12, spread=0.25, dtype=np.float64)
WEIGHTS = np.random.default_rng(0).random(len(X))
FITTED = ["cluster_centers_", "labels_", "inertia_history_", "n_steps_", "covariances_", "lower_bounds_", "n_iter_"]


def states_of(model, data=X):
    states = []
    model = clone(model).set_params(callback=lambda progress: states.append(pickle.dumps(progress.state)))
    return model.fit(data, sample_weight=WEIGHTS), [pickle.loads(state) for state in states]


@pytest.mark.parametrize(
    "model",
    [
        KMeans(15, n_init=2),
        KMeans(6, metric="cosine", init="random", n_init=3, max_iter=4),
        KMeans(5, init=[*X[:4], [99, 99, 99]], empty="drop", refine=True),
        MiniBatchKMeans(12, batch_size=100, init="random", metric="cosine", tol=1e-6),
        GaussianMixture(4, n_init=3, init_params="random_from_data"),
        GaussianMixture(2, init_params="split", covariance_type="diag"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_fit_resumed_from_any_state_ends_as_an_unbroken_one(model):
    """The resumed fit has no seed, as after a crash it need not."""
    expected, states = states_of(clone(model).set_params(random_state=0))
    assert len(states) > 8
    for state in [*states[:: len(states) // 8], *states[-2:]]:
        resumed = clone(model).fit(X, sample_weight=WEIGHTS, resume=state)
        for name in set(FITTED) & set(vars(expected)):
            assert_allclose(getattr(resumed, name), getattr(expected, name), rtol=1e-9, atol=1e-12, err_msg=name)


def test_a_stopped_fit_goes_on_in_another_place(place):
    model, stop = KMeans(12, init="k-means++", random_state=0), []
    data = X.astype(np.float32)
    clone(model).set_params(callback=lambda progress: stop.append(progress.state) or True).fit(data)
    resumed = clone(model).fit(place.put(data), resume=stop[0])
    assert_allclose(place.get(resumed.cluster_centers_), model.fit(data).cluster_centers_, atol=1e-6)


@pytest.mark.parametrize("is_warm", [False, True])
@pytest.mark.filterwarnings("ignore:Best performing")
def test_the_state_and_not_the_estimator_says_whether_a_fit_was_warm(is_warm):
    def model(is_fitted, **changes):
        fresh = GaussianMixture(6, n_init=4, init_params="random_from_data", max_iter=3, random_state=1)
        return (fresh.fit(X[:300]) if is_fitted else fresh).set_params(warm_start=True, **changes)

    states = []
    expected = model(is_warm, callback=lambda progress: states.append(progress.state)).fit(X)
    assert_allclose(model(not is_warm).fit(X, resume=states[0]).means_, expected.means_)


def test_a_state_from_another_fit_is_refused():
    state = states_of(KMeans(3, random_state=0))[1][0]
    for model, data, message in [
        (KMeans(4), X, "n_clusters was 3, not 4"),
        (KMeans(3), X[:, :2], "shape of X"),
        (GaussianMixture(3), X, "method was 'KMeans'"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(data, sample_weight=WEIGHTS, resume=state)
    with pytest.raises(TypeError, match="resume must be"):
        KMeans(3).fit(X, resume=X[:3])
