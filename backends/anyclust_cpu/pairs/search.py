"""Searches for neighbours: through a tree, or for wide rows through the screen."""

import numpy as np

from anyclust.core.arrays import HostArray
from anyclust.core.block import Block
from anyclust.core.pairs import GOWER, SQUARES, Cloud, Metric
from anyclust_cpu import threads
from anyclust_cpu.buffers import contiguous, round_up
from anyclust_cpu.jobs.pairs import LANES, Search, Traits, Tree
from anyclust_cpu.loader import load_kernel
from anyclust_cpu.pairs.tree import one_leaf, tree_of
from anyclust_cpu.processor import PANEL
from anyclust_cpu.screen import ScreenBuilder
from anyclust_cpu.source import describe
from anyclust_cpu.tasks import MOST_TASK_WORK

_LEAST_SCREENED_WIDTH = 24
_LEAST_SCREENED_QUERIES = 24


def neighbours(
    queries: Cloud, rows: HostArray, others: Cloud, metric: Metric, count: int, radii: HostArray
) -> tuple[HostArray, HostArray]:
    indices, costs = np.empty((len(rows), count), np.int32), np.empty((len(rows), count))
    _run(Search(kept=count, indices=indices, costs=costs, radii=contiguous(radii)), queries, rows, others, metric)
    return indices, costs


def has_weight_within(queries: Block, others: Block, metric: Metric, radius: float, enough: float) -> HostArray:
    weights, found = contiguous(others.weights), np.zeros(queries.n)
    job = Search(kept=0, costs=found, radii=np.full(queries.n, radius), weights=weights, enough=enough)
    _run(job, Cloud(queries), np.arange(queries.n), Cloud(others), metric)
    return found >= enough


def _traits(cloud: Cloud) -> Traits:
    return Traits(groups=contiguous(cloud.groups), shares=contiguous(cloud.shares), cores=contiguous(cloud.cores))


def _run(job: Search, queries: Cloud, rows: HostArray, others: Cloud, metric: Metric) -> None:
    job.queries, job.points = contiguous(queries.block.values), contiguous(others.block.values)
    job.rows, job.count, job.width = np.ascontiguousarray(rows, np.int32), len(rows), others.block.d
    job.asking, job.asked = _traits(queries), _traits(others)
    is_wide = metric.kind == SQUARES and job.width >= _LEAST_SCREENED_WIDTH
    if is_wide and job.count >= _LEAST_SCREENED_QUERIES:
        _screen(job, queries.block, others)
    elif job.count:
        # Building a tree costs as much as this many queries that measure every row.
        is_worth_a_tree = job.count > 64 + 3000 // (job.width + 2) or others.block.memo.get(Tree) is not None
        # No box bounds a Gower distance, since a missing value could be anywhere.
        _descend(job, queries.block, others, metric, is_worth_a_tree and metric.kind != GOWER)


def _descend(job: Search, queries: Block, others: Cloud, metric: Metric, has_tree: bool) -> None:
    job.tree = tree = tree_of(others.block) if has_tree else one_leaf(others.block)
    job.turns = _in_tree_order(queries, job.rows) if has_tree else np.arange(job.count, dtype=np.int32)
    nodes = 2 << tree.depth
    job.nodes = _traits(Cloud(others.block, *(a if a is None else np.empty(nodes, a.dtype) for a in others[1:])))
    if any(trait is not None for trait in others[1:]):
        threads.run(load_kernel("tree.summarise"), job)
    most_work = tree.count * (job.width + 2) / 12 + 40 * job.kept**1.5
    job.task_rows = round_up(int(min(MOST_TASK_WORK // most_work, job.count // 16, 255)) + 1, LANES)
    kernel = load_kernel("tree_search.search", metric=metric.kind, lanes=LANES)
    scratch = 8 * LANES * (job.width + 2 * job.kept + 2)
    threads.run(kernel, job, -(-job.count // job.task_rows), job.count * (most_work + 200), scratch)


def _in_tree_order(block: Block, rows: HostArray) -> HostArray:
    """Return the places in `rows`, so ordered that near rows come together."""
    places = np.full(block.n, -1, np.int32)
    places[rows] = np.arange(len(rows), dtype=np.int32)
    ordered: HostArray = places.take(tree_of(block).order[: block.n])
    return ordered if len(rows) == block.n else np.extract(ordered >= 0, ordered)


def _screen(job: Search, queries: Block, others: Cloud) -> None:
    block, order = others.block, np.arange(round_up(others.block.n, PANEL), dtype=np.int32)
    job.source = describe(queries if queries.values is job.queries else Block(job.queries))
    if others.shares is not None:  # A span of like shares has a tight limit.
        order[: block.n] = np.argsort(-others.shares, stable=True)
    elif others.groups is not None:  # A span of one group is passed over by its own rows.
        order[: block.n] = np.argsort(others.groups, stable=True)
    builder = ScreenBuilder(job.source, block.n, order)
    builder.fill(job.points)
    work = builder.work_per_row()
    job.screen = builder.screen
    job.task_rows = round_up(int(min(builder.chunk_rows(job.count), job.count / 4, MOST_TASK_WORK // work + 1)), PANEL)
    tasks, scratch = -(-job.count // job.task_rows), builder.scratch_bytes(job.task_rows)
    threads.run(builder.kernel("screened_search.search"), job, tasks, job.count * work, scratch)
