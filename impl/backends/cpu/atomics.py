"""Words that threads share, by address. Every operation is sequentially consistent."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from impl.backends.cpu import jit
from impl.backends.cpu.llvm import I64, call_named, pointer_to

_INT = types.int64


@intrinsic
def read(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(pointer_to(builder, values[0], I64), "seq_cst", align=8)

    return _INT(_INT), generate


def _updating(operation: str) -> Any:
    def update(typing_context: Any, address: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.atomic_rmw(operation, pointer_to(builder, values[0], I64), values[1], "seq_cst")

        return _INT(_INT, _INT), generate

    return intrinsic(update)


# Each gives the word's earlier value.
swap, add, lower = map(_updating, ("xchg", "add", "min"))


@intrinsic
def change(typing_context: Any, address: Any, expected: Any, value: Any) -> Any:
    """Write `value` if the word holds `expected`, and say whether it did."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        outcome = builder.cmpxchg(pointer_to(builder, values[0], I64), *values[1:], "seq_cst")
        return builder.extract_value(outcome, 1)

    return types.boolean(_INT, _INT, _INT), generate


@intrinsic
def pause(typing_context: Any) -> Any:
    """Tell the processor that this thread is only waiting."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if jit.is_x86():
            call_named(builder, "llvm.x86.sse2.pause")

    return types.void(), generate
