"""Coordinate descent on a quadratic with an L1 penalty."""

from anyclust.core.arrays import HostArray
from anyclust.host.compiled import sequential


@sequential
def sweep(curvature: HostArray, gradient: HostArray, weights: HostArray, columns: HostArray, sweeps: int) -> None:
    """Lower the quadratic plus the sum of |weights| along some columns. `gradient`, the quadratic's, follows."""
    for _ in range(sweeps):
        for column in columns:
            line, bend = curvature[column], curvature[column, column]
            free = weights[column] * bend - gradient[column]
            target = (max(free - 1, 0.0) + min(free + 1, 0.0)) / bend
            step, weights[column] = target - weights[column], target
            if step != 0:
                for other in range(len(weights)):
                    gradient[other] += step * line[other]
