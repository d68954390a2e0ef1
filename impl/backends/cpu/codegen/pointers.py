"""Raw memory in Numba. Addresses are int64, and nothing needs to be aligned."""

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.types import Type
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic, register_jitable

from impl.backends.cpu.codegen import llvm
from impl.backends.cpu.codegen.llvm import I64, Intrinsic, Values, pointer_to, transposed

_BYTE = ir.IntType(8)
BLOCK_ROW_BYTES, BLOCK_COLUMN_BYTES = 16, 64
BLOCK_OFFSET_BYTES = 8 * BLOCK_ROW_BYTES
"""Room for the column offsets that `transpose_block` takes."""


@intrinsic
def pointer(_: TypingContext, address: Type, dtype: Type) -> Intrinsic:
    """An aligned address as a pointer to a NumPy scalar type. Indexing it checks and wraps nothing."""
    result = types.CPointer(dtype.dtype)

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, values: Values) -> Value:
        return builder.inttoptr(values[0], context.get_value_type(result))

    return result(types.int64, dtype), generate


@intrinsic
def load(_: TypingContext, kind: Type, address: Type, position: Type) -> Intrinsic:
    """An element of a NumPy integer type, extended to int64."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, values: Values) -> Value:
        extend = builder.sext if kind.instance_type.signed else builder.zext
        element = pointer_to(builder, values[1], ir.IntType(kind.instance_type.bitwidth), values[2])
        return extend(builder.load(element, align=1), I64)

    return types.int64(kind, types.int64, types.int64), generate


@intrinsic
def prefetch(_: TypingContext, address: Type) -> Intrinsic:
    def generate(context: BaseContext, builder: IRBuilder, _: Signature, values: Values) -> None:
        llvm.prefetch(builder, pointer_to(builder, values[0], _BYTE), 1)

    return types.void(types.int64), generate


@intrinsic
def call(_: TypingContext, function: Type, arguments: Type) -> Intrinsic:
    """Call the C function at an address with a tuple of int64."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, values: Values) -> None:
        words = cgutils.unpack_tuple(builder, values[1])
        function_type = ir.FunctionType(ir.VoidType(), [I64] * len(words))
        builder.call(builder.inttoptr(values[0], function_type.as_pointer()), words)

    return types.void(types.int64, types.UniTuple(types.int64, len(arguments))), generate


@intrinsic(prefer_literal=True)
def stack_bytes(_: TypingContext, size: Type) -> Intrinsic:
    """The address of scratch memory that lasts as long as the calling function.

    Unless the size is a constant, each call takes more of the stack, so keep it out of loops.
    """

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, values: Values) -> Value:
        if isinstance(size, types.IntegerLiteral):
            with builder.goto_entry_block():
                memory = builder.alloca(_BYTE, size.literal_value)
        else:
            memory = builder.alloca(_BYTE, values[0])
        memory.align = 64
        return builder.ptrtoint(memory, I64)

    return types.int64(size), generate


@intrinsic
def copy_bytes(_: TypingContext, destination: Type, source: Type, size: Type) -> Intrinsic:
    def generate(context: BaseContext, builder: IRBuilder, _: Signature, values: Values) -> None:
        to, origin = (pointer_to(builder, address, _BYTE) for address in values[:2])
        cgutils.raw_memcpy(builder, to, origin, values[2], 1)

    return types.void(types.int64, types.int64, types.int64), generate


@register_jitable(forceinline=True)
def copy_spaced(itemsize: int, out: int, out_stride: int, source: int, stride: int, count: int) -> None:
    for element in range(count):
        copy_bytes(out + element * out_stride, source + element * stride, itemsize)


@intrinsic(prefer_literal=True)
def transpose_block(
    _: TypingContext, itemsize: Type, out: Type, column_offsets: Type, source: Type, pitch: Type
) -> Intrinsic | None:
    """Read rows of 16 bytes, `pitch` apart, and write each column's 64 bytes at `out` plus its offset."""
    columns = BLOCK_ROW_BYTES // itemsize.literal_value if isinstance(itemsize, types.IntegerLiteral) else 0

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, values: Values) -> None:
        _, out, column_offsets, source, pitch = values
        row_type = ir.VectorType(ir.IntType(8 * BLOCK_ROW_BYTES // columns), columns)

        def row(index: int) -> Value:
            address = builder.add(source, builder.mul(pitch, I64(index)))
            return builder.load(pointer_to(builder, address, row_type), align=1)

        for column, vector in enumerate(transposed(builder, row, columns)):
            address = builder.add(out, builder.load(pointer_to(builder, column_offsets, I64, column)))
            builder.store(vector, pointer_to(builder, address, vector.type), align=1)

    return (types.void(itemsize, *[types.int64] * 4), generate) if columns else None
