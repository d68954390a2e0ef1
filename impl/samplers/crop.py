"""Windows at random positions."""

import math
from typing import Any

import numpy as np

from impl import arguments, backends, views
from impl.interop import Array, eager
from impl.layout import START, View
from impl.samplers.copies import Source
from impl.samplers.randint import randint_law
from impl.seeding import Operator, Stream, take_stream
from impl.views import signed_bits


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
    source, window = Source(x, dtype, device, out), arguments.shape_of(size, "size")
    leading = len(source.shape) - len(window)
    batch, whole = source.shape[:leading], source.shape[leading:]
    if leading < 0 or any(length > room for length, room in zip(window, whole, strict=True)):
        raise ValueError(f"size={size!r} does not fit the trailing axes of x, whose shape is {source.shape}")
    target = source.target(out, batch + window)
    stream = take_stream(Operator.RANDOM_CROP, seed, generator, source.x)
    if source.is_hollow or 0 in window or window == whole:
        return source.deliver(source.blank(batch + window), target)
    corners = _corners(stream, batch, [room - length + 1 for length, room in zip(window, whole, strict=True)])
    return source.deliver(_cut(source.values, corners, window), target)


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
    if backends.name_for(values) == "cpu" and not values.requires_grad and not values.is_complex():
        # NumPy copies whole lines. DLPack, unlike `numpy()`, leaves the caller's storage resizable.
        return views.to_torch(_cut(np.from_dlpack(signed_bits(values)), corners, window))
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
