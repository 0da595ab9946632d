"""Records: the arguments of a kernel, laid out so that Python and compiled code can both read them.

A kernel takes one pointer, which makes it quick to compile and to call. Each field fills eight
bytes. An array field holds the address of C-contiguous data, or null, and keeps the array alive.
"""

import ctypes
import inspect
import operator
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, TypeAlias, cast, get_args

from anyclust_cpu.buffers import address_of

Pointer: TypeAlias = Any
Bytes: TypeAlias = Annotated[Pointer, "uint8"]
Float32s: TypeAlias = Annotated[Pointer, "float32"]
Float64s: TypeAlias = Annotated[Pointer, "float64"]
Int32s: TypeAlias = Annotated[Pointer, "int32"]
Int64s: TypeAlias = Annotated[Pointer, "int64"]
Reals: TypeAlias = Annotated[Pointer, "real"]  # of the type that the kernel's `real` constant names
# A kernel is compiled for each value of a constant, and never reads it from the record.
Constant: TypeAlias = Annotated[Any, "constant"]


def _encoder(kind: Any) -> Callable[[Any], Any]:
    if kind in (int, float):
        return cast(Callable[[Any], Any], kind)
    if kind == "constant":
        return bool
    return address_of if isinstance(kind, str) else operator.attrgetter("address")


class Record:
    """Fields that are not given are 0 or null."""

    # A field's position, and its kind: int, float, the name of an array's type, or a record class.
    layout: ClassVar[dict[str, tuple[int, Any]]]
    _encoders: ClassVar[dict[str, Callable[[Any], Any]]]
    _storage: ClassVar[Any]
    _memory: Any
    address: int

    def __init_subclass__(cls) -> None:
        kinds = {name: (get_args(hint) or [hint])[-1] for name, hint in inspect.get_annotations(cls).items()}
        cls.layout = {name: (position, kind) for position, (name, kind) in enumerate(kinds.items())}
        cls._encoders = {name: _encoder(kind) for name, kind in kinds.items()}
        members = [(name, ctypes.c_double if kind is float else ctypes.c_int64) for name, kind in kinds.items()]
        cls._storage = type(cls.__name__, (ctypes.Structure,), {"_fields_": members})

    def __init__(self, **fields: Any) -> None:
        memory, encoders = self._storage(), self._encoders
        for name, value in fields.items():
            setattr(memory, name, encoders[name](value))
        self.__dict__.update(fields, _memory=memory, address=ctypes.addressof(memory))

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._memory, name, self._encoders[name](value))
        self.__dict__[name] = value
