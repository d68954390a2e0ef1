"""An initializer's target, and writing given values into the part of it that this process holds."""

import ctypes
import functools
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from impl import backends, dtypes, ordinary, pages, targets
from impl.casting import cast
from impl.interop import Array, is_dtensor, is_tensor
from impl.layout import START, Sizes, pieces, row_major
from impl.samplers import laws
from impl.samplers.constant import pattern_of
from impl.targets import Target
from impl.views import as_array, signed_bits, to_numpy, to_torch

_PIECE = 1 << 18


def target_of(tensor: Any, allowed: Collection[str] = dtypes.FLOATS) -> Target:
    target = targets.existing(tensor, allowed, 0, "tensor", ordinary.WRITE_WITHOUT_GRAD)
    if target.size * target.itemsize >= pages.WORTH_MAPPING_BYTES and target.backend == "cpu":
        backends.load("cpu.paging").map_pages(target)
    return target


def checked_shape(target: Target, ranks: Collection[int], wording: str) -> tuple[int, ...]:
    shape = target.result.shape
    if len(shape) not in ranks:
        raise ValueError(f"tensor must have {wording} dimensions; got shape {tuple(shape)}")
    return shape


def holds_elements(target: Target) -> bool:
    return bool(target.backend and target.size)


def held_box(target: Target) -> tuple[slice, ...]:
    """The indices of the whole tensor that a target with elements holds."""
    corner = np.unravel_index(target.place.first, target.result.shape)
    return tuple(slice(int(at), int(at) + size) for at, size in zip(corner, target.shape, strict=True))


def set_points(target: Target, indices: tuple[Any, ...], value: int) -> None:
    """`whole[indices] = value`, where `indices` has an integer or an index array for each axis."""
    if holds_elements(target):
        held = as_array(target.array)
        if target.dtype.startswith("uint"):  # torch cannot index the wide ones.
            held = signed_bits(held)
        held[_inside(held_box(target), indices)] = value


def mark(target: Target, points: Callable[..., tuple[Any, ...]], *numbers: int) -> Array:
    """Write ones at the indices `points(*numbers)`, and zeros elsewhere."""
    target.fill(laws.constant(0, target.itemsize))
    if target.backend == "cpu" and target.size and target.place is START:
        set_at, offsets, one = _marks(points, numbers, target.shape, target.strides, target.dtype)
        set_at(target.address, offsets, one)
    else:
        set_points(target, points(*numbers), 1)
    return target.result


@functools.lru_cache(maxsize=32)
def _marks(
    points: Callable[..., tuple[Any, ...]], numbers: Sizes, shape: Sizes, strides: Sizes | None, dtype: str
) -> tuple[Any, np.ndarray, int]:
    itemsize = dtypes.NUMPY_DTYPES[dtype].itemsize
    indices = _inside(tuple(slice(0, size) for size in shape), points(*numbers))
    offsets = np.dot(strides or row_major(shape, itemsize), indices).astype(np.int64)
    return backends.load("cpu.points").setting_kernel(itemsize), offsets, pattern_of(1, dtype)


def _inside(box: tuple[slice, ...], indices: tuple[Any, ...]) -> tuple[np.ndarray, ...]:
    """Those in a box, counted from its corner."""
    moved = [index - part.start for index, part in zip(np.broadcast_arrays(*indices), box, strict=True)]
    inside = np.all([(i >= 0) & (i < part.stop - part.start) for i, part in zip(moved, box, strict=True)], 0)
    return tuple(index[inside] for index in moved)


def store_rounded(target: Target, values: Array) -> Array:
    """Write values of the whole tensor's shape, from any library or device, with one rounding."""
    if holds_elements(target):
        held = as_array(target.array)
        if is_dtensor(values):
            values = values.to_local()
        elif values.shape != held.shape:
            values = values[(*held_box(target), ...)]
        if is_tensor(held) and target.backend == "cpu" and isinstance(values, np.ndarray):
            held = _as_numpy(target)  # Or torch's threads would wake, and spin beside the next QR's.
        values = to_torch(values) if is_tensor(held) else to_numpy(values)
        if values.device == held.device:
            cast(values, out=held)
        else:
            for box, _ in pieces(held.shape, START, _PIECE):
                held[box].copy_(cast(values[box], target.dtype))
    return target.written()


def _as_numpy(target: Target) -> np.ndarray:
    """`Tensor.numpy` would pin the storage's size, and NumPy 2.0's DLPack views are read-only."""
    start, stop = target.extent()
    memory = memoryview((ctypes.c_char * (stop - start)).from_address(start))
    return np.ndarray(target.shape, dtypes.NUMPY_DTYPES[target.dtype], memory, strides=target.strides)
