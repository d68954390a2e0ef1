"""Windows at random positions."""

import functools
import math
from typing import Any

import numpy as np

from impl import arguments, backends, ordinary
from impl.interop import Array, eager
from impl.layout import START, Sizes, View, row_major
from impl.samplers.copies import Source
from impl.samplers.randint import randint_law
from impl.seeding import Operator, Stream, take_stream


@eager
def random_crop(
    x: Any,
    size: Any,
    *,
    dtype: Any = None,
    device: Any = None,
    out: Array = None,
    seed: int | None = None,
    generator: Any = None,
) -> Array:
    """A copy of a window of `x` with the shape `size`. Every position that fits is equally likely.

    `size` names the trailing axes. Those before it are a batch, and each item gets a position of its own;
    to cut them all alike, name those axes too, at their full length. Gradients flow back to a tensor.
    """
    window = arguments.shape_of(size, "size")
    if dtype is device is out is None and (result := _cut_ordinary(x, window, seed, generator)) is not None:
        return result
    source = Source(x, dtype, device, out)
    if (choices := _choices(source.shape, window)) is None:
        raise ValueError(f"size={size!r} does not fit the trailing axes of x, whose shape is {source.shape}")
    batch = source.shape[: len(source.shape) - len(window)]
    shape = batch + window
    target = source.target(out, shape)
    if (result := _cut_ordinary(source.values, window, seed, generator)) is not None:
        return source.deliver(result, target)
    source.check_room(shape)
    stream = take_stream(Operator.RANDOM_CROP, seed, generator, source.x)
    if source.is_hollow or 0 in window or shape == source.shape:
        return source.deliver(source.blank(shape), target)
    corners = _corners(stream, batch, choices)
    return source.deliver(_cut(source.values, corners, window), target)


def _choices(whole: Sizes, window: Sizes) -> list[int] | None:
    """The number of positions on each axis of the window, if it fits."""
    if len(window) > len(whole):
        return None
    choices = [
        room - length + 1 for length, room in zip(window, whole[len(whole) - len(window) :], strict=True)
    ]
    return choices if min(choices, default=1) > 0 else None


def _cut_ordinary(x: Any, window: Sizes, seed: Any, generator: Any) -> Array | None:
    """By the CPU backend, for real numbers in host memory that torch need not follow."""
    is_tensor = type(x) is not np.ndarray
    if not (memory := ordinary.memory_of(x, ordinary.READ)) or (is_tensor and ordinary.is_followed(x)):
        return None
    _, dtype, itemsize, address, _, strides = memory
    if not (plan := _plan(x.shape, strides, itemsize, window, is_tensor)):
        return None
    cropper, stored_shape, unscrambling = plan
    if not (new := ordinary.new_like(x, stored_shape, dtype)):
        return None
    result, _, _, result_address, _, _ = new
    cropper.cut(result_address, address, take_stream(Operator.RANDOM_CROP, seed, generator, x), is_tensor)
    return result.permute(unscrambling) if unscrambling else result


@functools.lru_cache(maxsize=256)
def _plan(
    whole: Sizes, strides: Sizes | None, itemsize: int, window: Sizes, keeps_order: bool
) -> tuple[Any, Sizes, Sizes | None] | None:
    """As a clone does, a tensor's window keeps the order of its axes in memory, such as channels last."""
    shape, choices = (*whole[: -len(window)], *window), _choices(whole, window)
    if not choices or 0 in shape:
        return None
    order, leading = list(range(len(whole))), len(whole) - len(window)
    if keeps_order and strides and 0 not in strides[leading:]:
        order[leading:] = sorted(order[leading:], key=strides.__getitem__, reverse=True)
    corners = [randint_law("int64", 0, count) if count > 1 else None for count in choices]
    steps = strides or row_major(whole, itemsize)
    cropper = backends.load("cpu.cropping").Cropper(shape, steps, tuple(order), itemsize, corners)
    unscrambling = None if order == sorted(order) else tuple(np.argsort(order).tolist())
    return cropper, tuple(shape[axis] for axis in order), unscrambling


def _corners(stream: Stream, batch: tuple[int, ...], choices: list[int]) -> np.ndarray:
    """Each item's start on each axis. One draw of them all serves every axis with that many choices."""
    corners = np.zeros((*batch, len(choices)), np.int64)
    drawn = View(np.empty_like(corners))
    for count in set(choices) - {1}:
        backends.load("cpu").fill(drawn, randint_law("int64", 0, count), stream, START)
        for axis in (axis for axis, other in enumerate(choices) if other == count):
            corners[..., axis] = drawn.array[..., axis]
    return corners


def _cut(values: Array, corners: np.ndarray, window: tuple[int, ...]) -> Array:
    batch = corners.shape[:-1]
    if math.prod(batch) == 1:
        starts = zip(corners.ravel().tolist(), window, strict=True)
        part = values[(..., *[slice(start, start + length) for start, length in starts])]
        return part.copy() if isinstance(part, np.ndarray) else part.clone()
    if isinstance(values, np.ndarray):
        axes = tuple(range(len(batch), values.ndim))
        windows = np.lib.stride_tricks.sliding_window_view(values, window, axes)
        return windows[(*np.indices(batch, sparse=True), *np.moveaxis(corners, -1, 0))]
    # Indexing an unfolded tensor would make a gradient with every window in it.
    for axis, length in enumerate(window, len(batch)):
        if length < values.shape[axis]:
            spread = [length if other == axis else 1 for other in range(len(batch), values.ndim)]
            positions = (corners[..., axis - len(batch), None] + np.arange(length)).reshape(*batch, *spread)
            indices = backends.load("host_copy").upload(positions, values.device)
            values = values.gather(
                axis, indices.expand(*values.shape[:axis], length, *values.shape[axis + 1 :])
            )
    return values
