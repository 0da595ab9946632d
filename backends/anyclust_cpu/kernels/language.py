"""What kernels need beyond plain Numba: records, raw pointers and a few machine operations."""

import operator
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import (
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
)

from anyclust_cpu.records import Record

F = TypeVar("F", bound=Callable[..., Any])
Constants = tuple[tuple[str, Any], ...]
I32, I64 = ir.IntType(32), ir.IntType(64)


class _UnoptimisedLibrary(JITCodeLibrary):
    """Only collects LLVM code. Numba would optimise and compile each helper again in every caller."""

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
@global_compiler_lock
def translate(function: Callable[..., Any], kinds: tuple[Any, ...]) -> Any:
    """Have Numba turn a function into LLVM code, to be inlined wherever it is called."""
    typing, target = cpu_target.typing_context, cpu_target.target_context
    flags = Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.forceinline = flags.no_rewrites = True
    flags.nrt, flags.error_model = False, "numpy"
    library = _UnoptimisedLibrary(target.codegen(), function.__name__)
    result = compile_extra(typing, target, function, kinds, None, flags, {}, library)
    library.finalize()
    return result


def compiled(function: F) -> F:
    """Mark kernel code. It allocates nothing, raises nothing, and can be called only from other such code."""

    @wraps(function)
    def define(*kinds: Any) -> Any:
        result = translate(function, tuple(map(types.unliteral, kinds)))

        def emit(context: Any, builder: Any, *arguments: Any) -> Any:
            context.add_linking_libs([result.library])
            return context.call_internal_no_propagate(builder, result.fndesc, result.signature, arguments)[1]

        return result.signature.return_type, emit

    return cast(F, operation(define))


def operation(define: Callable[..., Any]) -> Any:
    """Define an operation by a function from argument types to (result type, emitter).

    The emitter takes Numba's context, an LLVM builder and the arguments.
    """

    @wraps(define)
    def name(*_: Any) -> Any:
        raise TypeError(f"{define.__name__} exists only in compiled code.")

    class Typing(AbstractTemplate):
        key = name
        prefer_literal = True

        def generic(self, kinds: Any, _: Any) -> Any:
            return define(*kinds)[0](*kinds)

    infer_global(name, types.Function(Typing))

    @lower_builtin(name, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = define(*signature.args)[1](context, builder, *arguments)
        return context.get_dummy_value() if signature.return_type == types.none else result

    return name


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


class RecordType(types.Type):
    def __init__(self, record: type[Record], constants: Constants) -> None:
        self.record, self.constants = record, constants
        super().__init__(f"{record.__name__}{constants}")

    def field_type(self, name: str) -> Any:
        kind = self.record.layout[name][1]
        if kind == "constant":
            return types.literal(dict(self.constants)[name])
        if isinstance(kind, str):
            return types.CPointer(getattr(types, dict(self.constants)["real"] if kind == "real" else kind))
        return {int: types.int64, float: types.float64}.get(kind) or RecordType(kind, self.constants)


register_model(RecordType)(models.OpaqueModel)


@infer_getattr
class _RecordFields(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        return record.field_type(name)


@lower_getattr_generic(RecordType)
def _read_field(context: Any, builder: Any, record: RecordType, address: Any, name: str) -> Any:
    field = record.field_type(name)
    if isinstance(field, types.StringLiteral):
        return context.get_dummy_value()
    if isinstance(field, types.Literal):
        return context.get_constant_generic(builder, field.literal_type, field.literal_value)
    place = builder.gep(address, [I64(8 * record.record.layout[name][0])])
    value = builder.load(builder.bitcast(place, context.get_value_type(field).as_pointer()))
    # Kernels never write to a record; saying so lets LLVM keep fields in registers across stores.
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@type_callable(operator.add)
def _type_pointer_sum(_: Any) -> Any:
    def typer(pointer: Any, count: Any) -> Any:
        return pointer(pointer, types.int64) if isinstance(pointer, types.CPointer) else None

    return typer


@lower_builtin(operator.add, types.CPointer, types.Integer)
def _advance(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(arguments[0], [arguments[1]])


def element_type(kind: Any) -> Any:
    """Return the scalar type that a name, a NumPy class, a pointer or a vector stands for."""
    if isinstance(kind, types.StringLiteral):
        return getattr(types, kind.literal_value)
    return kind.instance_type if isinstance(kind, types.NumberClass) else kind.dtype


@operation
def local(dtype: Any, count: Any) -> Any:
    """Reserve an aligned array on the stack. It lasts until the function that asks for it returns."""

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        element = context.get_value_type(element_type(dtype))
        with builder.goto_entry_block():
            room = builder.alloca(ir.ArrayType(element, count.literal_value))
            room.align = 64
        return builder.bitcast(room, element.as_pointer())

    return types.CPointer(element_type(dtype)), emit


@operation
def pointer_to(dtype: Any, pointer: Any) -> Any:
    """See a pointer as one to `dtype`, or to what the pointer `dtype` points to."""
    result = types.CPointer(element_type(dtype))

    def emit(context: Any, builder: Any, _: Any, value: Any) -> Any:
        return builder.bitcast(value, context.get_value_type(result))

    return result, emit


@operation
def address(pointer: Any) -> Any:
    return types.int64, lambda _, builder, value: builder.ptrtoint(value, I64)


@operation
def is_set(pointer: Any) -> Any:
    return types.boolean, lambda _, builder, value: cgutils.is_not_null(builder, value)


@operation
def prefetch(pointer: Any) -> Any:
    def emit(context: Any, builder: Any, value: Any) -> None:
        place = builder.bitcast(value, cgutils.voidptr_t)
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), place, I32(0), I32(3), I32(1))

    return types.none, emit


@operation
def lowest_bit(word: Any) -> Any:
    """Return the position of the lowest set bit of a 64-bit word that is not 0."""
    return types.int64, lambda _, builder, value: builder.cttz(value, cgutils.true_bit)


@operation
def add_atomically(counter: Any, amount: Any) -> Any:
    return types.int64, lambda _, builder, place, value: builder.atomic_rmw("add", place, value, "acq_rel")


@operation
def read_atomically(counter: Any) -> Any:
    return types.int64, lambda _, builder, place: builder.load_atomic(place, "acquire", 8)


@operation
def call_kernel(entry: Any, job: Any, task: Any, scratch: Any) -> Any:
    """Run one task of a separately compiled kernel."""

    def emit(context: Any, builder: Any, function: Any, *arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(builder.inttoptr(function, kind.as_pointer()), arguments)

    return types.none, emit
