"""The search through a k-d tree. A packet of near queries, one in each lane, goes down it together."""

from typing import NamedTuple

import numpy as np

from anyclust.core.pairs import HAMMING
from anyclust_cpu.jobs.pairs import LANES, Search
from anyclust_cpu.kernels.costs import Askers, askers, cost, distance_limit
from anyclust_cpu.kernels.language import compiled, is_set, local, lowest_bit, pointer_to
from anyclust_cpu.kernels.measure import accumulate, measure
from anyclust_cpu.kernels.rows import weight_of
from anyclust_cpu.kernels.tiles import ROWS
from anyclust_cpu.kernels.vectors import (
    Vector,
    bits,
    full,
    gather,
    lane_numbers,
    load,
    maximum,
    minimum,
    store,
    store_bits,
    total,
    where,
)
from anyclust_cpu.records import Pointer

_TILE = ROWS * LANES
_DEPTH = 32
_STACK = _DEPTH * LANES


class _Packet(NamedTuple):
    panel: Pointer  # (width, LANES)
    own: Askers
    # Each lane's neighbours so far, in order. Indices are float64 too; an empty place has the radius and infinity.
    costs: Pointer  # (kept, LANES)
    indices: Pointer
    last: int  # the offset of the last place, which any further neighbour must beat
    weights: Pointer  # (LANES,) found so far


@compiled
def _beats(packet: _Packet, place: int, costs: Vector, index: float) -> Vector:
    held = load(packet.costs + place, LANES)
    return (costs < held) | ((costs <= held) & (load(packet.indices + place, LANES) > index))


@compiled
def _insert(packet: _Packet, costs: Vector, index: float) -> None:
    place, moves = packet.last, _beats(packet, packet.last, costs, index)
    while bits(moves):
        before = max(place - LANES, 0)
        goes_on = _beats(packet, before, costs, index) & (full(place, LANES) > 0)
        for held, new in ((packet.costs, costs), (packet.indices, full(index, LANES))):
            entering = where(goes_on, load(held + before, LANES), new)
            store(held + place, where(moves, entering, load(held + place, LANES)))
        place, moves = before, goes_on


@compiled
def _add_weight(job: Search, packet: _Packet, distances: Vector, other: int) -> None:
    radii, weights = load(packet.costs, LANES), load(packet.weights, LANES)
    weights = where(distances <= radii, weights + weight_of(job.weights, other), weights)
    store(packet.weights, weights)
    store(packet.costs, where(weights < job.enough, radii, -np.inf))


@compiled
def _visit_leaf(job: Search, packet: _Packet, node: int, tile: Pointer, marks: Pointer) -> None:
    tree = job.tree
    start = (node - (1 << tree.depth)) * tree.leaf_rows
    stop = min(start + tree.leaf_rows, tree.count)
    for entry in range(start, stop, ROWS):
        limits = load(packet.costs + packet.last, LANES)
        if is_set(job.nodes.shares):
            limits = distance_limit(limits, packet.own, job.nodes.shares[node])
        distances = measure(job, job.points, tree.order + entry, packet.panel)
        store(tile, distances)
        store_bits(pointer_to(np.uint8, marks), distances <= limits)
        rows = bits(load(pointer_to(np.uint8, marks), ROWS) != 0) & (1 << min(stop - entry, ROWS)) - 1
        while rows:
            row, rows = lowest_bit(rows), rows & (rows - 1)
            other, measured = tree.order[entry + row], load(tile + row * LANES, LANES)
            if job.kept:
                _insert(packet, cost(measured, packet.own, job.asked, other), np.float64(other))
            else:
                _add_weight(job, packet, measured, other)


@compiled
def _distances_to_children(job: Search, packet: _Packet, node: int) -> tuple[Vector, Vector]:
    lows, highs = job.tree.lows + 2 * node * job.width, job.tree.highs + 2 * node * job.width
    left = right = full(0.0, LANES)
    for column in range(job.width):
        values, beside = load(packet.panel + column * LANES, LANES), job.width + column
        left = accumulate(job.metric, left, values - minimum(maximum(values, lows[column]), highs[column]))
        right = accumulate(job.metric, right, values - minimum(maximum(values, lows[beside]), highs[beside]))
    return (left / job.width, right / job.width) if job.metric == HAMMING else (left, right)


@compiled
def _descend(job: Search, packet: _Packet) -> None:
    nodes, distances = local(np.int64, _DEPTH), local(np.float64, _STACK)
    tile, marks = local(np.float64, _TILE), local(np.int64, 1)
    nodes[0], waiting = 1, 1
    store(distances, full(0.0, LANES))
    while waiting:
        waiting -= 1
        node, apart = nodes[waiting], load(distances + waiting * LANES, LANES)
        while bits(_beats(packet, packet.last, cost(apart, packet.own, job.nodes, node), job.tree.firsts[node])):
            if node >> job.tree.depth:
                _visit_leaf(job, packet, node, tile, marks)
                break
            left, right = _distances_to_children(job, packet, node)
            is_right = total(right) < total(left)
            store(distances + waiting * LANES, left if is_right else right)
            nodes[waiting], waiting = 2 * node + 1 - is_right, waiting + 1
            node, apart = 2 * node + is_right, right if is_right else left


@compiled
def search(job: Search, task: int, scratch: Pointer) -> None:
    panel, places, weights = pointer_to(np.float64, scratch), max(job.kept, 1) * LANES, local(np.float64, LANES)
    costs = panel + job.width * LANES
    for first in range(task * job.task_rows, min((task + 1) * job.task_rows, job.count), LANES):
        queries = gather(job.turns, minimum(lane_numbers(LANES) + first, job.count - 1))
        rows = gather(job.rows, queries)
        packet = _Packet(panel, askers(job.asking, rows), costs, costs + places, places - LANES, weights)
        for lane in range(LANES):
            values = job.queries + job.rows[job.turns[min(first + lane, job.count - 1)]] * job.width
            for column in range(job.width):
                panel[column * LANES + lane] = values[column]
        for place in range(0, places, LANES):
            store(costs + place, gather(job.radii, queries))
            store(packet.indices + place, full(np.inf, LANES))
        store(weights, full(0.0, LANES))
        _descend(job, packet)
        for lane in range(min(LANES, job.count - first)):
            query = job.turns[first + lane]
            if not job.kept:
                job.costs[query] = weights[lane]
            for place in range(job.kept):
                index, out = packet.indices[place * LANES + lane], query * job.kept + place
                job.indices[out] = np.int32(index) if index < np.inf else -1
                job.costs[out] = costs[place * LANES + lane] if index < np.inf else np.inf
