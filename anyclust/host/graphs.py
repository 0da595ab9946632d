"""Picking the cheapest cells of a sparse graph."""

from anyclust.core.arrays import HostArray
from anyclust.host.compiled import sequential


@sequential
def list_cheapest(
    starts: HostArray, columns: HostArray, cells: HostArray, indices: HostArray, costs: HostArray
) -> None:
    """Enter each row's cells of a CSR matrix in its sorted list of `costs`, where they beat the last."""
    for row in range(len(starts) - 1):
        for cell in range(starts[row], starts[row + 1]):
            place = costs.shape[1] - 1
            if cells[cell] < costs[row, place]:
                while place and cells[cell] < costs[row, place - 1]:
                    indices[row, place], costs[row, place] = indices[row, place - 1], costs[row, place - 1]
                    place -= 1
                indices[row, place], costs[row, place] = columns[cell], cells[cell]
