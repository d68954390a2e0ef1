"""Instructions that Numba lacks, most of them on a *block* of 64 neighbouring elements."""

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.types import Type
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from impl.backends.cpu.codegen import jit
from impl.backends.cpu.codegen.llvm import I64, Intrinsic, Values, call_named, pointer_to, shuffle

BLOCK = 64
INT = types.int64


def _store_kept(builder: IRBuilder, vector: Value, kept: Value, to: Value) -> None:
    element = vector.type.element
    if ("avx512f" if element.width >= 32 else "avx512vbmi2") in jit.cpu_features():
        mask = builder.bitcast(kept, ir.VectorType(ir.IntType(1), BLOCK))
        call_named(builder, f"llvm.masked.compressstore.v{BLOCK}{element}", vector, to, mask)
        return
    # Elsewhere LLVM would branch on every bit.
    packed = end = cgutils.alloca_once(builder, element, BLOCK)
    for lane in range(BLOCK):
        builder.store(builder.extract_element(vector, I64(lane)), end)
        end = builder.gep(end, [builder.and_(builder.lshr(kept, I64(lane)), I64(1))])
    cgutils.raw_memcpy(builder, to, packed, builder.ctpop(kept), element.width // 8)


def _block(builder: IRBuilder, integer: Type, address: Value, start: Value) -> Value:
    pointer = pointer_to(builder, address, ir.IntType(integer.bitwidth), start)
    return builder.load(
        builder.bitcast(pointer, ir.VectorType(ir.IntType(integer.bitwidth), BLOCK).as_pointer()), align=1
    )


@intrinsic
def within(_: TypingContext, kind: Type, address: Type, start: Type, low: Type, span: Type) -> Intrinsic:
    """A bit for each element of the block at `start`, set where it is from `low` to `low + span`."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, values: Values) -> Value:
        block = _block(builder, kind.instance_type, *values[1:3])

        def splat(value: Value) -> Value:
            one = builder.insert_element(block.type(None), builder.trunc(value, block.type.element), I64(0))
            return shuffle(builder, one, one, [0] * BLOCK)

        offsets = builder.sub(block, splat(values[3]))
        return builder.bitcast(builder.icmp_unsigned("<=", offsets, splat(values[4])), I64)

    return INT(kind, INT, INT, INT, INT), generate


@intrinsic
def differing(_: TypingContext, kind: Type, address: Type, other_address: Type) -> Intrinsic:
    """A bit for each element of a block, set where another block's is not the same."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, values: Values) -> Value:
        blocks = (_block(builder, kind.instance_type, address, I64(0)) for address in values[1:])
        return builder.bitcast(builder.icmp_unsigned("!=", *blocks), I64)

    return INT(kind, INT, INT), generate


@intrinsic
def compress(_: TypingContext, block: Type, kept: Type, out: Type, start: Type) -> Intrinsic:
    """Copy the elements of the block at an address whose bits are set in `kept` to `out[start:]`."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, values: Values) -> None:
        vector = _block(builder, out.dtype, values[0], I64(0))
        to = builder.gep(context.make_array(out)(context, builder, values[2]).data, [values[3]])
        with builder.if_else(builder.icmp_signed("==", values[1], I64(-1))) as (whole, partial):
            with whole:
                builder.store(vector, builder.bitcast(to, vector.type.as_pointer()), align=1)
            with partial:
                _store_kept(builder, vector, values[1], to)

    return types.void(INT, INT, out, INT), generate


@intrinsic
def popcount(_: TypingContext, bits: Type) -> Intrinsic:
    return INT(INT), lambda context, builder, signature, values: builder.ctpop(values[0])
