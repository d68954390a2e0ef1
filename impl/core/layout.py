"""Where the elements of an array lie, in memory and in the random stream. Strides in memory count bytes."""

import functools
import itertools
import math
import operator
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from impl.core.types import Sizes


class StreamIndexing(NamedTuple):
    """The stream index of element `i` is `first + sum(i * strides)`; without `strides`, row-major.

    A shard has the strides of its whole tensor. `rows` (contiguous int64) renumbers the first axis.
    """

    first: int = 0
    strides: Sizes | None = None
    rows: np.ndarray | None = None

    def steps(self, shape: Sizes) -> Sizes:
        return self.strides or row_major(shape)


START = StreamIndexing()


class Span(NamedTuple):
    """The first byte that an array uses, and the one after its last."""

    start: int
    stop: int

    @staticmethod
    def of(address: int, shape: Sizes, strides: Sizes, itemsize: int) -> "Span":
        if 0 in shape:
            return Span(address, address)
        backwards, forwards = reach(shape, strides)
        return Span(address + backwards, address + forwards + itemsize)

    def meets(self, other: "Span") -> bool:
        return self.start < other.stop and other.start < self.stop


@functools.lru_cache(maxsize=256)
def byte_strides_of(strides: Sizes, itemsize: int) -> Sizes:
    return tuple(stride * itemsize for stride in strides)


@functools.lru_cache(maxsize=256)
def reach(shape: Sizes, strides: Sizes) -> tuple[int, int]:
    """How far the elements lie behind the first one, and ahead of it."""
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return sum(min(each, 0) for each in reaches), sum(max(each, 0) for each in reaches)


def memory_order(strides: Sizes) -> list[int]:
    """The axes from the widest stride down."""
    return sorted(range(len(strides)), key=lambda axis: -abs(strides[axis]))


@functools.lru_cache(maxsize=256)
def row_major(shape: Sizes, unit: int = 1) -> Sizes:
    return tuple(itertools.accumulate(reversed(shape), operator.mul, initial=unit))[-2::-1]


def merged_axes(shape: Sizes, *stride_sets: Sizes) -> list[Sizes]:
    """(size, stride, ...) of the fewest axes that walk each set of strides in the same order."""
    axes: list[Sizes] = []
    for size, *strides in zip(shape, *stride_sets, strict=True):
        if size == 1:
            continue
        if axes and axes[-1][1:] == tuple(size * stride for stride in strides):
            size *= axes.pop()[0]
        axes.append((size, *strides))
    return axes


def pieces(
    shape: Sizes, indexing: StreamIndexing, limit: int
) -> Iterator[tuple[tuple[slice, ...], StreamIndexing]]:
    """Cut a target into boxes of at most `limit` elements, each with its own indexing."""
    if math.prod(shape) <= limit:
        yield (), indexing
        return
    steps, inner = indexing.steps(shape), row_major(shape)
    lengths = [max(limit // elements, 1) for elements in inner]
    for corner in itertools.product(*map(range, itertools.repeat(0), shape, lengths)):
        box = tuple(slice(start, start + length) for start, length in zip(corner, lengths, strict=True))
        rows = None if indexing.rows is None else indexing.rows[box[0]]
        moved = sum(itertools.islice(map(operator.mul, corner, steps), rows is not None, None))
        yield box, StreamIndexing(indexing.first + moved, indexing.strides and steps, rows)


@functools.lru_cache(maxsize=256)
def overlaps_itself(shape: Sizes, strides: Sizes, itemsize: int) -> bool:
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
