"""A block's k-d tree, which is kept in its memo."""

import math

import numpy as np

from anyclust.core.block import Block
from anyclust_cpu import threads
from anyclust_cpu.buffers import contiguous, round_up
from anyclust_cpu.jobs.pairs import LANES, Growth, Tree
from anyclust_cpu.loader import load_kernel

_SUBTREE_ROWS = 4096  # one task builds all levels of a subtree this small, which stays in its cache


def tree_of(block: Block) -> Tree:
    return block.memo.get(Tree) or block.memo.keep(_grown(block))


def one_leaf(block: Block) -> Tree:
    """Return a tree that costs nothing to build, and rules nothing out."""
    return _empty(block, 0)


def _empty(block: Block, depth: int) -> Tree:
    order = np.arange(block.n + LANES, dtype=np.int32)
    order[block.n :] = 0
    boxes = np.empty((2, 2 << depth, block.d))
    return Tree(
        points=contiguous(block.values),
        count=block.n,
        width=block.d,
        depth=depth,
        leaf_rows=round_up(-(-block.n >> depth), LANES),
        order=order,
        lows=boxes[0],
        highs=boxes[1],
        firsts=np.zeros(2 << depth),
    )


def _grown(block: Block) -> Tree:
    most_leaf_rows = 16 if block.d <= 3 else 32 if block.d <= 8 else 64
    tree = _empty(block, max(math.ceil(math.log2(block.n / most_leaf_rows)), 0))
    job, level = Growth(tree=tree, keys=np.empty(block.n)), 0
    while level <= tree.depth:
        job.level, job.levels = level, 1 if block.n >> level > _SUBTREE_ROWS else tree.depth + 1 - level
        threads.run(load_kernel("tree.grow"), job, 1 << level, job.levels * block.n * (20 + block.d))
        level += job.levels
    return tree
