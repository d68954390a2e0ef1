"""Numbers that compiled code finds by address: Python lays them out, and kernels read them by name."""

from collections.abc import Sequence
from typing import TypeAlias

import numba
import numpy as np
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.types import Type
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic, register_jitable

from impl.backends.cpu.codegen.llvm import I64, Intrinsic, Values, pointer_to
from impl.backends.cpu.codegen.pointers import pointer


class Record:
    """Words of 64 bits. A field that is an array or a record stands for its address, and is kept alive."""

    __slots__ = ("_memory", "address")

    def __init__(self, fields: Sequence["Field"]) -> None:
        words = np.array([_word(field) % 2**64 for field in fields], np.uint64)
        self._memory = words, fields
        self.address: int = words.ctypes.data


Field: TypeAlias = int | np.ndarray | Record


def _word(field: Field) -> int:
    if isinstance(field, np.ndarray):
        return field.ctypes.data
    return field.address if isinstance(field, Record) else int(field)


def table(rows: Sequence[Sequence[Field]]) -> Record:
    """What `table_at` reads. There must be a row."""
    return Record([len(rows), len(rows[0]), *[field for row in rows for field in row]])


@register_jitable
def table_at(address: int) -> np.ndarray:
    shape = pointer(address, np.int64)
    return numba.carray(pointer(address + 16, np.int64), (shape[0], shape[1]))


@intrinsic
def record_at(_: TypingContext, named_tuple: Type, address: Type) -> Intrinsic:
    """The words at an address, as a `NamedTuple` of int64."""
    names = named_tuple.instance_class

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, values: Values) -> Value:
        words = [builder.load(pointer_to(builder, values[1], I64, i)) for i in range(len(names._fields))]
        return cgutils.pack_array(builder, words)

    return types.NamedUniTuple(types.int64, len(names._fields), names)(named_tuple, types.int64), generate


@intrinsic
def on_stack(_: TypingContext, fields: Type) -> Intrinsic:
    """The address of a copy of a tuple of words, which lasts as long as the calling function."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, values: Values) -> Value:
        return builder.ptrtoint(cgutils.alloca_once_value(builder, values[0]), I64)

    return types.int64(fields), generate
