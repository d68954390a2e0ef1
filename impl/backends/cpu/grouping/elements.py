"""Elements at an address, and the keys that order them.

A `kind` is the signed NumPy integer type of the elements' width, and a pattern is sign-extended to int64.
An `order` is a float's infinity pattern if positive, or else the bits that make an integer signed.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

from impl import dtypes
from impl.backends.cpu.recorder import I64, pointer_to, shuffle
from impl.formats import FORMATS

BLOCK = 64
KINDS: dict[int, Any] = {1: np.int8, 2: np.int16, 4: np.int32, 8: np.int64}
ORDERS = {
    name: FORMATS[name].infinity if name in FORMATS else -(dtype.kind == "u") << 8 * dtype.itemsize - 1
    for name, dtype in dtypes.NUMPY_DTYPES.items()
}

INT, INTS = types.int64, types.int64[::1]
UNWANTED = np.empty(0, np.int64)
"""Stands for an output that a kernel need not write."""


def array_of(itemsize: int) -> Any:
    """The Numba type under which a kernel takes a flat array of any dtype of that width."""
    return types.Integer(f"int{8 * itemsize}")[::1]


@register_jitable
def key_of(pattern: int, order: int) -> int:
    """A signed integer of the pattern's width that sorts as its value does. NaNs share the last key."""
    if order <= 0:
        return pattern ^ order
    magnitude = pattern & (order | (order - 1))
    signed = -magnitude if pattern < 0 else magnitude
    return order + 1 if magnitude > order else signed


@register_jitable
def pattern_of(key: int, order: int) -> int:
    if order <= 0:
        return key ^ order
    return ~(order | (order - 1)) - key if key < 0 else key


@register_jitable
def restore_shared_keys(kind: Any, address: int, count: int, order: int, values: np.ndarray) -> bool:
    """Give the zero and the NaN in sorted `values` the bits that occur first. Was there a NaN?"""
    if order <= 0:
        return False
    low, high = 0, len(values) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] < 0 else (low, middle)
    for slot in (low, len(values) - 1):
        key = key_of(np.int64(values[slot]), order)
        if key == 0 or key > order:
            values[slot] = _first_with_key(kind, address, count, order, key)
    return key > order


@register_jitable
def _first_with_key(kind: Any, address: int, count: int, order: int, key: int) -> int:
    position = 0
    while position + BLOCK < count:
        hits = 0
        for lane in range(BLOCK):
            hits += key_of(load(kind, address, position + lane), order) == key
        if hits:
            break
        position += BLOCK
    while position + 1 < count and key_of(load(kind, address, position), order) != key:
        position += 1
    return load(kind, address, position)


@register_jitable
def is_constant(kind: Any, address: int, start: int, count: int) -> bool:
    """Whether a whole block lies between `start` and `count`, and holds one pattern."""
    return start + BLOCK <= count and matches(kind, address, start, load(kind, address, start)) == -1


def _element(builder: Any, kind: Any, address: Any, position: Any) -> Any:
    return pointer_to(builder, address, ir.IntType(kind.instance_type.bitwidth), position)


@intrinsic
def load(typing_context: Any, kind: Any, address: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        extend = builder.sext if kind.instance_type.signed else builder.zext
        return extend(builder.load(_element(builder, kind, *values[1:]), align=1), I64)

    return INT(kind, INT, INT), generate


@intrinsic
def matches(typing_context: Any, kind: Any, address: Any, start: Any, pattern: Any) -> Any:
    """A bit for each element of the block at `start`, set where it is `pattern`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        block_type = ir.VectorType(ir.IntType(kind.instance_type.bitwidth), BLOCK)
        pointer = builder.bitcast(_element(builder, kind, *values[1:3]), block_type.as_pointer())
        one = builder.insert_element(block_type(None), builder.trunc(values[3], block_type.element), I64(0))
        equal = builder.icmp_signed(
            "==", builder.load(pointer, align=1), shuffle(builder, one, one, [0] * BLOCK)
        )
        return builder.bitcast(equal, I64)

    return INT(kind, INT, INT, INT), generate


@intrinsic
def popcount(typing_context: Any, bits: Any) -> Any:
    return INT(INT), lambda context, builder, signature, values: builder.ctpop(values[0])


@intrinsic
def atomically(typing_context: Any, operation: Any, table: Any, slot: Any, value: Any) -> Any:
    """Apply "add" or "min" to an entry of an int64 array that threads share."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        entry = builder.gep(context.make_array(table)(context, builder, values[1]).data, [values[2]])
        builder.atomic_rmw(operation.literal_value, entry, values[3], "monotonic")

    return (types.void(operation, table, INT, INT), generate) if hasattr(operation, "literal_value") else None
