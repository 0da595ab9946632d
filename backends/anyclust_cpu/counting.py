"""Numbering and counting labels without sorting them."""

import math

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.counts import Counts, number_on_host, tally
from anyclust_cpu import threads
from anyclust_cpu.buffers import contiguous, round_up
from anyclust_cpu.jobs.counting import FIRST_SLOT_BITS, Numbering, PairCounts
from anyclust_cpu.loader import load_kernel

_FEW_ROWS = 8192  # NumPy counts fewer than this in a fraction of a millisecond, with no kernel to load
_SAMPLE = 512
_MOST_CELLS = 1 << 23


def number_labels(labels: HostArray) -> tuple[HostArray, HostArray]:
    if len(labels) < _FEW_ROWS or not labels.flags.aligned or _defeats_hashing(labels):
        return number_on_host(labels)
    size = math.gcd(labels.itemsize, labels.strides[0], labels.ctypes.data, 8)
    tasks = max(2, 1 << (len(labels) >> 21).bit_length())
    rows = -(-len(labels) // tasks)
    job = Numbering(
        count=len(labels),
        task_rows=rows,
        items=labels,
        step=labels.strides[0],
        words=labels.itemsize // size,
        codes=np.empty(len(labels), np.int32),
        found=np.zeros(tasks, np.int64),
        entries=np.empty((tasks, rows), np.int32),
    )
    kernel = load_kernel("counting.number", word=f"uint{8 * size}", is_one_word=job.words == 1)
    slots = 1 << max(FIRST_SLOT_BITS, (4 * rows).bit_length())
    threads.run(kernel, job, tasks, len(labels) * (6 + 3 * job.words), scratch_bytes=8 * rows + 4 * slots)
    entries = [job.entries[task, :found] for task, found in enumerate(job.found)]
    # This also joins what is equal in value but not in bytes, such as 0.0 and -0.0.
    distinct, codes = number_on_host(np.concatenate([labels[task * rows :][at] for task, at in enumerate(entries)]))
    for own, shared in zip(entries, np.split(codes, np.cumsum(job.found)[:-1]), strict=True):
        own[:] = shared
    threads.run(load_kernel("counting.renumber"), job, tasks, 2 * len(labels))
    return distinct.astype(labels.dtype, copy=False), job.codes


def _sample(labels: HostArray) -> HostArray:
    return labels[:: len(labels) // _SAMPLE | 1]


def _defeats_hashing(labels: HostArray) -> bool:
    """Many integers close together are quicker to look up by value, and floats that seldom repeat to sort."""
    if labels.dtype.kind not in "iuf":
        return False
    sample = np.sort(_sample(labels))
    if (sample[1:] == sample[:-1]).mean() > 0.5:
        return False
    return labels.dtype.kind == "f" or int(sample[-1]) - int(sample[0]) <= 2 * len(labels)


def count_pairs(first: HostArray, second: HostArray, weights: HostArray | None) -> Counts:
    if len(first) < _FEW_ROWS:
        return tally(number_on_host(first), number_on_host(second), weights)
    if (down := _likely_range(first)) and (across := _likely_range(second)):
        table = _count_in_table(first, second, weights, down, across)
        if table is not None:
            offsets = table[0] // len(across)
            firsts, rows = _number_offsets(offsets, down, first)
            seconds, columns = _number_offsets(table[0] - offsets * len(across), across, second)
            return Counts(firsts, seconds, rows, columns, table[1])
    firsts, rows = number_labels(first)
    if weights is None and len(firsts) <= 4 and second.dtype.kind == "f" and _defeats_hashing(second):
        return _count_scores(firsts, rows, second)
    seconds, columns = number_labels(second)
    table = _count_in_table(rows, columns, weights, range(len(firsts)), range(len(seconds)))
    return (
        tally((firsts, rows), (seconds, columns), weights)
        if table is None
        else Counts.from_cells(firsts, seconds, *table)
    )


def _count_scores(firsts: HostArray, rows: HostArray, scores: HostArray) -> Counts:
    """Sorting values is several times quicker than finding their order, so sort those of each class apart."""
    runs = [np.unique(scores.compress(rows == row), return_counts=True) for row in range(len(firsts))]
    values, amounts = (np.concatenate(parts) for parts in zip(*runs, strict=True))
    # Asked for first places too, NumPy takes its stable sort, which merely merges sorted runs.
    seconds, _, columns = np.unique(values, return_index=True, return_inverse=True)
    return Counts(firsts, seconds, np.repeat(np.arange(len(firsts)), [len(run[0]) for run in runs]), columns, amounts)


def _likely_range(labels: HostArray) -> range | None:
    """Guess the range of integer labels, which spares a pass to find it. The kernel tells if any lies outside."""
    if labels.dtype.kind not in "biu" or not (labels.dtype.isnative and labels.flags.aligned):
        return None
    if labels.dtype.kind == "b":
        return range(2)
    sample, limits = _sample(labels), np.iinfo(labels.dtype)
    least, most = int(sample.min()), int(sample.max())
    margin = 16 + (most - least) // 32
    if most - least > _MOST_CELLS:
        return None
    return range(max(least - margin, limits.min), min(most + margin, limits.max) + 1)


def _number_offsets(offsets: HostArray, span: range, like: HostArray) -> tuple[HostArray, HostArray]:
    """As `number_labels`, for labels that are given as offsets into `span`."""
    distinct, codes = number_on_host(offsets)
    return distinct.astype(like.dtype) + like.dtype.type(span.start), codes


def _count_in_table(
    first: HostArray, second: HostArray, weights: HostArray | None, down: range, across: range
) -> tuple[HostArray, HostArray] | None:
    """Return the cells that occur and their amounts, or None if the table is too large or misses a pair."""
    n, size = len(first), len(down) * len(across)
    if size > min(n, _MOST_CELLS):
        return None
    # Few enough tasks that their tables are small beside the labels, and enough that no int32 count overflows.
    tasks = max(min(n // (2 * size), 1 + (n >> 16), 2 if size > 1 << 15 else 16), 1 + (n >> 30))
    shape = (tasks, round_up(size + 1, 32))
    job = PairCounts(
        count=n,
        task_rows=-(-n // tasks),
        first=first,
        first_step=first.strides[0],
        first_least=down.start,
        height=len(down),
        second=second,
        second_step=second.strides[0],
        second_least=across.start,
        width=len(across),
        weights=contiguous(weights),
        table_size=shape[1],
        counts=np.zeros(shape, np.int32),
        sums=None if weights is None else np.zeros(shape),
    )
    first_type, second_type = (labels.dtype.name.replace("bool", "uint8") for labels in (first, second))
    kernel = load_kernel(
        "counting.count_pairs", first_type=first_type, second_type=second_type, weighted=weights is not None
    )
    threads.run(kernel, job, tasks, 3 * n)
    counts = job.counts.sum(axis=0, dtype=np.int64)
    cells = np.flatnonzero(counts)
    return None if counts[size] else (cells, (counts if weights is None else job.sums.sum(axis=0))[cells])
