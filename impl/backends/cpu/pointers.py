"""Raw memory in Numba. Addresses are int64, and nothing needs to be aligned."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from impl.backends.cpu.llvm import I64, pointer_to, transposed

_BYTE = ir.IntType(8)
BLOCK_ROW_BYTES, BLOCK_COLUMN_BYTES = 16, 64


@intrinsic
def call(typing_context: Any, function: Any, arguments: Any) -> Any:
    """Call the C function at an address with a tuple of int64."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        function_type = ir.FunctionType(ir.VoidType(), [I64] * len(arguments))
        callee = builder.inttoptr(values[0], function_type.as_pointer())
        builder.call(callee, cgutils.unpack_tuple(builder, values[1]))

    return types.void(types.int64, types.UniTuple(types.int64, len(arguments))), generate


@intrinsic(prefer_literal=True)
def stack_bytes(typing_context: Any, size: Any) -> Any:
    """The address of scratch memory that lasts as long as the calling function."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            memory = builder.alloca(_BYTE, size.literal_value)
        memory.align = 64
        return builder.ptrtoint(memory, I64)

    return types.int64(size), generate


@intrinsic
def copy_bytes(typing_context: Any, destination: Any, source: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        to, origin = (pointer_to(builder, address, _BYTE) for address in values[:2])
        cgutils.raw_memcpy(builder, to, origin, values[2], 1)

    return types.void(types.int64, types.int64, types.int64), generate


@intrinsic(prefer_literal=True)
def transpose_block(
    typing_context: Any, itemsize: Any, out: Any, column_offsets: Any, source: Any, pitch: Any
) -> Any:
    """Read rows of 16 bytes, `pitch` apart, and write each column's 64 bytes at `out` plus its offset."""
    columns = BLOCK_ROW_BYTES // itemsize.literal_value if isinstance(itemsize, types.IntegerLiteral) else 0

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        _, out, column_offsets, source, pitch = values
        row_type = ir.VectorType(ir.IntType(8 * BLOCK_ROW_BYTES // columns), columns)

        def row(index: int) -> Any:
            address = builder.add(source, builder.mul(pitch, I64(index)))
            return builder.load(pointer_to(builder, address, row_type), align=1)

        for column, vector in enumerate(transposed(builder, row, columns)):
            address = builder.add(out, builder.load(pointer_to(builder, column_offsets, I64, column)))
            builder.store(vector, pointer_to(builder, address, vector.type), align=1)

    return (types.void(itemsize, *[types.int64] * 4), generate) if columns else None
