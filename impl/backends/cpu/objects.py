"""A kernel that takes arrays and tensors themselves, since asking for their layout in Python takes longer.

It reads NumPy's array struct, which is part of its ABI, and tensors through DLPack's C exchange API.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import register_jitable

from impl.backends.cpu import jit
from impl.backends.cpu.pointers import load, pointer, stack_bytes, succeeds
from impl.backends.cpu.records import record_at
from impl.backends.cpu.runs import Recipe, job_of, make_run
from impl.layout import ARRAY_FIELDS

ARRAYS = 0
"""In place of `describer`'s function."""

_DECLINED = -1

_DESCRIBING_FIELD = 40  # `dltensor_from_py_object_no_sync`, in major version 1 of the exchange table.
_DESCRIPTION_BYTES = 48
_clear_error = types.ExternalFunction("PyErr_Clear", types.void())


@functools.cache
def describer(tensor_type: Any) -> int | None:
    """The address of the C function that describes such a tensor, if it has one."""
    capsule = getattr(tensor_type, "__dlpack_c_exchange_api__", None)
    if capsule is None:
        return None
    open_capsule = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)
    table = open_capsule(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dlpack_exchange_api")
    if ctypes.c_uint32.from_address(table).value != 1:
        return None
    return ctypes.c_size_t.from_address(table + _DESCRIBING_FIELD).value or None


class Order(NamedTuple):
    """What `filling_kernel` finds at its first argument."""

    recipe: Any
    limit: int
    describe: int
    describe_source: int


class _Layout(NamedTuple):
    address: int
    rank: int
    shape: int
    strides: int
    unit: int
    """The stride of neighbouring elements."""


@register_jitable
def _layout(describe: int, x: int, itemsize: int) -> _Layout:
    """Its rank is negative if there is none."""
    if describe == ARRAYS:
        fields: Any = pointer(x + ARRAY_FIELDS, np.int64)
        return _Layout(fields[0], load(np.int32, x + ARRAY_FIELDS, 2), fields[2], fields[3], itemsize)
    description = stack_bytes(_DESCRIPTION_BYTES)
    if not succeeds(describe, (x, description)):
        _clear_error()
        return _Layout(0, -1, 0, 0, 0)
    fields = pointer(description, np.int64)
    return _Layout(fields[0] + fields[5], load(np.int32, description, 4), fields[3], fields[4], 1)


@register_jitable
def _dense_size(layout: _Layout) -> int:
    """The number of elements if, in some order of the axes, they follow each other without gaps. Else 0."""
    shape, strides, size = pointer(layout.shape, np.int64), pointer(layout.strides, np.int64), 1
    for axis in range(layout.rank):
        size *= shape[axis]
    covered = 1
    for _ in range(layout.rank):
        for axis in range(layout.rank):
            if shape[axis] > 1 and strides[axis] == covered * layout.unit:
                covered *= shape[axis]
    return size if covered == size and layout.rank >= 0 else 0


@register_jitable
def _are_alike(one: _Layout, other: _Layout) -> bool:
    if one.rank != other.rank:
        return False
    for axis in range(one.rank):
        length, stride = load(np.int64, one.shape, axis), load(np.int64, one.strides, axis)
        if length != load(np.int64, other.shape, axis):
            return False
        if length > 1 and stride * other.unit != load(np.int64, other.strides, axis) * one.unit:
            return False
    return True


@functools.cache
def filling_kernel() -> Callable[..., int]:
    """Run a map without words over dense memory, from a source that is laid out alike and lies apart.

    `out` and `source` are the `id`s of objects with the recipe's dtypes; `source` may be 0. It gives
    the number of elements left: none, or all if there are `limit` or more, or -1 for any other layout.
    """

    def fill_object(order: int, out: int, out_end: int, source: int, source_end: int) -> int:
        recipe, limit, describe, describe_source = record_at(Order, order)
        _, _, itemsize, source_itemsize, _ = record_at(Recipe, recipe)
        target, origin = _layout(describe, out, itemsize), 0
        size = _dense_size(target)
        if not size or target.address + size * itemsize > out_end:
            return _DECLINED
        if source:
            values = _layout(describe_source, source, source_itemsize)
            origin = values.address
            if not _are_alike(target, values) or origin + size * source_itemsize > source_end:
                return _DECLINED
            if -size * itemsize < target.address - origin < size * source_itemsize:
                return _DECLINED
        if size >= limit:
            return size
        make_run(job_of((recipe, target.address, origin, 0, 0, 0, 0)), target.address, 0, 0, size)
        return 0

    return jit.kernel(fill_object, types.int64(*[types.int64] * 5), nogil=False)
