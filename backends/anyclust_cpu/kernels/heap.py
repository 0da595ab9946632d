"""Keeping the nearest few of many pairs of distance and label."""

from anyclust_cpu.kernels.language import compiled
from anyclust_cpu.records import Pointer


@compiled
def replace_top(distances: Pointer, labels: Pointer, size: int, measured: float, label: int) -> None:
    """Put a pair in place of the top of a heap that has the farthest pair on top."""
    parent, child = 0, 1
    while child < size:
        if child + 1 < size and (distances[child], labels[child]) < (distances[child + 1], labels[child + 1]):
            child += 1
        if (distances[child], labels[child]) < (measured, label):
            break
        distances[parent], labels[parent] = distances[child], labels[child]
        parent, child = child, 2 * child + 1
    distances[parent], labels[parent] = measured, label


@compiled
def sort_heap(distances: Pointer, labels: Pointer, size: int) -> None:
    for last in range(size - 1, 0, -1):
        measured, label = distances[last], labels[last]
        distances[last], labels[last] = distances[0], labels[0]
        replace_top(distances, labels, last, measured, label)
