"""Where a target's elements lie, in memory and in the stream."""

import ctypes
import functools
import itertools
import math
import operator
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from impl.interop import Array

# What NumPy's inline `PyArray_DATA` reads, and so part of its ABI. `array.ctypes.data` takes a microsecond.
_DATA_FIELD = object.__basicsize__
_pointer_at = ctypes.c_void_p.from_address


class View:
    """The memory of an array or a tensor. `strides` are in bytes, or None if it is contiguous."""

    __slots__ = ("address", "array", "itemsize", "shape", "size", "strides")

    def __init__(self, array: Array, addressable: bool = True) -> None:
        self.array = array
        self.itemsize: int = array.itemsize
        self.shape: tuple[int, ...] = array.shape
        self.strides: tuple[int, ...] | None
        if isinstance(array, np.ndarray):
            self.address: int = _pointer_at(id(array) + _DATA_FIELD).value or 0
            self.size: int = array.size
            self.strides = None if array.flags.c_contiguous else array.strides
        else:
            self.address = array.data_ptr() if addressable else 0
            self.size = array.numel()
            self.strides = (
                None if array.is_contiguous() else tuple([s * self.itemsize for s in array.stride()])
            )

    def byte_strides(self) -> tuple[int, ...]:
        return self.strides or row_major(self.shape, self.itemsize)

    def extent(self) -> tuple[int, int]:
        """The first address that it uses, and the one after its last."""
        if self.strides is None:
            return self.address, self.address + self.size * self.itemsize
        backwards, forwards = _reach(self.shape, self.strides)
        return self.address + backwards, self.address + forwards + self.itemsize

    def meets(self, other: "View") -> bool:
        """Whether their extents share an address."""
        (start, stop), (other_start, other_stop) = self.extent(), other.extent()
        return start < other_stop and other_start < stop


class Place(NamedTuple):
    """The stream index of element `i` is `first + sum(i * strides)`; without `strides`, row-major.

    A shard has the strides of its whole tensor. `rows` (contiguous int64) renumbers the first axis.
    """

    first: int = 0
    strides: tuple[int, ...] | None = None
    rows: np.ndarray | None = None


START = Place()


@functools.lru_cache(maxsize=256)
def _reach(shape: tuple[int, ...], strides: tuple[int, ...]) -> tuple[int, int]:
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)


@functools.lru_cache(maxsize=256)
def row_major(shape: tuple[int, ...], unit: int = 1) -> tuple[int, ...]:
    return tuple(itertools.accumulate(reversed(shape), operator.mul, initial=unit))[-2::-1]


def index_strides(shape: tuple[int, ...], place: Place) -> tuple[int, ...]:
    return place.strides or row_major(shape)


def merged_axes(shape: tuple[int, ...], *stride_sets: tuple[int, ...]) -> list[tuple[int, ...]]:
    """(size, stride, ...) of the fewest axes that walk each set of strides in the same order."""
    axes: list[tuple[int, ...]] = []
    for size, *strides in zip(shape, *stride_sets, strict=True):
        if size == 1:
            continue
        if axes and axes[-1][1:] == tuple(size * stride for stride in strides):
            size *= axes.pop()[0]
        axes.append((size, *strides))
    return axes


def pieces(shape: tuple[int, ...], place: Place, limit: int) -> Iterator[tuple[tuple[slice, ...], Place]]:
    """Cut a target into boxes of at most `limit` elements, each with its own place."""
    if math.prod(shape) <= limit:
        yield (), place
        return
    steps, inner = index_strides(shape, place), row_major(shape)
    lengths = [max(limit // elements, 1) for elements in inner]
    for corner in itertools.product(*map(range, itertools.repeat(0), shape, lengths)):
        box = tuple(slice(start, start + length) for start, length in zip(corner, lengths, strict=True))
        rows = None if place.rows is None else place.rows[box[0]]
        moved = sum(itertools.islice(map(operator.mul, corner, steps), rows is not None, None))
        yield box, Place(place.first + moved, place.strides and steps, rows)


def overlaps_itself(view: View) -> bool:
    return view.strides is not None and view.size > 0 and _overlaps(view.shape, view.strides, view.itemsize)


@functools.lru_cache(maxsize=256)
def _overlaps(shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int) -> bool:
    axes = sorted((abs(stride), size) for size, stride in zip(shape, strides, strict=True) if size > 1)
    reach = itemsize
    for stride, size in axes:
        if stride < reach:
            return _interleaved_axes_collide(axes, itemsize)
        reach += (size - 1) * stride
    return False


def _interleaved_axes_collide(axes: list[tuple[int, int]], itemsize: int) -> bool:
    """Two elements collide only if they do so with one at 0 on the first axis where they differ."""
    strides, shape = zip(*axes, strict=True)
    addresses = np.lib.stride_tricks.as_strided(np.empty(1, f"u{itemsize}"), shape, strides)
    try:
        while addresses.ndim:
            if np.shares_memory(addresses[:1], addresses[1:], max_work=100_000):  # type: ignore[arg-type]
                return True
            addresses = addresses[0, ...]
    except np.exceptions.TooHardError:
        return True
    return False
