from itertools import pairwise

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import AWKWARD, assert_consistent, awkward, blobs, same_partition
from places import make_place
from sklearn.cluster import KMeans as PeerKMeans

from anyclust import config, functional
from anyclust.functional import kmeans

INITS = ["auto", "k-means++", "random", "farthest", "k-means||"]


def column(*values):
    return np.array(values, np.float32)[:, None]


@pytest.mark.parametrize("kind", AWKWARD)
def test_labels_and_inertia_belong_to_the_returned_centres(place, kind):
    rng = np.random.default_rng(AWKWARD.index(kind))
    for init in INITS:
        n, d, k = rng.integers(60, 900), rng.choice([4, 9, 33]), rng.integers(1, 20)
        X, weights = awkward(kind, n, d, rng), rng.random(n).astype(np.float32)
        result = kmeans(
            place.put(X),
            k,
            init=init,
            n_init=1,
            sample_weight=place.put(weights),
            random_state=0,
            max_iter=20,
        )
        assert place.get(result.centres).dtype == np.float32
        assert_consistent(X, place.get(result.centres), place.get(result.labels), result.inertia, weights)


def test_a_given_start_is_plain_lloyd(place):
    X, _ = blobs(2000, 5, 9, spread=0.6)
    weights = np.random.default_rng(0).random(len(X))
    result = kmeans(place.put(X), 12, init=X[:12], max_iter=7, tol=0, sample_weight=weights)
    assert_allclose(place.get(result.centres), oracle.lloyd(X, X[:12], 7, weights), atol=1e-6)
    assert (result.n_iter, result.converged) == (7, False)


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
@pytest.mark.parametrize("d", [2, 40])
def test_stops_when_scikit_learn_does(tol, d):
    X, _ = blobs(3000, d, 9, spread=0.7, dtype=np.float64)
    peer = PeerKMeans(10, init=X[:10], tol=tol).fit(X)
    result = kmeans(X, 10, init=X[:10], tol=tol)
    assert (result.n_iter, result.converged) == (peer.n_iter_, True)
    assert_allclose(result.centres, peer.cluster_centers_, atol=1e-12)


@pytest.mark.parametrize("init", INITS)
def test_every_place_gives_the_same_fit_from_a_seed(place, init):
    X, _ = blobs(1500, 6, 25, spread=0.3)
    with config(backend="auto"):
        expected = kmeans(X, 25, init=init, n_init=2, random_state=3)
    result = kmeans(place.put(X), 25, init=init, n_init=2, random_state=3)
    assert_array_equal(place.get(result.labels), expected.labels)
    assert result.inertia == pytest.approx(expected.inertia, rel=1e-9)


@pytest.mark.parametrize("init", INITS)
def test_rows_without_weight_never_attract_a_centre(place, init):
    X, _ = blobs(300, 2, 3)
    X[:100] += 1000
    weights = (np.arange(300) >= 100).astype(np.float32)
    result = kmeans(place.put(X), 3, init=init, sample_weight=weights, random_state=0)
    assert abs(place.get(result.centres)).max() < 2


def test_weights_act_as_repeated_rows(place):
    X, _ = blobs(300, 3, 6, spread=0.4)
    repeats = np.random.default_rng(0).integers(0, 4, len(X))
    weighted = kmeans(place.put(X), 6, sample_weight=repeats, random_state=0)
    repeated = kmeans(place.put(X.repeat(repeats, axis=0)), 6, random_state=0)
    assert_allclose(place.get(weighted.centres), place.get(repeated.centres), atol=1e-6)
    assert weighted.inertia == pytest.approx(repeated.inertia)


def test_init_may_be_a_function_which_may_take_the_weights():
    X, seen = blobs(50, 2, 2)[0], []

    def start(data, n_clusters, random_state, sample_weight):
        seen.append((data is X, isinstance(random_state, np.random.RandomState), sample_weight))
        return data[:n_clusters]

    result = kmeans(X, 2, init=start, n_init=3, sample_weight=2.0)
    assert seen == [(True, True, 2.0)] * 3
    assert_array_equal(result.centres, kmeans(X, 2, init=lambda X, k, random_state: X[:k]).centres)


def test_given_centres_cannot_be_restarted():
    with pytest.warns(RuntimeWarning, match="only one init, not 3"):
        assert kmeans([[0], [2]], 1, init=[[5]], n_init=3).inertia == 2


def test_restarts_keep_the_best():
    X, ends = blobs(900, 2, 30)[0], {}
    result = kmeans(X, 30, init="random", random_state=0, callback=lambda p: ends.update({p.start: p.inertia}))
    assert len(set(ends.values())) == 10
    assert result.inertia == pytest.approx(min(ends.values()))


@pytest.mark.parametrize(("spread", "is_tried"), [(0.01, False), (0.5, True)])
def test_refinement_is_skipped_only_where_groups_lie_far_apart(spread, is_tried):
    X, phases = blobs(300, 8, 4, spread=spread)[0], set()
    kmeans(X, 4, random_state=0, callback=lambda progress: phases.add(progress.phase))
    assert ("refine" in phases) == is_tried


def test_equal_parts_of_a_line_are_still_refined():
    X, phases = np.arange(900.0)[:, None], set()
    kmeans(X, 3, init=[[150], [450], [750]], refine=True, callback=lambda progress: phases.add(progress.phase))
    assert "refine" in phases


def test_refinement_finds_every_group_where_one_start_does_not():
    X, groups = blobs(6000, 2, 60, spread=0.13)
    best = kmeans(X, 60, init=np.stack([X[groups == j].mean(axis=0) for j in range(60)])).inertia
    refined, plain = ([kmeans(X, 60, refine=r, random_state=s).inertia for s in range(8)] for r in ("auto", False))
    assert max(refined) < 1.001 * best < 1.03 * best < np.median(plain)


def test_refinement_is_off_for_an_explicit_init_unless_asked_for(place):
    X, groups = blobs(400, 2, 9)
    start = X[groups < 2][:9]
    assert not same_partition(place.get(kmeans(place.put(X), 9, init=start).labels), groups)
    assert same_partition(place.get(kmeans(place.put(X), 9, init=start, refine=True, random_state=0).labels), groups)


@pytest.mark.parametrize("max_iter", [1, 2, 5])
def test_refinement_is_bounded_by_max_iter(max_iter):
    X, seen = blobs(3000, 2, 50, spread=0.2)[0], []
    result = kmeans(X, 50, max_iter=max_iter, random_state=0, callback=seen.append)
    assert result.n_iter <= max_iter < len(seen) <= 4 * max_iter


@pytest.mark.parametrize("refine", [False, True])
def test_history_falls_to_the_inertia(place, refine):
    result = kmeans(place.put(blobs(1000, 3, 20, spread=0.4)[0]), 20, refine=refine, random_state=0)
    assert len(result.inertia_history) == result.n_iter > 1
    assert result.inertia_history[-1] == result.inertia
    assert all(later <= earlier * (1 + 1e-10) for earlier, later in pairwise(result.inertia_history))


@pytest.mark.parametrize("last", [1, 3, 12, 15, 18, 21])
def test_a_callback_sees_each_iteration_and_can_stop_the_fit(place, last):
    X, seen = blobs(1000, 2, 30, spread=0.25)[0], []

    def watch(progress):
        seen.append(progress)
        return len(seen) == last

    result = kmeans(place.put(X), 30, n_init=2, random_state=0, callback=watch)
    assert len(seen) == last
    assert (seen[0].start, seen[0].phase, seen[0].iteration) == (0, "lloyd", 1)
    assert place.get(result.centres).shape == (30, 2)
    assert result.inertia <= min(p.inertia for p in seen if p.phase == "lloyd") * (1 + 1e-6)
    assert_consistent(X, place.get(result.centres), place.get(result.labels), result.inertia)


def test_only_verbose_prints(capsys):
    kmeans(column(0, 1, 10, 11), 2)
    assert capsys.readouterr() == ("", "")
    kmeans(column(0, 1, 10, 11), 2, verbose=True)
    assert "inertia" in capsys.readouterr().err


@pytest.mark.parametrize("d", [3, 50])
def test_cosine_ignores_length(place, d):
    rng = np.random.default_rng(0)
    groups = np.arange(600) % 3
    X = ((np.eye(d)[groups] + 0.05 * rng.standard_normal((600, d))) * 10.0 ** rng.uniform(-3, 3, (600, 1))).astype(
        np.float32
    )
    result = kmeans(place.put(X), 3, metric="cosine", tol=0, random_state=0)
    centres, labels = place.get(result.centres), place.get(result.labels)
    unit = X / np.linalg.norm(X.astype(float), axis=1, keepdims=True)
    sums = np.stack([unit[labels == j].sum(axis=0) for j in range(3)])
    assert same_partition(labels, groups)
    assert result.converged
    assert_allclose(centres, sums / np.linalg.norm(sums, axis=1, keepdims=True), atol=1e-7)
    assert result.inertia == pytest.approx((1 - (unit @ centres.T).max(axis=1)).sum(), rel=1e-4)


def test_cosine_copes_with_rows_that_cancel_and_names_a_row_of_zeros(place):
    centres = kmeans(place.put(np.array([[1, 0], [-1, 0]], np.float32)), 1, metric="cosine").centres
    assert np.linalg.norm(place.get(centres)) == 1
    with pytest.raises(ValueError, match="no length at row 1"):
        kmeans(place.put(np.array([[1, 0], [0, 0], [1, 1]], np.float32)), 2, metric="cosine")


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("count", [1, 5, 40])
def test_nearest(place, metric, count):
    X, centres = np.split(np.random.default_rng(0).standard_normal((1040, 30), np.float32), [1000])
    indices, distances = map(place.get, functional.nearest(place.put(X), centres, count, metric=metric))
    if metric == "cosine":
        X, centres = (a / np.linalg.norm(a.astype(float), axis=1, keepdims=True) for a in (X, centres))
    expected = 1 - X @ centres.T if metric == "cosine" else np.sqrt(oracle.squared_distances(X, centres))
    assert_array_equal(indices, expected.argsort(axis=1)[:, :count])
    assert_allclose(distances, np.sort(expected, axis=1)[:, :count], rtol=1e-6)


@pytest.mark.parametrize(
    ("centres", "count", "message"),
    [
        ([[0.0]], 2, "count=2 is more"),
        ([[0.0]], 0, "count"),
        ([[0, 1]], 1, "features"),
        ([[np.nan]], 1, "centres contains NaN"),
    ],
)
def test_nearest_refuses(centres, count, message):
    with pytest.raises(ValueError, match=message):
        functional.nearest([[1.0]], centres, count)


def test_cosine_with_few_directions_stops_promptly(place):
    X = np.random.default_rng(1).standard_normal((3, 5)).repeat(10, axis=0)
    with pytest.warns(UserWarning, match="only 3 distinct rows"):
        assert kmeans(place.put(X), 5, metric="cosine", random_state=0).n_iter < 3


def test_cosine_labels_go_by_the_direction_of_the_stored_centres():
    X = np.random.default_rng(0).normal(1000, 1, (20_000, 3)).astype(np.float32) * np.float32([1, 1e-4, 1e-4])
    result = kmeans(X, 50, metric="cosine", random_state=0, max_iter=3)
    assert_array_equal(result.labels, functional.nearest(X, result.centres, metric="cosine").indices[:, 0])


def test_refining_each_start_never_makes_the_best_worse():
    X = np.random.default_rng(0).random((500, 8))
    for seed in range(10):
        refined, plain = (kmeans(X, 5, n_init=5, random_state=seed, refine=refine) for refine in (True, False))
        assert refined.inertia <= plain.inertia


def test_centres_that_the_result_cannot_hold_are_refused():
    with pytest.raises(ValueError, match="init has a value of size"):
        kmeans(column(0, 0, 1, 1), 3, init=[[0], [1], [1e100]])
    with pytest.raises(ValueError, match="underflow"):
        functional.nearest([[1e-170]], [[3e-170], [1e-170]])


def test_wide_integers_on_a_device_without_float64_are_labelled_for_the_stored_centres():
    place = make_place("no_float64")
    X = (1_700_000_000 + np.arange(2000, dtype=np.int32))[:, None]
    result = kmeans(place.put(X), 8, random_state=0)
    assert_consistent(X, place.get(result.centres), place.get(result.labels), result.inertia)
