"""Operations on tiles whose best form depends on the processor."""

from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types

from anyclust_cpu.kernels.language import I64, call_llvm, element_type, operation
from anyclust_cpu.kernels.vectors import VectorType, greatest, join_rows, lanewise, least, repeat, rows_of, shuffle
from anyclust_cpu.processor import PANEL, processor

ROWS = processor().tile_rows
REGISTER = processor().register_lanes
_PAIR_PRODUCTS = {8: "llvm.x86.avx2.pmadd.wd", 16: "llvm.x86.avx512.pmaddw.d.512"}
_Pair = tuple[Any, Any]


@operation
def spread(pointer: Any, rows: Any, stride: Any, lanes: Any) -> Any:
    """Return a tile whose row i is full of `pointer[rows[i] * stride]`."""

    def emit(context: Any, builder: Any, start: Any, listed: Any, step: Any, _: Any) -> Any:
        vectors = []
        for position in range(ROWS):
            row = builder.sext(builder.load(builder.gep(listed, [I64(position)])), I64)
            value = builder.load(builder.gep(start, [builder.mul(row, step)]))
            vectors.append(repeat(builder, value, lanes.literal_value))
        return join_rows(builder, vectors)

    return VectorType(pointer.dtype, lanes.literal_value, ROWS), emit


@operation
def spread_run(pointer: Any, lanes: Any, height: Any) -> Any:
    """Return a tile whose row i is full of `pointer[i]`."""
    shape = VectorType(pointer.dtype, lanes.literal_value, height.literal_value)

    def emit(context: Any, builder: Any, start: Any, *_: Any) -> Any:
        values = [builder.load(builder.gep(start, [I64(position)])) for position in range(shape.rows)]
        return join_rows(builder, [repeat(builder, value, shape.lanes) for value in values])

    return shape, emit


@operation
def height_of(tile: Any) -> Any:
    return types.literal(tile.rows), lambda *_: I64(tile.rows)


@operation
def sum_rows(tile: Any) -> Any:
    def emit(context: Any, builder: Any, value: Any) -> Any:
        return reduce(partial(builder.fadd, flags=["contract"]), rows_of(context, builder, value, tile, tile))

    return VectorType(tile.dtype, tile.lanes), emit


@operation
def load_across(dtype: Any, addresses: Any, offset: Any, columns: Any) -> Any:
    """Load 1 or 4 neighbouring values from each of PANEL addresses, as a tile with a row per column."""
    shape = VectorType(element_type(dtype), PANEL, columns.literal_value)

    def emit(context: Any, builder: Any, _: Any, table: Any, shift: Any, __: Any) -> Any:
        run = ir.VectorType(context.get_value_type(shape.dtype), shape.rows)
        places = [builder.add(builder.load(builder.gep(table, [I64(lane)])), shift) for lane in range(PANEL)]
        runs = [builder.load(builder.inttoptr(place, run.as_pointer()), align=1) for place in places]
        if shape.rows == 1:
            return _concatenate(builder, runs)
        # Four 4 x 4 transposes side by side, in steps that are single instructions.
        vectors = [_concatenate(builder, runs[position::4]) for position in range(4)]
        for halves in (((0, 16, 1, 17), (2, 18, 3, 19)), ((0, 1, 16, 17), (2, 3, 18, 19))):
            masks = [[at + pick for at in range(0, PANEL, 4) for pick in picks] for picks in halves]
            a, b, c, d = (shuffle(builder, x, y, mask) for x, y in (vectors[:2], vectors[2:]) for mask in masks)
            vectors = [a, c, b, d]
        return join_rows(builder, [a, b, c, d])

    return shape, emit


@operation
def unstack(tile: Any) -> Any:
    result = types.UniTuple(VectorType(tile.dtype, tile.lanes), tile.rows)
    return result, lambda context, builder, value: context.make_tuple(
        builder, result, rows_of(context, builder, value, tile, tile)
    )


def _concatenate(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        parts = [shuffle(builder, a, b, range(2 * a.type.count)) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _registers(builder: Any, vector: Any, lanes: int = REGISTER) -> list[Any]:
    return [shuffle(builder, vector, vector, range(at, at + lanes)) for at in range(0, vector.type.count, lanes)]


@operation
def pair_products(a: Any, b: Any) -> Any:
    """Read each int32 lane as two int16, and return a0 * b0 + a1 * b1."""
    lanes = processor().pair_lanes

    def rule(builder: Any, *operands: Any) -> Any:
        if not lanes:  # Such a processor is never given int16 work, but Numba types every branch.
            return operands[0].type(ir.Undefined)
        pairs = ir.VectorType(ir.IntType(16), 2 * lanes)
        parts = [
            call_llvm(builder, _PAIR_PRODUCTS[lanes], x.type, builder.bitcast(x, pairs), builder.bitcast(y, pairs))
            for x, y in zip(*(_registers(builder, operand, lanes) for operand in operands), strict=True)
        ]
        return _concatenate(builder, parts)

    return lanewise(rule, (a, b))


def _merge(builder: Any, a: _Pair, b: _Pair) -> _Pair:
    """Merge two (least, second least) pairs. A second of None stands for infinity."""
    second = greatest(builder, a[0], b[0])
    for other in (a[1], b[1]):
        second = second if other is None else least(builder, second, other)
    return least(builder, a[0], b[0]), second


@operation
def keep_two(first: Any, second: Any, keys: Any) -> Any:
    """Update tiles of the least and second least keys, which are one register wide."""
    result = types.UniTuple(first, 2)

    def emit(context: Any, builder: Any, *values: Any) -> Any:
        tiles = [rows_of(context, builder, *pair, pair[1]) for pair in zip(values, (first, second, keys), strict=True)]
        merged = []
        for low, next_low, row in zip(*tiles, strict=True):
            pair = low, next_low
            for part in _registers(builder, row):
                pair = _merge(builder, pair, (part, None))
            merged.append(pair)
        return context.make_tuple(
            builder, result, [join_rows(builder, list(side)) for side in zip(*merged, strict=True)]
        )

    return result, emit


@operation
def keep_two_across(first: Any, second: Any, keys: Any) -> Any:
    """Update vectors of the least and second least keys with every row of a tile."""
    result = types.UniTuple(first, 2)

    def emit(context: Any, builder: Any, low: Any, next_low: Any, tile: Any) -> Any:
        pair = low, next_low
        for row in rows_of(context, builder, tile, keys, keys):
            pair = _merge(builder, pair, (row, None))
        return context.make_tuple(builder, result, pair)

    return result, emit


def _interleave(builder: Any, a: _Pair, b: _Pair, run: int) -> _Pair:
    """Halve the lanes of two rows into one vector, in which they alternate in runs of `run` lanes."""
    kept = [lane + REGISTER * bool(lane & run) for lane in range(REGISTER)]
    crossed = [(lane ^ run) + REGISTER * bool(lane & run) for lane in range(REGISTER)]
    sides = [(shuffle(builder, a[0], b[0], picks), shuffle(builder, a[1], b[1], picks)) for picks in (kept, crossed)]
    return _merge(builder, *sides)


@operation
def least_two(first: Any, second: Any) -> Any:
    """Reduce the tiles of `keep_two` to two vectors with one lane per row."""
    result = types.UniTuple(VectorType(first.dtype, ROWS), 2)

    def emit(context: Any, builder: Any, *values: Any) -> Any:
        pairs = list(zip(*(rows_of(context, builder, value, first, first) for value in values), strict=True))
        run = 1
        while len(pairs) > 1:
            pairs = [_interleave(builder, a, b, run) for a, b in zip(pairs[::2], pairs[1::2], strict=True)]
            run *= 2
        parts = list(zip(*(_registers(builder, side, ROWS) for side in pairs[0]), strict=True))
        pair = parts[0]
        for part in parts[1:]:
            pair = _merge(builder, pair, part)
        return context.make_tuple(builder, result, pair)

    return result, emit
