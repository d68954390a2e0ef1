"""Sets of bytes in one storage."""

import functools
from collections.abc import Callable

import numpy as np

from impl.core.layout import Span, memory_order, merged_axes
from impl.init.models.layouts import Layout


class Region:
    """`edges` are the starts and stops of its runs, in order. Most regions are one run."""

    __slots__ = ("edges",)

    def __init__(self, edges: np.ndarray) -> None:
        self.edges = edges

    @staticmethod
    def of(layout: Layout) -> "Region":
        first, outer_axes = _runs(layout)
        if not outer_axes:
            return first
        starts, length = first.edges[:1], first.edges[1] - first.edges[0]
        for size, stride in outer_axes:
            starts = np.add.outer(starts, np.arange(size) * stride).ravel()
        starts.sort()
        gaps = np.flatnonzero(np.diff(starts) > length)
        return Region(np.stack([starts[np.r_[0, gaps + 1]], starts[np.r_[gaps, -1]] + length], 1).ravel())

    def __bool__(self) -> bool:
        return bool(self.edges.size)

    def __or__(self, other: "Region") -> "Region":
        return other if self is other or not self else self._combined(other, np.logical_or)

    def __sub__(self, other: "Region") -> "Region":
        return EMPTY if self is other or not self else self._combined(other, np.greater)

    def meets(self, other: "Region") -> bool:
        if not (self and other and self._span().meets(other._span())):
            return False
        return self is other or bool(self._combined(other, np.logical_and))

    def covers(self, other: "Region") -> bool:
        return not other - self

    def _span(self) -> Span:
        return Span(self.edges[0], self.edges[-1])

    def _combined(self, other: "Region", rule: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> "Region":
        edges = np.sort(np.concatenate([self.edges, other.edges]), kind="stable")
        inside = rule(*(own.edges.searchsorted(edges, "right") & 1 for own in (self, other)))
        return Region(edges[np.diff(inside, prepend=False)])


EMPTY = Region(np.empty(0, np.int64))


@functools.lru_cache(maxsize=1024)
def _runs(layout: Layout) -> tuple[Region, list[tuple[int, int]]]:
    """The first run, and the sizes and strides by which it repeats."""
    itemsize = layout.dtype.itemsize
    if not layout.numel():
        return EMPTY, []
    order = [axis for axis in memory_order(layout.strides) if layout.strides[axis]]
    axes = merged_axes(*(tuple(sizes[axis] for axis in order) for sizes in (layout.shape, layout.strides)))
    length = axes.pop()[0] if axes and axes[-1][1] == 1 else 1
    first = _one_run(layout.offset * itemsize, length * itemsize)
    return first, [(size, step * itemsize) for size, step in axes]


@functools.lru_cache(maxsize=1024)
def _one_run(start: int, length: int) -> Region:
    return Region(np.array([start, start + length]))
