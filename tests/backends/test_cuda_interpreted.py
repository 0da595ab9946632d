"""The CUDA backend in Triton's interpreter. Cases are small, since it is slow."""

import numpy as np
import pytest
from interpreter import inside_nan, interpreted
from numpy.testing import assert_allclose, assert_array_equal
from oracle import AWKWARD, assert_mixture_sums, awkward, awkward_mixture, blobs, mixture_densities
from places import make_place

from anyclust import KMeans, backend_of, config, functional, primitives
from anyclust.core import arrays
from anyclust.core.block import Block
from anyclust.core.gaussians import DIAGONAL, NO_PRODUCTS, Gaussians
from anyclust.primitives.portable import centres as portable

# Columns and points that reach every tile shape and both ways of summing.
SHAPES = [(3, 70), (16, 9), (20, 20), (50, 66), (100, 9), (150, 7)]


@pytest.fixture(autouse=True)
def quiet_arithmetic():
    with np.errstate(all="ignore"):
        yield


def assert_same_as_portable(X, points, weights=None, scales=None, architecture=90):
    def results(backend):
        block = Block(X, weights, scales)
        reach = backend.shorten(block, points[:3], np.full(len(X), np.inf))
        gains = backend.gains(block, points, reach)
        return (
            *backend.nearest(block, points),
            reach,
            gains,
            backend.lloyd(block, points),
            backend.labels(block, points),
        )

    with interpreted(architecture):
        from anyclust_cuda import centres

        found = results(centres)
    indices, distances, reach, gains, sums, labels = results(portable)
    assert_array_equal(found[0], indices)
    assert_array_equal(found[5], labels)
    assert_allclose(found[1], distances, rtol=1e-13)
    assert_allclose(found[2], reach, rtol=1e-13)
    assert_allclose(found[3], gains, rtol=1e-8, atol=1e-10 * reach.sum())
    assert_allclose(found[4].weights, sums.weights, rtol=1e-13)
    assert_allclose(found[4].scatter, sums.scatter, rtol=1e-12)
    assert (abs(found[4].offsets - sums.offsets) <= 1e-12 * np.sqrt(sums.weights * sums.scatter)[:, None]).all()


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_data_inside_nan(kind):
    turn = AWKWARD.index(kind)
    for d, k in SHAPES[turn % 3 :: 3]:
        rng = np.random.default_rng(turn)
        X = awkward(kind, 75, d, rng, (np.float32, np.float64)[(turn + d) % 2])
        points = X[rng.integers(75, size=k)].astype(float)
        assert_same_as_portable(
            inside_nan(X), inside_nan(points), inside_nan(rng.random(75)), architecture=(90, 86, 75, 90)[turn % 4]
        )


@pytest.mark.parametrize(("dtype", "shape"), list(zip(["f2", "u1", "i1", "?", "i8", "f2"], SHAPES, strict=True)))
def test_types_and_layouts(dtype, shape):
    rng = np.random.default_rng(0)
    X = (rng.integers(0, 2 if dtype == "?" else 100, (70, shape[0]))).astype(dtype)
    X = np.asfortranarray(X)[::-1] if dtype in ("u1", "i8") else inside_nan(X)
    assert_same_as_portable(X, X[: shape[1]].astype(float))


def test_scaled_rows_and_clusters_of_several_pieces():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1300, 20), np.float32)
    points = np.outer([9, 0, 9, 0.01, -9], np.ones(20))
    assert_same_as_portable(X, points, scales=rng.random(1300), architecture=86)


@pytest.mark.parametrize("d", [32, 128, 160])
def test_the_bound_holds_when_every_rounding_goes_the_same_way(d):
    """Entries lie just short of halfway between two float16 values, and the two points all but tie."""
    rng = np.random.default_rng(0)
    signs, nudges = rng.choice([-1.0, 1.0], d), np.linspace(-3e-4, 3e-4, 128)[:, None]
    halves = np.arange(d) < d // 2
    down, up = 1 + 2.0**-11 - 2.0**-20, 1 + 2.0**-11 + 2.0**-20
    points = signs * np.array([halves * down, ~halves * up, 0 * halves, 0 * halves, 0 * halves])
    X = signs * np.where(halves, down, up - 1e-6) * (1 + np.where(nudges > 0, halves, ~halves) * abs(nudges) * 1e-3)
    X[::2, : d // 2] = signs[: d // 2] * down
    X[::2, d // 2 :] = signs[d // 2 :] * up
    X[::2, 0] += signs[0] * 1e-3
    assert_same_as_portable(X, points)


@pytest.mark.parametrize("architecture", [86, 90])
def test_a_bad_row_is_named(architecture):
    X, _ = blobs(100, 20, 3)
    X[70, 19] = np.nan
    with interpreted(architecture):
        for call in (
            lambda: functional.kmeans(X, 3, init=X[:3]),
            lambda: functional.kmeans(X, 3),
            lambda: functional.nearest(X, X[:3]),
        ):
            with pytest.raises(ValueError, match="NaN at row 70, column 19"):
                call()


@pytest.mark.parametrize(
    ("d", "offset", "architecture", "metric"),
    [(2, 1e4, 86, "euclidean"), (24, 0, 90, "euclidean"), (24, 100, 89, "euclidean"), (40, 1, 90, "cosine")],
)
def test_whole_fits_give_the_labels_of_the_cpu(d, offset, architecture, metric):
    X, place = blobs(190, d, 6, spread=0.2)[0] + np.float32(offset), make_place("device1")
    model = KMeans(6, random_state=0, metric=metric, max_iter=4)
    expected = model.fit(X).labels_, model.inertia_
    with interpreted(architecture) as device:
        assert backend_of(place.put(X)) == "cuda"
        model.fit(place.put(X))
        assert_array_equal(place.get(model.predict(place.put(X))), expected[0])
    assert_array_equal(place.get(model.labels_), expected[0])
    assert model.inertia_ == pytest.approx(expected[1], rel=1e-9)
    names = {variant.kernel.__name__ for variant, _ in device.launched}
    assert {
        "screen_rows",
        "shorten_rows",
        "sum_gains",
        "label_and_sum" if architecture == 90 else "sum_pieces",
    } <= names


@pytest.fixture
def count_reads(monkeypatch):
    def count(X, iterations):
        reads.clear()
        assert functional.kmeans(X, 5, init=X[:5, :], max_iter=iterations, tol=0).n_iter == iterations
        return len(reads)

    reads, read = [], arrays.read_device
    monkeypatch.setattr(arrays, "read_device", lambda array: reads.append(1) or read(array))
    return count


@pytest.mark.parametrize("architecture", [86, 90])
def test_a_fit_reads_from_the_device_once_per_iteration(count_reads, architecture):
    X = make_place("device1").put(np.random.default_rng(1).random((256, 20), np.float32))
    with interpreted(architecture):
        count_reads(X, 1)
        assert count_reads(X, 5) - count_reads(X, 2) == 3


def test_the_portable_form_reads_no_more_for_more_tiles(count_reads):
    X = make_place("device1").put(np.random.default_rng(1).random((256, 20), np.float32))
    whole = count_reads(X, 5)
    assert whole - count_reads(X, 2) == 2 * 3
    with config(memory=50_000):
        assert count_reads(X, 5) == whole


@pytest.mark.parametrize("fault", ["failed", "wrong answer"])
def test_a_broken_kernel_warns_once_and_the_portable_form_takes_over(monkeypatch, fault):
    X, _ = blobs(150, 20, 4)
    expected = functional.kmeans(X, 4, random_state=0, refine=False).labels
    with interpreted() as device:
        launch = device.launch

        def broken(variant, grid, arguments):
            if fault == "failed":
                raise RuntimeError("no kernel image")
            launch(variant, (1, *grid[1:]), arguments)

        monkeypatch.setattr(device, "launch", broken)
        with pytest.warns(UserWarning, match=fault) as caught:
            labels = functional.kmeans(X, 4, random_state=0, refine=False).labels
        assert_array_equal(
            primitives.labels(Block(X), X[:4].astype(float)), portable.labels(Block(X), X[:4].astype(float))
        )
    assert len(caught) == 1
    assert_array_equal(labels, expected)


@pytest.mark.parametrize(("d", "k", "dtype"), [(3, 37, np.float32), (35, 4, np.float64)])
def test_mixture_passes_inside_nan(d, k, dtype):
    rng = np.random.default_rng(0)
    X, parts = awkward_mixture(150, d, k, rng, dtype, is_full=False)
    weights, model = rng.random(150), Gaussians(*map(inside_nan, parts), np.dtype(dtype).name)
    with interpreted():
        from anyclust_cuda import mixture

        block = Block(inside_nan(X), inside_nan(weights))
        for products, is_hard in ((DIAGONAL, False), (DIAGONAL, True), (NO_PRODUCTS, False)):
            assert_mixture_sums(
                mixture.gaussian(block, model, products, is_hard).cells, X, parts, weights, products, is_hard
            )
        found = mixture.log_densities(block, model, "float64")
        block.values[5, 1] = np.inf
        assert not np.isfinite(mixture.gaussian(block, model, NO_PRODUCTS, True).cells[0])
        assert np.isnan(mixture.log_densities(block, model, None).scores[5])
    scores, shares = mixture_densities(X, parts)
    assert_allclose(found.scores, scores, atol=1e-4)
    assert_allclose(found.probabilities, shares.T, atol=1e-4)
    assert_array_equal(found.labels, shares.argmax(axis=0))


@pytest.mark.parametrize("kind", ["spherical", "full"])
def test_a_whole_mixture_fit_matches_the_cpu_and_reads_once_per_iteration(monkeypatch, kind):
    X, place = blobs(130, 4, 3, spread=0.3)[0] + np.float32(100), make_place("device1")
    reads, read = [], arrays.read_device
    monkeypatch.setattr(arrays, "read_device", lambda array: reads.append(1) or read(array))

    def fit(data, iterations):
        reads.clear()
        with pytest.warns(UserWarning, match="did not converge"):
            result = functional.gaussian_mixture(
                data, 3, covariance_type=kind, means_init=X[:3], tol=0, max_iter=iterations
            )
        return result, len(reads)

    with interpreted() as device:
        fit(place.put(X), 1)
        (_, few), (result, many) = fit(place.put(X), 2), fit(place.put(X), 4)
    assert many - few == 2
    assert_allclose(place.get(result.covariances), fit(X, 4)[0].covariances, atol=1e-5)
    assert ("sum_components" in {variant.kernel.__name__ for variant, _ in device.launched}) == (kind != "full")
