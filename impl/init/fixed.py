"""Initializers that draw nothing."""

import functools
import math
import operator
from typing import Any

import numpy as np

from impl import arguments, dtypes, shortcuts
from impl.casting import cast
from impl.init.writing import checked_shape, held_box, holds_elements, mark, store_rounded, target_of
from impl.interop import Array, eager, is_dtensor, is_tensor
from impl.layout import Sizes, View
from impl.maps import Program
from impl.maps.casts import rounding_program
from impl.maps.rounding import NEAREST
from impl.ordinary import WRITE_WITHOUT_GRAD
from impl.reals import as_numbers
from impl.samplers.constant import constant_law
from impl.views import as_array, to_torch

_WORTH_KEEPING = 1 << 12  # Elements.


@eager
def constant_(tensor: Array, val: float) -> Array:
    """`val` rounded once. An integer or boolean tensor takes only a value that it holds exactly."""
    return tensor if shortcuts.set_all(tensor, val) else _set_all(tensor, val)


@eager
def ones_(tensor: Array) -> Array:
    return tensor if shortcuts.set_all(tensor, 1) else _set_all(tensor, 1)


@eager
def zeros_(tensor: Array) -> Array:
    return tensor if shortcuts.set_all(tensor, 0) else _set_all(tensor, 0)


@eager
def eye_(tensor: Array) -> Array:
    """The identity matrix, as far as it fits."""
    target = target_of(tensor, dtypes.REALS)
    return mark(target, _diagonal, min(checked_shape(target, (2,), "2")))


@eager
def dirac_(tensor: Array, groups: int = 1) -> Array:
    """The convolution kernel that passes on as many of each group's channels as it can."""
    target = target_of(tensor, dtypes.REALS)
    outputs, inputs, *kernel = checked_shape(target, (3, 4, 5), "3, 4 or 5")
    if outputs % arguments.integer("groups", groups, low=1):
        raise ValueError(f"groups={groups} must divide the tensor's first dimension, {outputs}")
    return mark(target, _centres, outputs, inputs, operator.index(groups), *kernel)


@eager
def bilinear_(tensor: Array) -> Array:
    """Make every filter of an (out, in, height, width) weight the kernel of bilinear upsampling.

    Sizes 3 and 4, for a stride of 2, give the outer products of (1/2, 1, 1/2) and (1/4, 3/4, 3/4, 1/4).
    """
    target = target_of(tensor)
    shape = checked_shape(target, (4,), "4")
    if target.backend == "cpu" and target.array is tensor and shape[2] * shape[3] <= _WORTH_KEEPING:
        copying, filters = _repeated_filter(shape, target.dtype)
        return target.fill(copying, (0, 0), filters)
    if not holds_elements(target):
        return target.written()
    held, part = as_array(target.array), _bilinear_filter(shape, target.dtype)[held_box(target)[2:]]
    held[...] = to_torch(part).to(held.device) if is_tensor(held) else part
    return target.written()


@eager
def assign_(tensor: Array, value: Any) -> Array:
    """Copy an array, tensor or nested list of the same shape, rounded once. A shard takes its own part."""
    if shortcuts.round_into(tensor, value, NEAREST, WRITE_WITHOUT_GRAD):
        return tensor
    target = target_of(tensor)
    try:
        values = as_numbers(value, target.dtype, NEAREST, "value")
    except ValueError as error:
        raise ValueError(f"value must be a rectangular array of numbers: {error}") from None
    dtypes.checked(values.dtype, dtypes.REALS, "the dtype of value")
    if values.shape != tensor.shape:
        raise ValueError(
            f"value must have the tensor's shape, {tuple(tensor.shape)}; got {tuple(values.shape)}"
        )
    if is_dtensor(values) and not (is_dtensor(tensor) and _sharding(values) == _sharding(tensor)):
        raise ValueError(f"value must be sharded as the tensor is, or not at all; got {values.placements}")
    if is_tensor(values) and values.is_meta and target.backend:
        raise ValueError("value has no values: it is a meta tensor")
    return store_rounded(target, values)


def _sharding(dtensor: Any) -> tuple[Any, Any]:
    return dtensor.device_mesh, dtensor.placements


def _set_all(tensor: Array, val: Any) -> Array:
    target = target_of(tensor, dtypes.REALS)
    return target.fill(constant_law(target.dtype, val))


def _diagonal(length: int) -> tuple[Any, ...]:
    return (np.arange(length),) * 2


def _centres(outputs: int, inputs: int, groups: int, *kernel: int) -> tuple[Any, ...]:
    per_group = outputs // groups
    rows = np.flatnonzero(np.arange(outputs) % per_group < inputs)
    return rows, rows % per_group, *(size // 2 for size in kernel)


def _bilinear_filter(shape: Sizes, dtype: str) -> np.ndarray:
    peaks = [size + size % 2 for size in shape[2:]]
    tents = [peak - abs(np.arange(1 - size, size, 2)) for peak, size in zip(peaks, shape[2:], strict=True)]
    return cast(np.outer(*tents) / math.prod(peaks), dtype)


@functools.lru_cache(maxsize=32)
def _repeated_filter(shape: Sizes, dtype: str) -> tuple[Program, View]:
    filters = np.broadcast_to(_bilinear_filter(shape, dtype), shape)
    return rounding_program(dtype, dtype, NEAREST), View(
        filters.copy() if filters.size <= _WORTH_KEEPING else filters
    )
