"""Where a target's elements lie, in memory and in the stream."""

import ctypes
import functools
import itertools
import math
import operator
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from impl.interop import Array

# What NumPy's inline `PyArray_DATA` reads, and so part of its ABI. `array.ctypes.data` takes a microsecond.
ARRAY_FIELDS = object.__basicsize__
_word_at = ctypes.c_size_t.from_address


Sizes: TypeAlias = tuple[int, ...]
Memory: TypeAlias = tuple[Array, str, int, int, int, tuple[int, ...] | None]
"""A `View` as a tuple, which is cheaper to make: array, dtype, itemsize, address, size, strides."""

ARRAY, DTYPE = 0, 1


def address_of(array: np.ndarray) -> int:
    return _word_at(id(array) + ARRAY_FIELDS).value


class View:
    """The memory of an array or a tensor. `strides` are in bytes, or None if it is contiguous."""

    __slots__ = ("address", "array", "dtype", "itemsize", "size", "strides")

    dtype: str
    """Set only by those who have looked it up."""

    def __init__(self, array: Array, addressable: bool = True) -> None:
        self.array = array
        self.itemsize: int = array.itemsize
        self.strides: tuple[int, ...] | None
        if isinstance(array, np.ndarray):
            self.address: int = address_of(array)
            self.size: int = array.size
            self.strides = None if array.flags.c_contiguous else array.strides
        else:
            self.address = array.data_ptr() if addressable else 0
            self.size = array.numel()
            self.strides = None if array.is_contiguous() else byte_strides_of(array.stride(), self.itemsize)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    def byte_strides(self) -> tuple[int, ...]:
        return self.strides or row_major(self.shape, self.itemsize)

    def extent(self) -> tuple[int, int]:
        """The first address that it uses, and the one after its last."""
        if self.strides is None:
            return self.address, self.address + self.size * self.itemsize
        backwards, forwards = reach(self.shape, self.strides)
        return self.address + backwards, self.address + forwards + self.itemsize

    def meets(self, other: "View") -> bool:
        """Whether their extents share an address."""
        if self.strides is other.strides is None:
            return -other.size * other.itemsize < other.address - self.address < self.size * self.itemsize
        (start, stop), (other_start, other_stop) = self.extent(), other.extent()
        return start < other_stop and other_start < stop


class KnownView(View):
    __slots__ = ()

    def __init__(self, memory: Memory) -> None:
        self.array, self.dtype, self.itemsize, self.address, self.size, self.strides = memory


class Place(NamedTuple):
    """The stream index of element `i` is `first + sum(i * strides)`; without `strides`, row-major.

    A shard has the strides of its whole tensor. `rows` (contiguous int64) renumbers the first axis.
    """

    first: int = 0
    strides: tuple[int, ...] | None = None
    rows: np.ndarray | None = None


START = Place()


@functools.lru_cache(maxsize=256)
def byte_strides_of(strides: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    return tuple(stride * itemsize for stride in strides)


@functools.lru_cache(maxsize=256)
def reach(shape: tuple[int, ...], strides: tuple[int, ...]) -> tuple[int, int]:
    """How far the elements lie behind the first one, and ahead of it."""
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return sum(min(each, 0) for each in reaches), sum(max(each, 0) for each in reaches)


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
    covered = itemsize
    for stride, size in axes:
        if stride < covered:
            return _interleaved_axes_collide(axes, itemsize)
        covered += (size - 1) * stride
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
