"""Records: the arguments of a kernel, laid out so that Python and compiled code can both read them.

A kernel takes one pointer, which makes it quick to compile and to call. Each field fills eight
bytes. An array field holds the address of C-contiguous data, or null, and keeps the array alive.
"""

import ctypes
from typing import Annotated, Any, ClassVar, TypeAlias, dataclass_transform, get_args

import numpy as np

from anyclust.core.arrays import HostArray

Pointer: TypeAlias = Any
Float32s: TypeAlias = Annotated[Pointer, "float32"]
Float64s: TypeAlias = Annotated[Pointer, "float64"]
Int32s: TypeAlias = Annotated[Pointer, "int32"]
Int64s: TypeAlias = Annotated[Pointer, "int64"]
Reals: TypeAlias = Annotated[Pointer, "real"]  # of the type that the kernel's `real` constant names
# A kernel is compiled for each value of a constant, so it takes no room in the record.
Constant: TypeAlias = Annotated[Any, "constant"]

CACHE_LINE = 64


@dataclass_transform(kw_only_default=True)
class Record:
    # A field's position, and its kind: int, float, the name of an array's type, or a record class.
    layout: ClassVar[dict[str, tuple[int, Any]]]
    _storage: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        kinds = {name: (get_args(hint) or [hint])[-1] for name, hint in cls.__annotations__.items()}
        cls.layout = {name: (position, kind) for position, (name, kind) in enumerate(kinds.items())}
        members = [(name, ctypes.c_double if kind is float else ctypes.c_int64) for name, kind in kinds.items()]
        cls._storage = type(cls.__name__, (ctypes.Structure,), {"_fields_": members})

    def __init__(self, **fields: Any) -> None:
        self.__dict__["_memory"] = self._storage()
        for name, value in fields.items():
            self.__setattr__(name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        own = self.__dict__
        own[name] = value
        if isinstance(value, np.ndarray):
            setattr(own["_memory"], name, address_of(value))
        elif isinstance(value, Record):
            setattr(own["_memory"], name, value.address)
        elif not isinstance(value, str):
            setattr(own["_memory"], name, value or 0)

    @property
    def address(self) -> int:
        return ctypes.addressof(self.__dict__["_memory"])


def address_of(array: HostArray) -> int:
    try:  # Several times quicker than the general way, which matters to small fits.
        return ctypes.addressof(ctypes.c_char.from_buffer(array))
    except (TypeError, ValueError):
        return array.ctypes.data


def aligned_empty(count: int, dtype: type[np.generic]) -> HostArray:
    """Return an array that starts on a cache line, so that no vector in it straddles two."""
    room = np.empty(count + CACHE_LINE, dtype)
    start = -address_of(room) % CACHE_LINE // room.itemsize
    return room[start : start + count]


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
