"""Float64 brute force, and data that is awkward for anything cleverer."""

import numpy as np


def squared_distances(X, centres):
    X, centres = np.asarray(X, np.float64), np.asarray(centres, np.float64)
    return np.stack([((X - centre) ** 2).sum(axis=1) for centre in centres], axis=1)


def assert_nearest(X, centres, labels):
    """A label may differ from brute force only by float64 rounding, and never on an exact tie of integers."""
    squares = squared_distances(X, centres)
    assert (labels >= 0).all()
    assert (squares[np.arange(len(squares)), labels] <= squares.min(axis=1) * (1 + 1e-13)).all()
    if (squares == np.round(squares)).all() and squares.max() < 2**50:
        np.testing.assert_array_equal(labels, squares.argmin(axis=1))


def assert_consistent(X, centres, labels, inertia, weights=1.0):
    assert_nearest(X, centres, labels)
    np.testing.assert_allclose(inertia, (squared_distances(X, centres).min(axis=1) * weights).sum(), rtol=1e-10)


def lloyd(X, centres, iterations, weights=None):
    X, centres = np.asarray(X, np.float64), np.array(centres, np.float64)
    weights = np.ones(len(X)) if weights is None else weights
    for _ in range(iterations):
        labels = squared_distances(X, centres).argmin(axis=1)
        centres = np.stack([np.average(X[labels == j], 0, weights[labels == j]) for j in range(len(centres))])
    return centres


def same_partition(a, b):
    return len(set(zip(a.tolist(), b.tolist(), strict=True))) == len(set(a.tolist())) == len(set(b.tolist()))


def blobs(n, d, k, seed=0, spread=0.05, dtype=np.float32):
    """Return rows and their groups. In two columns or more, the groups are far apart for the default spread."""
    rng = np.random.default_rng(seed)
    side = int(np.ceil(np.sqrt(k)))
    centres = rng.uniform(-0.1, 0.1, (k, d))
    centres[:, :2] += np.stack(np.divmod(np.arange(k), side), axis=1)[:, :d]
    groups = rng.permutation(n) % k
    return (centres[groups] + spread * rng.standard_normal((n, d))).astype(dtype), groups


AWKWARD = (
    "normal",
    "integers",
    "offset",
    "far groups",
    "heavy tails",
    "sentinel",
    "tiny",
    "huge",
    "uneven columns",
)


def awkward(kind, n, d, rng, dtype=np.float32):
    X = rng.standard_normal((n, d))
    extreme = 1e25 if dtype == np.float32 else 1e120
    if kind == "integers":
        X = rng.integers(0, 4, (n, d))
    elif kind == "offset":
        X += 1e5 if dtype == np.float32 else 1e12
    elif kind == "far groups":
        X = 0.05 * X + rng.choice([-2e4, 2e4], (n, 1))
    elif kind == "heavy tails":
        X = rng.standard_cauchy((n, d)) ** 3
    elif kind == "sentinel":
        X[:: max(n // 3, 2), 0] = extreme
    elif kind in ("tiny", "huge"):
        X *= extreme if kind == "huge" else 1 / extreme
    elif kind == "uneven columns":
        X *= 10.0 ** rng.integers(-4, 5, d)
    return X.astype(dtype)


def awkward_mixture(n, d, k, rng, dtype, is_full):
    """Return rows in tight groups far from the origin, and (means, factors, log offsets) that overlap there."""
    places = rng.choice([-2e4, 2e4], (k, 1)) + 0.05 * rng.standard_normal((k, d)) / d**0.5
    X = (places[rng.integers(k, size=n)] + 0.05 * rng.standard_normal((n, d))).astype(dtype)
    factors = rng.uniform(19, 21, (k, d))
    if is_full:
        factors = factors[:, None] * np.eye(d) + np.triu(rng.standard_normal((k, d, d)), 1) / d**0.5
    return X, (places, factors, rng.standard_normal(k))


def assert_mixture_sums(cells, X, parts, weights, products, is_hard):
    """`products` is 0 for none, 1 for squares and 2 for all pairs of columns."""
    scores, shares = mixture_densities(X, parts, is_hard)
    share, (k, d) = 1e-4 if X.dtype != np.float64 else 1e-11, parts[0].shape
    np.testing.assert_allclose(cells[0], weights @ scores, rtol=share)
    if products:
        gaps, shares, table = X - parts[0][:, None], shares * weights, cells[1:].reshape(k, -1)
        second = np.einsum("kn,kni,knj->kij" if products == 2 else "kn,kni,kni->ki", shares, gaps, gaps)
        expected = shares.sum(axis=1)[:, None], np.einsum("kn,kni->ki", shares, gaps), second.reshape(k, -1)
        for found, wanted in zip(np.split(table, [1, 1 + d], axis=1), expected, strict=True):
            np.testing.assert_allclose(found, wanted, atol=share * abs(wanted).max())


def mixture_densities(X, parts, is_hard=False):
    """Return each row's score, and the (k, n) responsibilities."""
    means, factors, log_offsets = parts
    gaps = X - means[:, None]
    densities = (
        log_offsets[:, None] - ((gaps @ factors if factors.ndim == 3 else gaps * factors[:, None]) ** 2).sum(axis=2) / 2
    )
    if is_hard:
        return densities.max(axis=0), np.eye(len(means))[densities.argmax(axis=0)].T
    scores = np.logaddexp.reduce(densities, axis=0)
    return scores, np.exp(densities - scores)
