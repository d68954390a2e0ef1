"""Which elements of a storage a tensor uses."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from impl.layout import row_major


class Extent(NamedTuple):
    """`offset` and `strides` count bytes, so that views of other dtypes compare."""

    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int

    @classmethod
    def of(cls, tensor: Any) -> "Extent":
        shape, unit = tuple(tensor.shape), tensor.itemsize
        if str(tensor.layout) != "torch.strided":
            return cls(0, shape, row_major(shape, unit), unit)
        return cls(
            tensor.storage_offset() * unit, shape, tuple(step * unit for step in tensor.stride()), unit
        )

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.itemsize

    @property
    def stop(self) -> int:
        reach = sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))
        return self.offset + reach + self.itemsize if self.nbytes else self.offset

    def spans(self, other: "Extent") -> bool:
        return self.offset <= other.offset and other.stop <= self.stop

    def covers(self, other: "Extent") -> bool:
        """True is certain. False only means that it is not plain to see."""
        return self == other or (self.stop - self.offset == self.nbytes and self.spans(other))

    def meets(self, other: "Extent") -> bool:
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


_ORIGIN = np.empty(1, np.uint8)
