"""The kernels that count pairs of labels in a table, and that number labels with a hash table."""

import numpy as np

from anyclust_cpu.jobs.counting import FIRST_SLOT_BITS, Numbering, PairCounts
from anyclust_cpu.kernels.language import compiled, pointer_to
from anyclust_cpu.records import Pointer

# Unsigned throughout, since signed arithmetic may not wrap around.
_GOLDEN, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


@compiled
def count_pairs(job: PairCounts, task: int, scratch: Pointer) -> None:
    counts, sums = job.counts + task * job.table_size, job.sums + task * job.table_size
    height, width = np.uint64(job.height), np.uint64(job.width)
    for row in range(task * job.task_rows, min((task + 1) * job.task_rows, job.count)):
        down = np.uint64(pointer_to(job.first_type, job.first + row * job.first_step)[0]) - np.uint64(job.first_least)
        label = pointer_to(job.second_type, job.second + row * job.second_step)[0]
        across = np.uint64(label) - np.uint64(job.second_least)
        cell = down * width + across if (down < height) & (across < width) else height * width
        counts[cell] += 1
        if job.weighted:
            sums[cell] += job.weights[row]


@compiled
def _item(job: Numbering, row: int) -> Pointer:
    return pointer_to(job.word, job.items + row * job.step)


@compiled
def _digest(job: Numbering, item: Pointer) -> np.uint64:
    """Every step can be undone, so items of one word are equal if their digests are."""
    digest = np.uint64(0)
    for position in range(1 if job.is_one_word else job.words):
        digest = (digest ^ np.uint64(item[position])) * _GOLDEN
        digest ^= digest >> _HALF
    return digest * _GOLDEN


@compiled
def _is_same(job: Numbering, item: Pointer, other: Pointer) -> bool:
    differences = np.uint64(0)
    for position in range(0 if job.is_one_word else job.words):
        differences |= np.uint64(item[position] ^ other[position])
    return bool(differences == 0)


@compiled
def _fill_slots(slots: Pointer, bits: int, digests: Pointer, found: int) -> None:
    for position in range(1 << bits):
        slots[position] = -1
    for code in range(found):
        slot = np.int64(digests[code] >> np.uint64(64 - bits))
        while slots[slot] >= 0:
            slot = (slot + 1) & ((1 << bits) - 1)
        slots[slot] = code


@compiled
def number(job: Numbering, task: int, scratch: Pointer) -> None:
    """The table starts small enough for the nearest cache, and is never more than a quarter full."""
    start, bits, found = task * job.task_rows, FIRST_SLOT_BITS, 0
    digests, entries = pointer_to(np.uint64, scratch), job.entries + start
    slots = pointer_to(np.int32, digests + job.task_rows)
    _fill_slots(slots, bits, digests, found)
    for row in range(start, min(start + job.task_rows, job.count)):
        item = _item(job, row)
        digest = _digest(job, item)
        slot = np.int64(digest >> np.uint64(64 - bits))
        code = np.int64(slots[slot])
        while code >= 0 and not (digests[code] == digest and _is_same(job, item, _item(job, start + entries[code]))):
            slot = (slot + 1) & ((1 << bits) - 1)
            code = np.int64(slots[slot])
        if code < 0:
            code = np.int64(found)
            slots[slot], digests[code], entries[code] = code, digest, row - start
            found += 1
            if 4 * found > 1 << bits:
                bits += 1
                _fill_slots(slots, bits, digests, found)
        job.codes[row] = code
    job.found[task] = found


@compiled
def renumber(job: Numbering, task: int, scratch: Pointer) -> None:
    start = task * job.task_rows
    for row in range(start, min(start + job.task_rows, job.count)):
        job.codes[row] = job.entries[start + job.codes[row]]
