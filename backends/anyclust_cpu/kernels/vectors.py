"""Explicit vectors for Numba, which LLVM splits over the registers of any processor.

A tile is one vector for each of several rows. Operators work lane by lane; a scalar stands
for a vector that is full of it, and a vector for a tile that repeats it.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from anyclust_cpu.kernels.language import I32, I64, call_llvm, element_type, operation

Vector: TypeAlias = Any


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int, rows: int = 1) -> None:
        self.dtype, self.lanes, self.rows = dtype, lanes, rows
        super().__init__(f"Vector({dtype}, {lanes}, {rows})")

    def of(self, dtype: Any) -> "VectorType":
        return VectorType(dtype, self.lanes, self.rows)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        vector = ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.lanes)
        super().__init__(manager, kind, vector if kind.rows == 1 else ir.ArrayType(vector, kind.rows))


def shuffle(builder: Any, first: Any, second: Any, picks: Any) -> Any:
    picks = list(picks)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(picks)), picks))


def repeat(builder: Any, scalar: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, 1), ir.Undefined), scalar, I32(0))
    return shuffle(builder, single, single, [0] * lanes)


def rows_of(context: Any, builder: Any, value: Any, kind: Any, shape: VectorType) -> list[Any]:
    """Return one LLVM vector for each row of `shape`."""
    if not isinstance(kind, VectorType):
        return [repeat(builder, context.cast(builder, value, kind, shape.dtype), shape.lanes)] * shape.rows
    if kind.rows == 1:
        return [value] * shape.rows
    return [builder.extract_value(value, row) for row in range(kind.rows)]


def join_rows(builder: Any, rows: list[Any]) -> Any:
    if len(rows) == 1:
        return rows[0]
    tile = ir.Constant(ir.ArrayType(rows[0].type, len(rows)), ir.Undefined)
    for position, row in enumerate(rows):
        tile = builder.insert_value(tile, row, position)
    return tile


def lanewise(rule: Callable[..., Any], kinds: Any, dtype: Any = None) -> Any:
    """Return the result type and emitter that apply `rule(builder, *vectors)` to each row."""
    vectors = [kind for kind in kinds if isinstance(kind, VectorType)]
    shape = VectorType(vectors[-1].dtype, vectors[-1].lanes, max(kind.rows for kind in vectors))

    def emit(context: Any, builder: Any, *values: Any) -> Any:
        operands = [rows_of(context, builder, *pair, shape) for pair in zip(values, kinds, strict=True)]
        return join_rows(builder, [rule(builder, *row) for row in zip(*operands, strict=True)])

    return shape.of(dtype or shape.dtype), emit


def _is_integer(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def _compare(builder: Any, symbol: str, a: Any, b: Any) -> Any:
    return (builder.icmp_signed if _is_integer(a) else builder.fcmp_ordered)(symbol, a, b)


def _arithmetic(name: str) -> Callable[..., Any]:
    def rule(builder: Any, a: Any, b: Any) -> Any:
        if _is_integer(a):
            return getattr(builder, name)(a, b)
        return getattr(builder, "f" + name)(a, b, flags=["contract"])

    return rule


def _overload(function: Any, rule: Callable[..., Any], dtype: Any = None) -> None:
    @type_callable(function)
    def resolve(_: Any) -> Any:
        return lambda a, b: lanewise(rule, (a, b), dtype)[0] if isinstance(a, VectorType) else None

    @lower_builtin(function, VectorType, types.Any)
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return lanewise(rule, signature.args, dtype)[1](context, builder, *arguments)


for _name in ("add", "sub", "mul", "and_", "or_"):
    _overload(getattr(operator, _name), _arithmetic(_name))
_overload(operator.truediv, _arithmetic("div"))
_overload(operator.iadd, _arithmetic("add"))
_overload(operator.rshift, _arithmetic("ashr"))
_overload(operator.lshift, _arithmetic("shl"))
for _function, _symbol in {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ne: "!="}.items():
    _overload(_function, lambda builder, a, b, symbol=_symbol: _compare(builder, symbol, a, b), types.boolean)


def least(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_compare(builder, "<", a, b), a, b)


def greatest(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_compare(builder, ">", a, b), a, b)


@operation
def minimum(a: Any, b: Any) -> Any:
    """Where `a` is NaN the result is `b`."""
    return lanewise(least, (a, b))


@operation
def maximum(a: Any, b: Any) -> Any:
    """Where `a` is NaN the result is `b`."""
    return lanewise(greatest, (a, b))


@operation
def where(mask: Any, a: Any, b: Any) -> Any:
    return lanewise(lambda builder, *operands: builder.select(*operands), (mask, a, b))


def _mangled(vector: Any) -> str:
    element = {"float": "f32", "double": "f64"}.get(str(vector.element), str(vector.element))
    return f"v{vector.count}{element}"


@operation
def root(vector: Any) -> Any:
    return lanewise(lambda builder, a: call_llvm(builder, f"llvm.sqrt.{_mangled(a.type)}", a.type, a), [vector])


@operation
def magnitude(vector: Any) -> Any:
    return lanewise(lambda builder, a: call_llvm(builder, f"llvm.fabs.{_mangled(a.type)}", a.type, a), [vector])


@operation
def convert(vector: Any, dtype: Any) -> Any:
    source, target = vector.dtype, element_type(dtype)
    if isinstance(target, types.Integer) and isinstance(source, types.Float):
        name = "fptosi"
    elif isinstance(target, types.Integer):
        name = "trunc" if target.bitwidth < source.bitwidth else "zext"
    elif isinstance(source, types.Integer):
        name = "sitofp" if source.signed else "uitofp"
    else:
        name = "fptrunc" if target.bitwidth < source.bitwidth else "fpext"
    return _cast(name, vector, target)


@operation
def reinterpret(vector: Any, dtype: Any) -> Any:
    return _cast("bitcast", vector, element_type(dtype))


def _cast(name: str, vector: VectorType, target: Any) -> Any:
    def emit(context: Any, builder: Any, value: Any, _: Any) -> Any:
        kind = context.get_value_type(VectorType(target, vector.lanes))
        rows = rows_of(context, builder, value, vector, vector)
        return join_rows(builder, [row if row.type == kind else getattr(builder, name)(row, kind) for row in rows])

    return vector.of(target), emit


@operation
def full(value: Any, lanes: Any, rows: Any = None) -> Any:
    shape = VectorType(types.unliteral(value), lanes.literal_value, 1 if rows is None else rows.literal_value)
    return shape, lambda context, builder, scalar, *_: join_rows(
        builder, rows_of(context, builder, scalar, value, shape)
    )


def _numbered(lanes: int) -> Any:
    return ir.Constant(ir.VectorType(I32, lanes), list(range(lanes)))


def _first_lanes(builder: Any, count: Any, lanes: int) -> Any:
    return _compare(builder, "<", _numbered(lanes), repeat(builder, builder.trunc(count, I32), lanes))


@operation
def lane_numbers(lanes: Any) -> Any:
    count = lanes.literal_value
    return VectorType(types.int32, count), lambda *_: _numbered(count)


def _place(builder: Any, pointer: Any, vector: Any) -> Any:
    return builder.bitcast(pointer, vector.as_pointer())


@operation
def load(pointer: Any, lanes: Any) -> Any:
    shape = VectorType(pointer.dtype, lanes.literal_value)
    return shape, lambda context, builder, start, _: builder.load(
        _place(builder, start, context.get_value_type(shape)), align=1
    )


@operation
def load_first(pointer: Any, count: Any, lanes: Any) -> Any:
    """Load at most `count` values and make the other lanes 0, touching no memory beyond them."""
    shape = VectorType(pointer.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, start: Any, available: Any, _: Any) -> Any:
        kind = context.get_value_type(shape)
        place = _place(builder, start, kind)
        with builder.if_else(builder.icmp_signed(">=", available, I64(shape.lanes))) as (whole, tail):
            with whole:
                plain = builder.load(place, align=1), builder.block
            with tail:
                mask = _first_lanes(builder, available, shape.lanes)
                name = f"llvm.masked.load.{_mangled(kind)}.p0"
                masked = call_llvm(builder, name, kind, place, I32(1), mask, kind(None)), builder.block
        result = builder.phi(kind)
        result.add_incoming(*plain)
        result.add_incoming(*masked)
        return result

    return shape, emit


@operation
def load_strided(pointer: Any, step: Any, count: Any, lanes: Any) -> Any:
    """Load `count` values that lie `step` bytes apart. Any further lanes repeat the last."""
    shape = VectorType(pointer.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, start: Any, stride: Any, available: Any, _: Any) -> Any:
        result, last = context.get_value_type(shape)(ir.Undefined), builder.sub(available, I64(1))
        for lane in range(shape.lanes):
            position = builder.select(builder.icmp_signed("<", I64(lane), last), I64(lane), last)
            place = builder.gep(builder.bitcast(start, ir.IntType(8).as_pointer()), [builder.mul(position, stride)])
            value = builder.load(builder.bitcast(place, start.type), align=1)
            result = builder.insert_element(result, value, I32(lane))
        return result

    return shape, emit


@operation
def swap_bytes(vector: Any) -> Any:
    size = vector.dtype.bitwidth // 8

    def rule(builder: Any, value: Any) -> Any:
        raw = builder.bitcast(value, ir.VectorType(ir.IntType(8), size * vector.lanes))
        return builder.bitcast(
            shuffle(builder, raw, raw, (at ^ (size - 1) for at in range(raw.type.count))), value.type
        )

    return lanewise(rule, [vector])


@operation
def store(pointer: Any, vector: Any) -> Any:
    """Store a vector, or the rows of a tile one after another."""

    def emit(context: Any, builder: Any, start: Any, value: Any) -> None:
        for position, row in enumerate(rows_of(context, builder, value, vector, vector)):
            place = builder.gep(start, [I64(position * vector.lanes)])
            builder.store(row, _place(builder, place, row.type), align=1)

    return types.none, emit


@operation
def store_first(pointer: Any, count: Any, vector: Any) -> Any:
    """Store at most `count` lanes, touching no memory beyond them."""

    def emit(context: Any, builder: Any, start: Any, wanted: Any, value: Any) -> None:
        place = _place(builder, start, value.type)
        with builder.if_else(builder.icmp_signed(">=", wanted, I64(vector.lanes))) as (whole, tail):
            with whole:
                builder.store(value, place, align=1)
            with tail:
                mask = _first_lanes(builder, wanted, vector.lanes)
                name = f"llvm.masked.store.{_mangled(value.type)}.p0"
                call_llvm(builder, name, ir.VoidType(), value, place, I32(1), mask)

    return types.none, emit


@operation
def gather(pointer: Any, indices: Any) -> Any:
    shape = indices.of(pointer.dtype)

    def emit(context: Any, builder: Any, start: Any, positions: Any) -> Any:
        result = context.get_value_type(shape)(ir.Undefined)
        for lane in map(I32, range(shape.lanes)):
            value = builder.load(builder.gep(start, [builder.extract_element(positions, lane)]), align=1)
            result = builder.insert_element(result, value, lane)
        return result

    return shape, emit


def _fold(builder: Any, value: Any, lanes: int) -> Any:
    while (half := value.type.count // 2) >= lanes:
        low, high = (shuffle(builder, value, value, range(at, at + half)) for at in (0, half))
        value = builder.fadd(low, high, flags=["contract"])
    return value


@operation
def fold(vector: Any, lanes: Any) -> Any:
    """Add halves together until `lanes` are left."""
    count = lanes.literal_value
    return VectorType(vector.dtype, count), lambda _, builder, value, __: _fold(builder, value, count)


@operation
def total(vector: Any) -> Any:
    return vector.dtype, lambda _, builder, value: builder.extract_element(_fold(builder, value, 1), I32(0))


@operation
def store_bits(pointer: Any, mask: Any) -> Any:
    """Store a mask as one bit per lane, row after row."""

    def emit(context: Any, builder: Any, start: Any, value: Any) -> None:
        word = ir.IntType(mask.lanes)
        for position, row in enumerate(rows_of(context, builder, value, mask, mask)):
            place = builder.gep(_place(builder, start, word), [I64(position)])
            builder.store(builder.bitcast(row, word), place, align=1)

    return types.none, emit


@operation
def bits(mask: Any) -> Any:
    """Return a mask as an integer, with lane 0 in the lowest bit."""
    return types.int64, lambda _, builder, value: builder.zext(builder.bitcast(value, ir.IntType(mask.lanes)), I64)
