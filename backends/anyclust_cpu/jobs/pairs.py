"""The records of the kernels that measure rows against rows."""

from anyclust_cpu.jobs.screen import Screen
from anyclust_cpu.jobs.source import Source
from anyclust_cpu.records import Constant, Float32s, Float64s, Int32s, Int64s, Reals, Record

LANES = 8  # float64 rows side by side in a panel


class Pairwise(Record):
    source: Source
    count: int
    width: int
    panels: Float64s  # (ceil(count / LANES), width, LANES)
    task_rows: int
    rooted: int
    is_condensed: int  # the points are the rows, and only later ones are measured
    singles: Float32s  # (rows, count); exactly one of the two is set
    doubles: Float64s
    metric: Constant
    lanes: Constant


class DistanceSums(Record):
    """A few rows, in panels, against pieces of the rows in `order`. Each pair adds to the sums of both."""

    points: Reals
    width: int
    rooted: int
    order: Int32s  # padded
    starts: Int64s  # (tasks + 1,) places in `order`
    count: int
    panels: Reals  # (ceil(count / lanes), width, lanes)
    of_pieces: Float64s  # (tasks, count, padded): each of the few rows' sum over each piece
    of_rows: Float64s  # by place in `order`: each row's sum over the few is added
    metric: Constant
    lanes: Constant


class Tree(Record):
    """A k-d tree. The root is node 1, node i has children 2i and 2i + 1, and all leaves are at one depth."""

    points: Float64s
    count: int
    width: int
    depth: int
    leaf_rows: int  # leaf j has this many places of `order`, from j times as many
    order: Int32s  # padded
    lows: Float64s  # (nodes, width)
    highs: Float64s
    firsts: Float64s  # (nodes,) the lowest index under each


class Growth(Record):
    """Task i works on `levels` levels, from node i of `level` down."""

    tree: Tree
    keys: Float64s  # (count,)
    level: int
    levels: int


class Traits(Record):
    """The optional fields of a `Cloud`. A node has those that make it cheapest, and group -1 if it has several."""

    groups: Int32s
    shares: Float64s
    cores: Float64s


class Search(Record):
    """Query i is row `rows[i]`. With `kept` of 0 it sums weights in `costs`, and lists no neighbours."""

    queries: Float64s
    points: Float64s
    width: int
    count: int
    rows: Int32s
    radii: Float64s
    asking: Traits
    asked: Traits
    weights: Float64s
    enough: float
    kept: int
    indices: Int32s  # (count, kept)
    costs: Float64s
    task_rows: int
    # Either the tree, with the queries in an order that keeps near ones together,
    tree: Tree
    nodes: Traits
    turns: Int32s
    # or the screen, with its slots in order of falling share or else of group, and the queries' own rows.
    screen: Screen
    source: Source
    metric: Constant
    lanes: Constant
