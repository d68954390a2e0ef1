"""Initializers that draw nothing."""

from __future__ import annotations

import math

import numpy as np

from impl.arrays.kinds import is_dtensor, is_tensor, library_of
from impl.arrays.sharding import is_sharded_alike
from impl.arrays.widening import as_numbers
from impl.core import arguments, dtypes
from impl.core.torch_compat import disable_dynamo, tangent_of
from impl.core.types import ArrayLike, ArrayT
from impl.init.target import checked_shape, init_target, store_rounded
from impl.maps.rounding import NEAREST
from impl.ops.cast import cast
from impl.ops.constant import constant, pattern_of
from impl.ops.convert import to_torch
from impl.ops.scatter import set_points
from impl.ops.target import Target


@disable_dynamo
def constant_(tensor: ArrayT, val: float) -> ArrayT:
    """`val` everywhere, rounded once.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.
        val: The value. An integer or boolean tensor takes only one that it holds exactly.

    >>> impl.init.constant_(torch.empty(2), 0.5)
    tensor([0.5000, 0.5000])
    """
    _set_all(init_target(tensor, dtypes.REALS), val)
    return tensor


@disable_dynamo
def ones_(tensor: ArrayT) -> ArrayT:
    """Ones everywhere.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.

    >>> impl.init.ones_(torch.empty(2))
    tensor([1., 1.])
    """
    return constant_(tensor, 1)


@disable_dynamo
def zeros_(tensor: ArrayT) -> ArrayT:
    """Zeros everywhere.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.

    >>> impl.init.zeros_(torch.empty(2))
    tensor([0., 0.])
    """
    return constant_(tensor, 0)


@disable_dynamo
def eye_(tensor: ArrayT) -> ArrayT:
    """The identity matrix, as far as it fits.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.

    >>> impl.init.eye_(torch.empty(2, 3)).tolist()
    [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]
    """
    target = init_target(tensor, dtypes.REALS)
    diagonal = np.arange(min(checked_shape(target, (2,), "2")))
    _mark(target, diagonal, diagonal)
    return tensor


@disable_dynamo
def dirac_(tensor: ArrayT, groups: int = 1) -> ArrayT:
    """The convolution kernel that passes on as many of each group's channels as it can.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.
        groups: The convolution's number of groups.

    >>> impl.init.dirac_(torch.empty(1, 1, 3)).tolist()
    [[[0.0, 1.0, 0.0]]]
    """
    target = init_target(tensor, dtypes.REALS)
    outputs, inputs, *kernel = checked_shape(target, (3, 4, 5), "3, 4 or 5")
    per_group, left_over = divmod(outputs, arguments.integer("groups", groups, low=1))
    if left_over:
        raise ValueError(f"groups={groups} must divide the tensor's first dimension, {outputs}")
    rows = np.flatnonzero(np.arange(outputs) % per_group < inputs)
    _mark(target, rows, rows % per_group, *(size // 2 for size in kernel))
    return tensor


@disable_dynamo
def bilinear_(tensor: ArrayT) -> ArrayT:
    """Make every filter of an (out, in, height, width) weight the kernel of bilinear upsampling.

    Sizes 3 and 4, for a stride of 2, give the outer products of (1/2, 1, 1/2) and (1/4, 3/4, 3/4, 1/4).

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.

    >>> impl.init.bilinear_(torch.empty(1, 1, 3, 3))[0, 0, 1].tolist()
    [0.5, 1.0, 0.5]
    """
    target = init_target(tensor)
    shape = checked_shape(target, (4,), "4")
    peaks = [size + size % 2 for size in shape[2:]]
    tents = [peak - abs(np.arange(1 - size, size, 2)) for peak, size in zip(peaks, shape[2:], strict=True)]
    kernel = cast(np.outer(*tents) / math.prod(peaks), target.view.dtype)
    if target.view.location != "host":
        kernel = to_torch(kernel).to(target.view.tensor.device)
    store_rounded(target, library_of(kernel).broadcast_to(kernel, shape))
    return tensor


@disable_dynamo
def assign_(tensor: ArrayT, value: ArrayLike) -> ArrayT:
    """Copy values, rounded once. A shard takes its own part.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.
        value: An array, tensor or nested list of the same shape, on any device.

    >>> impl.init.assign_(torch.empty(2), [1, 2])
    tensor([1., 2.])
    """
    target = init_target(tensor)
    if is_tensor(value) and tangent_of(value) is not None:
        raise ValueError("value has a tangent, which an initializer does not copy: use copy_, or detach it")
    try:
        values = as_numbers(value, target.view.dtype, NEAREST, "value")
    except ValueError as error:
        raise ValueError(f"value must be a rectangular array of numbers: {error}") from None
    dtypes.checked(values.dtype, dtypes.REALS, "the dtype of value")
    if values.shape != tensor.shape:
        raise ValueError(
            f"value must have the tensor's shape, {tuple(tensor.shape)}; got {tuple(values.shape)}"
        )
    if is_dtensor(values) and not is_sharded_alike(values, tensor):
        raise ValueError(f"value must be sharded as the tensor is, or not at all; got {values.placements}")
    if is_tensor(values) and values.is_meta and target.backend:
        raise ValueError("value has no values: it is a meta tensor")
    store_rounded(target, values)
    return tensor


def _set_all(target: Target, val: float) -> None:
    target.fill(constant(pattern_of(val, target.view.dtype), target.view.itemsize))


def _mark(target: Target, *indices: np.ndarray | int) -> None:
    """Ones at these indices, and zeros elsewhere."""
    _set_all(target, 0)
    set_points(target, indices, pattern_of(1, target.view.dtype))
