"""Updates of int64 words that threads share, by address. Each gives the word's earlier value."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from impl.backends.cpu.codegen.llvm import I64, pointer_to


def _read_modify_write(operation: str) -> Any:
    def update(typing_context: Any, address: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.atomic_rmw(operation, pointer_to(builder, values[0], I64), values[1], "seq_cst")

        return types.int64(types.int64, types.int64), generate

    return intrinsic(update)


fetch_add, fetch_min = map(_read_modify_write, ("add", "min"))
