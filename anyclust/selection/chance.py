"""What a search would find in rows that have no clusters, and whether it finds more in the caller's."""

import math
from itertools import islice

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.selection.curves import log_losses
from anyclust.selection.reference import structureless
from anyclust.selection.search import Search

ENOUGH_ROWS_EACH = 30  # for a cluster
_CHECK_ROWS, _CHECK_REFERENCES = 1000, 8
_CHECK_ERRORS, _CHECK_MARGIN = 2.5, 0.8


def reference_logs(search: Search, rows: object, count: int, ks: list[int], repeats: int) -> HostArray:
    references = islice(structureless(rows, search.measure, search.rng), repeats)
    return np.array([log_losses(search.on(reference, count).losses(ks)) for reference in references])


def beats_chance(search: Search, k: int) -> bool:
    """Whether k clusters cut the loss of some of the rows by clearly more than that of rows without clusters."""
    indices, rows = search.draw(max(_CHECK_ROWS, ENOUGH_ROWS_EACH * k))
    count = len(indices)
    found = -np.diff(log_losses(search.on(rows, count).losses([1, k])))[0]
    expected = -np.diff(reference_logs(search, rows, count, [1, k], _CHECK_REFERENCES))
    margin = _CHECK_ERRORS * expected.std(ddof=1) + _CHECK_MARGIN * min(expected.mean(), 1.5) / math.sqrt(count)
    return bool(found > expected.mean() + margin)
