"""Elements at an address, and the keys that order them.

A `kind` is the signed NumPy integer type of the elements' width, and a pattern is sign-extended to int64.
An `order` is a float's infinity pattern if positive, or else the bits that make an integer signed.
"""

from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.extending import register_jitable

from impl.backends.cpu.codegen.pointers import load
from impl.backends.cpu.unique.intrinsics import BLOCK, within
from impl.core import dtypes
from impl.core.formats import FORMATS

Kind: TypeAlias = type[np.signedinteger]
KINDS: dict[int, Kind] = {1: np.int8, 2: np.int16, 4: np.int32, 8: np.int64}
ORDERS = {
    name: FORMATS[name].infinity if name in FORMATS else -(dtype.kind == "u") << 8 * dtype.itemsize - 1
    for name, dtype in dtypes.NUMPY_DTYPES.items()
    if name in dtypes.SEARCHABLE
}

INTS = types.int64[::1]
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
    sign = pattern >> 63
    return order + 1 if magnitude > order else (magnitude ^ sign) - sign


@register_jitable
def pattern_of(key: int, order: int) -> int:
    if order <= 0:
        return key ^ order
    return ~(order | (order - 1)) - key if key < 0 else key


@register_jitable
def restore_shared_keys(kind: Kind, address: int, count: int, order: int, values: np.ndarray) -> bool:
    """Give the zero and the NaN in sorted `values` the bits that occur first. Was there a NaN?"""
    if order <= 0 or not len(values):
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
def _first_with_key(kind: Kind, address: int, count: int, order: int, key: int) -> int:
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
def is_constant(kind: Kind, address: int, start: int, count: int) -> bool:
    """Whether a whole block lies between `start` and `count`, and holds one pattern."""
    return start + BLOCK <= count and within(kind, address, start, load(kind, address, start), 0) == -1
