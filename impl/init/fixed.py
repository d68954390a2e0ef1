"""Initializers that draw nothing."""

import math
import operator
from typing import Any

import numpy as np

from impl import arguments, dtypes
from impl.casting import cast
from impl.formats import FORMATS
from impl.init.writing import checked_shape, held_box, holds_elements, set_points, store_rounded, target_of
from impl.interop import Array, eager, is_dtensor, is_tensor
from impl.samplers import laws
from impl.targets import Target
from impl.views import as_array, to_torch


@eager
def constant_(tensor: Array, val: float) -> Array:
    """`val` rounded once. An integer or boolean tensor takes only a value that it holds exactly."""
    target = target_of(tensor, dtypes.REALS)
    return _fill(target, _pattern(val, target.dtype))


@eager
def ones_(tensor: Array) -> Array:
    return constant_(tensor, 1.0)


@eager
def zeros_(tensor: Array) -> Array:
    return _fill(target_of(tensor, dtypes.REALS), 0)


@eager
def eye_(tensor: Array) -> Array:
    """The identity matrix, as far as it fits."""
    target = target_of(tensor, dtypes.REALS)
    diagonal = np.arange(min(checked_shape(target, (2,), "2")))
    _fill(target, 0)
    set_points(target, (diagonal, diagonal), 1)
    return tensor


@eager
def dirac_(tensor: Array, groups: int = 1) -> Array:
    """The convolution kernel that passes on as many of each group's channels as it can."""
    target = target_of(tensor, dtypes.REALS)
    outputs, inputs, *kernel = checked_shape(target, (3, 4, 5), "3, 4 or 5")
    if outputs % arguments.integer("groups", groups, low=1):
        raise ValueError(f"groups={groups} must divide the tensor's first dimension, {outputs}")
    per_group = outputs // operator.index(groups)
    rows = np.flatnonzero(np.arange(outputs) % per_group < inputs)
    _fill(target, 0)
    set_points(target, (rows, rows % per_group, *(size // 2 for size in kernel)), 1)
    return tensor


@eager
def bilinear_(tensor: Array) -> Array:
    """Make every filter of an (out, in, height, width) weight the kernel of bilinear upsampling.

    Sizes 3 and 4, for a stride of 2, give the outer products of (1/2, 1, 1/2) and (1/4, 3/4, 3/4, 1/4).
    """
    target = target_of(tensor)
    shape = checked_shape(target, (4,), "4")
    peaks = [size + size % 2 for size in shape[2:]]
    tents = [peak - abs(np.arange(1 - size, size, 2)) for peak, size in zip(peaks, shape[2:], strict=True)]
    kernel = cast(np.outer(*tents) / math.prod(peaks), target.dtype)
    if holds_elements(target):
        held, part = as_array(target.view.array), kernel[held_box(target)[2:]]
        held[...] = to_torch(part).to(held.device) if is_tensor(held) else part
    return target.written()


@eager
def assign_(tensor: Array, value: Any) -> Array:
    """Copy an array, tensor or nested list of the same shape, rounded once. A shard takes its own part."""
    target = target_of(tensor)
    try:
        values = as_array(value, "value")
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


def _fill(target: Target, pattern: int) -> Array:
    return target.fill(laws.constant(pattern, target.view.itemsize))


def _pattern(val: Any, dtype: str) -> int:
    number = arguments.number("val", val)
    exact = val.item() if hasattr(val, "item") else val
    if fmt := FORMATS.get(dtype):
        if math.isfinite(number):
            arguments.check_fits("val", number, fmt)
        if isinstance(exact, int) and number != exact and fmt.width < 64:
            number = _rounded_to_odd(exact)
        return fmt.encode(number)
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if not (low <= exact <= high and exact == int(exact)):
        raise ValueError(f"val must be an integer that {dtype} holds; got {val!r}")
    return int(exact) % 2 ** (8 * dtypes.NUMPY_DTYPES[dtype].itemsize)


def _rounded_to_odd(integer: int) -> float:
    """A float64 that any narrower format rounds as it would round `integer`, which float64 cannot hold."""
    lost = integer.bit_length() - 53
    return math.copysign(math.ldexp(abs(integer) >> lost | 1, lost), integer)
