"""Small pieces of LLVM IR that the intrinsics share."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from llvmlite import ir
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature

Values: TypeAlias = Sequence[ir.Value]
Intrinsic: TypeAlias = tuple[
    Signature, Callable[[BaseContext, ir.IRBuilder, Signature, Values], ir.Value | None]
]
"""What the typing function of a Numba intrinsic gives: its signature, and the function that emits it."""

I32, I64 = ir.IntType(32), ir.IntType(64)


def shuffle(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, order: list[int]) -> ir.Value:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(order)), order))


def joined(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> ir.Value:
    return shuffle(builder, first, second, list(range(2 * first.type.count)))


def pointer_to(
    builder: ir.IRBuilder, address: ir.Value, pointee: ir.Type, index: ir.Value | int = 0
) -> ir.Value:
    index = I64(index) if isinstance(index, int) else index
    return builder.gep(builder.inttoptr(address, pointee.as_pointer()), [index])


def call_named(builder: ir.IRBuilder, name: str, *arguments: ir.Value) -> None:
    function_type = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), arguments)


def prefetch(builder: ir.IRBuilder, pointer: ir.Value, size: int) -> None:
    """Ask for each cache line of `size` bytes. An address outside the process does no harm."""
    first = builder.bitcast(pointer, ir.IntType(8).as_pointer())
    for_reading, closest_cache, is_data = I32(0), I32(3), I32(1)
    for offset in range(0, size, 64):
        line = builder.gep(first, [I64(offset)])
        call_named(builder, "llvm.prefetch.p0", line, for_reading, closest_cache, is_data)


def transposed(builder: ir.IRBuilder, row: Callable[[int], ir.Value], side: int) -> list[ir.Value]:
    """Transpose four stacked squares at once, each inside its own 16 bytes, where shuffles are cheapest."""

    pairs = [
        [joined(builder, row(i + square * side), row(i + (square + 1) * side)) for square in (0, 2)]
        for i in range(side)
    ]
    vectors = [joined(builder, *pair) for pair in pairs]
    half = side // 2
    zipped = [square * side + i // 2 + i % 2 * 4 * side for square in range(4) for i in range(side)]
    for _ in range(side.bit_length() - 1):
        vectors = [
            shuffle(builder, vectors[i], vectors[i + half], [lane + upper for lane in zipped])
            for i in range(half)
            for upper in (0, half)
        ]
    return vectors
