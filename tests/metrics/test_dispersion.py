import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer

from anyclust import KMeans, config, metrics
from anyclust.core.arrays import to_host
from anyclust.core.block import Block
from anyclust.primitives.groups import group_sums

SCORES = ["calinski_harabasz_score", "davies_bouldin_score", "distortion"]


def labelled(n=300, d=5, k=4):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.arange(n) % k)
    return rng.normal(0, 3, (k, d))[labels] + rng.standard_normal((n, d)), labels


def brute_force(X, labels):
    groups = [X[labels == label].astype(np.longdouble) for label in np.unique(labels)]
    means, sizes = np.array([g.mean(axis=0) for g in groups]), np.array([len(g) for g in groups])
    squares = [((g - mean) ** 2).sum(axis=1) for g, mean in zip(groups, means, strict=True)]
    within, radii = sum(map(np.sum, squares)), np.array([np.sqrt(s).mean() for s in squares])
    between = sizes @ ((means - sizes @ means / len(X)) ** 2).sum(axis=1)
    gaps = np.sqrt(((means[:, None] - means) ** 2).sum(axis=2)) + np.diag(np.full(len(means), np.inf))
    ratio = between / within * (len(X) - len(groups)) / (len(groups) - 1)
    return [float(score) for score in (ratio, ((radii[:, None] + radii) / gaps).max(axis=1).mean(), within / len(X))]


@pytest.mark.parametrize(("n", "d", "k"), [(1, 1, 1), (200, 3, 7), (9000, 17, 100)])
def test_sums_by_label_equal_the_oracle(place, n, d, k):
    rng, wide = np.random.default_rng(n), place.space.wide
    X, points = rng.standard_normal((n, d), np.float32), rng.standard_normal((k, d))
    weights, targets = rng.random(n), rng.integers(max(k - 1, 1), size=n)
    found = group_sums(Block(place.put(X), wide.put(weights), targets=wide.put(targets)), wide.put(points))
    gaps, members = X - points[targets], (np.arange(k)[:, None] == targets) * weights
    squares = (gaps**2).sum(axis=1)
    for part, terms in zip(found, (np.ones(n), gaps, squares, squares**0.5), strict=True):
        np.testing.assert_allclose(to_host(part), members @ terms, rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize("name", SCORES[:2])
@pytest.mark.parametrize("k", [2, 150])
def test_scores_equal_scikit_learns(place, name, k):
    X, labels = labelled(k=k)
    found = getattr(metrics, name)(place.put(X), place.put(3 * labels - 1))
    assert found == pytest.approx(getattr(peer, name)(X, labels), rel=1e-9)


def test_float32_far_from_the_origin_and_in_far_groups(place):
    X, labels = labelled()
    for offsets in (20_000, 20_000 * np.array([1, 1, -1, -1])[labels, None]):
        far = (0.05 * X + offsets).astype(np.float32)
        found = [getattr(metrics, name)(place.put(far), labels) for name in SCORES]
        assert found == pytest.approx(brute_force(far, labels), rel=1e-9)


def test_float64_with_a_huge_offset_or_one_huge_row():
    X, labels = labelled()
    spoiled, alone = np.vstack([np.full(5, 1e30), X]), np.append(9, labels)
    for rows, groups in ((X + 1e9, labels), (spoiled, alone)):
        assert [getattr(metrics, name)(rows, groups) for name in SCORES] == pytest.approx(
            brute_force(rows, groups), rel=1e-8
        )


@pytest.mark.parametrize("name", SCORES)
def test_frames_layouts_names_and_threads_change_nothing(name):
    (X, labels), score = labelled(20_000), getattr(metrics, name)
    expected = score(X, labels)
    assert score(pd.DataFrame(X), pd.Series(labels).map("group {}".format)) == expected
    assert score(np.asfortranarray(X), labels.tolist()) == expected
    with config(threads=1):
        assert score(X, labels) == expected


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_distortion_is_the_inertia_per_unit_of_weight(metric):
    X, weights = labelled()[0], np.arange(300) % 3
    model = KMeans(4, metric=metric, tol=0, random_state=0).fit(X, sample_weight=weights)
    labels, centres = {"labels": model.labels_}, {"centres": model.cluster_centers_}
    for given in (labels, centres, labels | centres):
        found = metrics.distortion(X, **given, metric=metric, sample_weight=weights)
        assert found == pytest.approx(model.inertia_ / weights.sum(), rel=1e-10)


def test_clusters_without_spread_score_as_in_scikit_learn():
    X, labels = [[0.1]] * 3 + [[0.7]] * 3, [0, 0, 0, 1, 1, 1]
    assert [getattr(metrics, name)(X, labels) for name in SCORES] == [1, 0, 0]


def test_bad_input_is_named():
    X, labels = labelled()
    for name in SCORES[:2]:
        for groups in (0 * labels, np.arange(300)):
            with pytest.raises(ValueError, match="Number of labels"):
                getattr(metrics, name)(X, groups)
    with pytest.raises(ValueError, match="299 labels"):
        metrics.distortion(X, labels[1:])
    with pytest.raises(ValueError, match="centres="):
        metrics.distortion(X, X[:4])
    with pytest.raises(ValueError, match="from 0 to 3, but one is -1"):
        metrics.distortion(X, labels - 1, centres=X[:4])
    with pytest.raises(ValueError, match="overflow"):
        metrics.davies_bouldin_score(X * 1e200, labels)
    with pytest.raises(ValueError, match="underflow"):
        metrics.davies_bouldin_score(X * 1e-200, labels)
    X[7, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 2"):
        metrics.calinski_harabasz_score(X, labels)
