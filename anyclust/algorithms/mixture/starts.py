"""The starting model for each `init_params`, and for given starting values."""

import numpy as np

from anyclust.algorithms import seeding
from anyclust.algorithms.kmeans.fit import centres_for
from anyclust.algorithms.mixture.em import EM
from anyclust.algorithms.mixture.model import Mixture, from_public, public_shape
from anyclust.algorithms.mixture.options import MixtureOptions
from anyclust.algorithms.mixture.update import from_precisions
from anyclust.algorithms.sampling import spaced_by_weight
from anyclust.core.arrays import HostArray, to_host
from anyclust.core.inputs import check_finite, host_numbers
from anyclust.core.moments import Moments, diagonals


def overall_moments(em: EM) -> Moments:
    """Two passes, so that the covariance is taken about the mean itself."""
    return em.moments_nearest(
        em.moments_nearest(to_host(seeding.points_at(em.rows, spaced_by_weight(em.rows, 1)))).means
    )


def drawn_start(em: EM, method: str, count: int, rng: np.random.Generator, is_first: bool) -> Mixture:
    if method == "random":
        moments = overall_moments(em).take(np.zeros(count, int))
        scatter = rng.standard_normal(moments.means.shape) * np.sqrt(np.maximum(diagonals(moments.covariances), 0))
        return em.update(moments._replace(means=moments.means + scatter / 2))
    if method == "kmeans":  # Refinement would lead every restart to the same place.
        points = centres_for(em.rows, count, rng, refine=is_first)
    else:
        points = (seeding.plus_plus if method == "k-means++" else seeding.random_rows)(em.rows, count, rng)
    em.rows.forget()
    return em.update(em.moments_nearest(to_host(points)))


class Given:
    """The caller's starting values, checked."""

    def __init__(self, options: MixtureOptions, count: int, width: int) -> None:
        self._weights = _checked(options.weights_init, "weights_init", (count,))
        self.means = _checked(options.means_init, "means_init", (count, width))
        kind = options.covariance_type
        precisions = _checked(options.precisions_init, "precisions_init", public_shape(kind, count, width))
        self._spreads = (
            None if precisions is None else from_precisions(from_public(kind, precisions), "precisions_init")
        )
        if self._weights is not None and (self._weights.min() < 0 or abs(self._weights.sum() - 1) > 1e-5):
            least, total = self._weights.min(), self._weights.sum()
            raise ValueError(
                f"weights_init must be 0 or more and sum to 1; the least is {least:g} and the sum {total:g}."
            )

    def model(self, em: EM) -> Mixture:
        """Fill in what is missing from the rows that are nearest to each of the given means."""
        assert self.means is not None
        if self._weights is not None and self._spreads is not None:
            return Mixture(self._weights, self.means, *self._spreads)
        moments = em.moments_nearest(self.means)
        # A mean that too few rows are nearest to starts broad, or it would never find any others.
        is_lonely = moments.weights * (em.row_count / em.weight) <= (em.rows.d if moments.is_full else 1)
        if is_lonely.any():
            moments.weights[is_lonely] = em.weight / len(self.means)
            moments.covariances[is_lonely] = overall_moments(em).covariances
        return self.over(em.update(moments._replace(means=self.means)))

    def over(self, model: Mixture) -> Mixture:
        if self._weights is not None:
            model = model._replace(weights=self._weights)
        return model if self._spreads is None else Mixture(model.weights, model.means, *self._spreads)


def _checked(value: object, name: str, shape: tuple[int, ...]) -> HostArray | None:
    if value is None:
        return None
    array = host_numbers(value, name)
    if array.shape != shape:
        raise ValueError(f"{name} should have the shape {shape}, but has {array.shape}.")
    check_finite(array, name)
    return array
