"""Putting rows in order."""

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.host.compiled import sequential


@sequential
def _precedes(values: HostArray, one: int, other: int) -> bool:
    for column in range(1, values.shape[1]):
        if values[one, column] != values[other, column]:
            return bool(values[one, column] < values[other, column])
    return one < other


@sequential
def _merge_sort(values: HostArray, order: HostArray, spare: HostArray) -> None:
    count, width = len(order), 1
    while width < count:
        for start in range(0, count - width, 2 * width):
            for place in range(width):
                spare[place] = order[start + place]
            left, right, stop = 0, start + width, min(start + 2 * width, count)
            while left < width:
                place = left + right - width
                if right < stop and _precedes(values, order[right], spare[left]):
                    order[place], right = order[right], right + 1
                else:
                    order[place], left = spare[left], left + 1
        width *= 2


@sequential
def settle_ties(values: HostArray, order: HostArray) -> None:
    """Make an `order` by the first column into one by all columns in turn."""
    spare, start = np.empty_like(order), 0
    for stop in range(1, len(order) + 1):
        if stop == len(order) or values[order[stop], 0] != values[order[start], 0]:
            if stop - start > 1:
                _merge_sort(values, order[start:stop], spare)
            start = stop


@sequential
def number_by_first(labels: HostArray, count: int) -> HostArray:
    """Return new numbers for labels below `count`, in order of appearance. Those that are absent get -1, as -1 does."""
    numbers, found = np.full(count + 1, -1, np.int32), 0
    for label in labels:
        if label >= 0 and numbers[label] < 0:
            numbers[label], found = found, found + 1
    return numbers
