"""Windows at random positions."""

from __future__ import annotations

import math

import numpy as np

from impl.arrays import allocation
from impl.arrays.convert import copy_of, cut
from impl.arrays.kinds import is_tensor, is_watched
from impl.arrays.transfer import upload
from impl.arrays.view import View, describe
from impl.backends.selection import backend_for, cpu_backend
from impl.core import arguments, dtypes
from impl.core.layout import memory_order
from impl.core.torch_compat import disable_dynamo
from impl.core.types import Array, ArrayLike, DeviceLike, DTypeLike, ShapeLike, Sizes, Stream
from impl.ops.random import laws
from impl.ops.random.copies import Source
from impl.ops.random.randint import randint_law
from impl.rng.seeding import AnyGenerator, Operator, take_stream


@disable_dynamo
def random_crop(
    x: ArrayLike,
    size: ShapeLike,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: Array | None = None,
    seed: int | None = None,
    generator: AnyGenerator | None = None,
) -> Array:
    """A copy of a window of `x` with the shape `size`. Every position that fits is equally likely.

    `size` names the trailing axes. Those before it are a batch, and each item gets a position of its own;
    to cut them all alike, name those axes too, at their full length. Gradients flow back to a tensor.

    Args:
        x: An array, a tensor or a nested list.
        size: The window's shape, for the trailing axes.
        dtype: If given, the dtype of `x`. A torch dtype makes the result a tensor.
        device: A torch device for the result; by default that of `x`.
        out: An array or tensor of `x`'s library, dtype and device, to write into.
        seed: An integer below 2**64, which fixes the values.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.

    >>> impl.random_crop(np.zeros((8, 3, 32, 32)), (3, 24, 24), seed=0).shape
    (8, 3, 24, 24)
    """
    window = arguments.shape_of(size, "size")
    source = Source(x, dtype, device, out)
    whole = tuple(source.view.shape)
    batch = whole[: len(whole) - len(window)]
    choices = [room - length + 1 for length, room in zip(window, whole[len(batch) :], strict=False)]
    if len(window) > len(whole) or min(choices, default=1) < 1:
        raise ValueError(f"size={size!r} does not fit the trailing axes of x, whose shape is {whole}")
    shape = batch + window
    target = source.target(out, shape)
    source.check_room(shape)
    stream = take_stream(Operator.RANDOM_CROP, seed, generator, source.view.array)
    if source.is_blank or 0 in window or not window:
        return source.deliver(source.blank(shape), target)
    corners = _corners(stream, batch, choices)
    if (
        backend_for(source.view) is cpu_backend()
        and source.view.dtype in dtypes.REALS
        and not is_watched(source.values)
    ):
        return source.deliver(_copied(source.view, corners, shape), target)
    return source.deliver(_indexed(source.values, corners, window), target)


def _corners(stream: Stream, batch: Sizes, choices: list[int]) -> np.ndarray:
    """Each item's start on each axis. One draw of them all serves every axis with that many choices."""
    corners = np.zeros((*batch, len(choices)), np.int64)
    for count in set(choices) - {1}:
        drawn = laws.draw_array(randint_law("int64", 0, count), stream, corners.shape, "int64")
        for axis in (axis for axis, other in enumerate(choices) if other == count):
            corners[..., axis] = drawn[..., axis]
    return corners


def _copied(source: View, corners: np.ndarray, shape: Sizes) -> Array:
    """As a clone does, a tensor's window keeps the order of its axes in memory, such as channels last."""
    order, batch_rank = None, corners.ndim - 1
    if is_tensor(source.array) and source.strides and 0 not in (strides := source.strides[batch_rank:]):
        order = [*range(batch_rank), *(batch_rank + axis for axis in memory_order(strides))]
    result = allocation.empty_like(source.array, shape, source.dtype, order)
    cpu_backend().copy_windows(source, corners, describe(result))
    return result


def _indexed(values: Array, corners: np.ndarray, window: Sizes) -> Array:
    """By the library's own indexing, which serves any dtype and device, and which autograd follows."""
    batch = corners.shape[:-1]
    if math.prod(batch) == 1:
        starts = zip([0] * len(batch) + corners.ravel().tolist(), batch + window, strict=True)
        return copy_of(cut(values, [slice(start, start + length) for start, length in starts]))
    if isinstance(values, np.ndarray):
        axes = tuple(range(len(batch), values.ndim))
        windows = np.lib.stride_tricks.sliding_window_view(values, window, axes)
        return windows[(*np.indices(batch, sparse=True), *np.moveaxis(corners, -1, 0))]
    if values.shape == (*batch, *window):
        return values.clone()
    # Indexing an unfolded tensor would make a gradient with every window in it.
    for axis, length in enumerate(window, len(batch)):
        if length < values.shape[axis]:
            spread = [length if other == axis else 1 for other in range(len(batch), values.ndim)]
            positions = (corners[..., axis - len(batch), None] + np.arange(length)).reshape(*batch, *spread)
            where = upload(positions, values.device)
            values = values.gather(
                axis, where.expand(*values.shape[:axis], length, *values.shape[axis + 1 :])
            )
    return values
