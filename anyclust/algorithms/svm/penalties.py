"""The penalty on a plane's weights, and the Newton step that follows from it.

Weights are (w, b / scaling), all of them penalised, as in liblinear. Losses are summed about an origin near
the rows, where a plane is (w, b + w.origin), so that their curvature keeps its digits far from zero.
"""

from collections.abc import Callable

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.host.lasso import sweep

_MOST_PRODUCTS = 200
_RESIDUAL_SHARE = 1e-5  # Rougher steps throw rows in and out of the band, and take more passes in all.
_LASSO_ROUNDS, _LASSO_SWEEPS, _LEAST_ENTERING = 200, 10, 8


class Ridge:
    """Half the sum of squares. Each argument has a line for each plane."""

    def __init__(self, origin: HostArray, scaling: float) -> None:
        """`scaling` is 0 for no intercept."""
        self.origin, self.scaling = origin, scaling
        self._anchor = np.append(origin, scaling)
        self._border = np.concatenate([-origin, [1, -scaling * scaling]])

    def planes(self, weights: HostArray) -> HostArray:
        planes = weights.copy()
        planes[:, -1] = np.vecdot(weights, self._anchor)
        return planes

    def pulled_back(self, pull: HostArray) -> HostArray:
        """Turn a derivative by planes into one by weights."""
        result: HostArray = pull[..., -1:] * self._anchor
        result[..., :-1] += pull[..., :-1]
        return result

    def value(self, weights: HostArray) -> HostArray:
        value: HostArray = np.vecdot(weights, weights) / 2
        return value

    def slopes(self, weights: HostArray, steps: HostArray, lengths: HostArray) -> HostArray:
        slopes: HostArray = np.vecdot(weights, steps) + lengths[:, None] * np.vecdot(steps, steps)
        return slopes

    def descent(self, weights: HostArray, steps: HostArray, pull: HostArray) -> HostArray:
        """Return the fall that the gradient promises: about twice the objective's excess."""
        fall: HostArray = np.vecdot(pull, self.planes(steps)) - np.vecdot(weights, steps)
        return fall

    def newton(self, weights: HostArray, pull: HostArray, curvature: HostArray) -> HostArray:
        """The intercept's penalty borders the system, since adding its outer product would swamp the rest."""
        count, width = weights.shape
        system, wanted = np.empty((count, width + 1, width + 1)), np.empty((count, width + 1, 1))
        system[:, :-1, :-1], system[:, -1], system[:, :, -1] = curvature, self._border, self._border
        diagonal = system.reshape(count, -1)[:, : -width - 3 : width + 2]
        diagonal += 1 + 1e-14 * diagonal  # The share keeps equal columns solvable where 1 is lost in rounding.
        wanted[:, :-1, 0], wanted[:, -1, 0] = pull, -self.scaling * weights[:, -1]
        wanted[:, :-2, 0] -= weights[:, :-1]
        solution = np.linalg.solve(system, wanted)[:, :, 0]
        solution[:, -2] = self.scaling * solution[:, -1] - weights[:, -1]
        return solution[:, :-1]

    def conjugate(
        self,
        weights: HostArray,
        pull: HostArray,
        diagonal: HostArray,
        multiply: Callable[[HostArray], HostArray],
    ) -> HostArray:
        """Find the step by conjugate gradients, where `multiply` applies the curvature in one pass."""
        inverse = np.ones_like(diagonal)
        inverse[:, :-1] /= 1 + diagonal[:, :-1]
        bent = inverse * self._anchor
        share = diagonal[:, -1:] / (1 + diagonal[:, -1:] * np.vecdot(bent, self._anchor)[:, None])

        def conditioned(vectors: HostArray) -> HostArray:
            result: HostArray = inverse * vectors - share * bent * np.vecdot(bent, vectors)[:, None]
            return result

        steps, residuals = np.zeros_like(weights), self.pulled_back(pull) - weights
        directions = conditioned(residuals)
        size = np.vecdot(residuals, directions)
        goal = _RESIDUAL_SHARE * size
        for _ in range(_MOST_PRODUCTS):
            if not (is_open := size > goal).any():
                break
            products = directions + self.pulled_back(multiply(self.planes(directions)))
            lengths = np.where(is_open, size / np.vecdot(directions, products), 0)[:, None]
            steps, residuals = steps + lengths * directions, residuals - lengths * products
            fresh, previous = conditioned(residuals), size
            size = np.vecdot(residuals, fresh)
            directions = fresh + np.where(is_open, size / previous, 0)[:, None] * directions
        return steps


class Lasso(Ridge):
    """The sum of magnitudes."""

    def value(self, weights: HostArray) -> HostArray:
        value: HostArray = np.abs(weights).sum(axis=1)
        return value

    def slopes(self, weights: HostArray, steps: HostArray, lengths: HostArray) -> HostArray:
        moved = weights + lengths[:, None, None] * steps
        slopes: HostArray = np.vecdot(np.sign(np.where(moved == 0, weights + (weights == 0) * steps, moved)), steps)
        return slopes

    def descent(self, weights: HostArray, steps: HostArray, pull: HostArray) -> HostArray:
        fall: HostArray = np.vecdot(pull, self.planes(steps)) + self.value(weights) - self.value(weights + steps)
        return fall

    def newton(self, weights: HostArray, pull: HostArray, curvature: HostArray) -> HostArray:
        targets, gradients = weights.copy(), -self.pulled_back(pull)
        for target, gradient, centred in zip(targets, gradients, curvature, strict=True):
            matrix = np.ascontiguousarray(self.pulled_back(self.pulled_back(centred).T))
            matrix[np.diag_indices_from(matrix)] += 1e-13 * matrix.diagonal() + 1e-12
            for _ in range(_LASSO_ROUNDS):
                sweep(matrix, gradient, target, _candidates(gradient, target), _LASSO_SWEEPS)
                while not _settle(matrix, gradient, target):
                    pass
                if (np.abs(gradient[target == 0]) <= 1 + 1e-9).all():
                    break
        return targets - weights


def _candidates(gradient: HostArray, weights: HostArray) -> HostArray:
    """Return the weights that are not 0, and a few of the steepest others.

    Correlated columns would all enter at once, and then take a solve each to leave again.
    """
    steepness, count = np.where(weights == 0, np.abs(gradient), np.inf), int(np.count_nonzero(weights))
    return np.argsort(-steepness, stable=True)[: count + max(_LEAST_ENTERING, count // 4)]


def _settle(matrix: HostArray, gradient: HostArray, weights: HostArray) -> bool:
    """Solve for the weights that are not 0, as far as none changes sign. Return whether none was stopped at 0."""
    support = np.flatnonzero(weights)
    step = -np.linalg.solve(matrix[np.ix_(support, support)], gradient[support] + np.sign(weights[support]))
    reach = np.where(step * weights[support] < 0, -weights[support] / step, np.inf)
    length = reach.min(initial=1.0)
    weights[support] = np.where(reach == length, 0, weights[support] + length * step)
    gradient += length * step @ matrix[support]
    return not length < 1
