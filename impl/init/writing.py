"""An initializer's target, and writing given values into the part of it that this process holds."""

from collections.abc import Collection
from typing import Any

import numpy as np

from impl import dtypes, targets
from impl.casting import cast
from impl.init import paging
from impl.interop import Array, is_dtensor, is_tensor
from impl.layout import START, pieces
from impl.targets import Target
from impl.views import as_array, to_numpy, to_torch

_PIECE = 1 << 18


def target_of(tensor: Any, allowed: Collection[str] = dtypes.FLOATS) -> Target:
    target = targets.existing(tensor, allowed, 0, "tensor", no_grad=True)
    if target.view.size * target.view.itemsize >= paging.LARGE and target.backend == "cpu":
        paging.map_pages(target.view)
    return target


def checked_shape(target: Target, ranks: Collection[int], wording: str) -> tuple[int, ...]:
    shape = tuple(target.result.shape)
    if len(shape) not in ranks:
        raise ValueError(f"tensor must have {wording} dimensions; got shape {shape}")
    return shape


def holds_elements(target: Target) -> bool:
    return bool(target.backend and target.view.size)


def held_box(target: Target) -> tuple[slice, ...]:
    """The indices of the whole tensor that a target with elements holds."""
    corner = np.unravel_index(target.place.first, target.result.shape)
    return tuple(slice(int(at), int(at) + size) for at, size in zip(corner, target.view.shape, strict=True))


def set_points(target: Target, indices: tuple[Any, ...], value: int) -> None:
    """`whole[indices] = value`, where `indices` has an integer or an index array for each axis."""
    if holds_elements(target):
        box = held_box(target)
        moved = [index - part.start for index, part in zip(np.broadcast_arrays(*indices), box, strict=True)]
        inside = np.all([(i >= 0) & (i < size) for i, size in zip(moved, target.view.shape, strict=True)], 0)
        as_array(target.view.array)[tuple(index[inside] for index in moved)] = value


def store_rounded(target: Target, values: Array) -> Array:
    """Write values of the whole tensor's shape, from any library or device, with one rounding."""
    if holds_elements(target):
        held = as_array(target.view.array)
        if is_dtensor(values):
            values = values.to_local()
        elif values.shape != held.shape:
            values = values[(*held_box(target), ...)]
        values = to_torch(values) if is_tensor(held) else to_numpy(values)
        if values.device == held.device:
            cast(values, out=held)
        else:
            for box, _ in pieces(held.shape, START, _PIECE):
                held[box].copy_(cast(values[box], target.dtype))
    return target.written()
