"""Updates of int64 words that threads share, by address. Each gives the word's earlier value."""

from typing import Any

from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core.base import BaseContext
from numba.core.types import Type
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from impl.backends.cpu.codegen.llvm import I64, Intrinsic, Values, pointer_to


def _read_modify_write(operation: str) -> Any:
    def update(_: TypingContext, address: Type, value: Type) -> Intrinsic:
        def generate(context: BaseContext, builder: IRBuilder, _: Signature, values: Values) -> Value:
            return builder.atomic_rmw(operation, pointer_to(builder, values[0], I64), values[1], "seq_cst")

        return types.int64(types.int64, types.int64), generate

    return intrinsic(update)


fetch_add, fetch_min = map(_read_modify_write, ("add", "min"))
