"""Coordinate ascent on a linear machine's dual, over sparse rows (Hsieh and others, 2008)."""

from anyclust.core.arrays import HostArray
from anyclust.host.compiled import sequential


@sequential
def ascend(
    rows: tuple[HostArray, HostArray, HostArray], order: HostArray, state: HostArray, weights: HostArray
) -> None:
    """Give each row of `order` in turn its best multiplier. `weights`, the sum of the signed rows times those, follows.

    `rows` is a CSR matrix's values, columns and starts. A row's line of `state` holds its multiplier, sign,
    squared length, the multiplier's own curvature, and its cap.
    """
    values, columns, starts = rows
    for row in order:
        amount, sign, square, give, cap = state[row]
        score = 0.0
        for at in range(starts[row], starts[row + 1]):
            score += values[at] * weights[columns[at]]
        state[row, 0] = min(max(amount + (1 - sign * score - give * amount) / (square + give), 0.0), cap)
        change = sign * (state[row, 0] - amount)
        if change != 0:
            for at in range(starts[row], starts[row + 1]):
                weights[columns[at]] += change * values[at]
