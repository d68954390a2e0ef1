"""Which elements of a storage a tensor uses."""

import functools
import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import torch

from impl.core.layout import byte_strides_of, reach, row_major


class Extent(NamedTuple):
    """`offset` and `strides` count bytes, so that views of other dtypes compare."""

    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int
    nbytes: int
    stop: int

    @staticmethod
    def of(tensor: Any, offset: int | None = None) -> "Extent":
        if tensor.layout is not torch.strided:
            return _extent(0, tensor.shape, row_major(tensor.shape), tensor.itemsize)
        offset = tensor.storage_offset() if offset is None else offset
        return _extent(offset, tensor.shape, tensor.stride(), tensor.itemsize)

    def spans(self, other: "Extent") -> bool:
        return self.offset <= other.offset and other.stop <= self.stop

    def covers(self, other: "Extent") -> bool:
        """True is certain. False only means that it is not plain to see."""
        return self == other or (self.stop - self.offset == self.nbytes and self.spans(other))

    def meets(self, other: "Extent") -> bool:
        if self is other:
            return True
        if not (self.nbytes and other.nbytes):
            return self.spans(other) if self.nbytes == other.nbytes else False
        if self.stop <= other.offset or other.stop <= self.offset:
            return False
        return self.covers(other) or other.covers(self) or np.shares_memory(self._phantom(), other._phantom())

    def is_covered_by(self, parts: Collection["Extent"]) -> bool:
        if sum(part.nbytes for part in parts) < self.nbytes:
            return False
        extents = [self, *(part for part in parts if part.itemsize == self.itemsize)]
        start, unit = min(extent.offset for extent in extents), self.itemsize
        written = np.zeros((max(extent.stop for extent in extents) - start) // unit, bool)
        own, *others = (
            np.ndarray(
                e.shape, bool, written, (e.offset - start) // unit, [step // unit for step in e.strides]
            )
            for e in extents
        )
        for other in others:
            other[...] = True
        return bool(own.all())

    def _phantom(self) -> np.ndarray:
        """An array with these addresses, past a common origin, that must never be read."""
        start = np.lib.stride_tricks.as_strided(_ORIGIN, (2, self.itemsize), (self.offset, 1))[1]
        return np.lib.stride_tricks.as_strided(start, (*self.shape, self.itemsize), (*self.strides, 1))


@functools.lru_cache(maxsize=1024)
def _extent(offset: int, shape: tuple[int, ...], steps: tuple[int, ...], itemsize: int) -> Extent:
    start, strides, nbytes = offset * itemsize, byte_strides_of(steps, itemsize), math.prod(shape) * itemsize
    stop = start + reach(shape, strides)[1] + itemsize if nbytes else start
    return Extent(start, tuple(shape), strides, itemsize, nbytes, stop)


_ORIGIN = np.empty(1, np.uint8)
