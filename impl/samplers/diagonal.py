"""Evenly spaced flat positions that hold one value."""

import math
from typing import Any, NamedTuple

import numpy as np

from impl import arguments, backends
from impl.formats import FORMATS
from impl.interop import Array, import_torch
from impl.layout import index_strides
from impl.targets import Target

_PIECE = 1 << 13


class Diagonal(NamedTuple):
    positions: range
    pattern: int

    def write(self, target: Target) -> Array:
        """Set the positions that fall in the part of the array that `target` holds."""
        step = self.positions.step
        if not target.backend or not target.size:
            return target.result
        shape = target.shape or (1,)
        strides = index_strides(shape, target.place)
        reach = sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
        first = target.place.first
        near = range(-first % step, min(self.positions.stop - first, reach + 1), min(step, reach + 1))
        for start in range(0, len(near), _PIECE):
            piece = near[start : start + _PIECE]
            rest, coordinates = np.arange(piece.start, piece.stop, piece.step), []
            for stride in strides:
                coordinate, rest = np.divmod(rest, stride)
                coordinates.append(coordinate)
            inside = np.all([c < size for c, size in zip(coordinates, shape, strict=True)], axis=0)
            self._set(target.array, [coordinate[inside] for coordinate in coordinates])
        return target.result

    def _set(self, array: Array, coordinates: list[np.ndarray]) -> None:
        patterns = np.full(len(coordinates[0]), self.pattern, f"u{array.itemsize}").view(f"i{array.itemsize}")
        if isinstance(array, np.ndarray):
            np.atleast_1d(array).view(patterns.dtype)[tuple(coordinates)] = patterns
            return
        upload = backends.load("host_copy").upload
        *indices, values = (upload(host, array.device) for host in (*coordinates, patterns))
        import_torch().atleast_1d(array.detach())[tuple(indices)] = values.view(array.dtype)


def checked_diagonal(target: Target, offset: Any, count: Any, step: Any, value: Any) -> Diagonal:
    count = arguments.integer("diag_num", count, low=0)
    period = arguments.integer("diag_step", step, low=0) + 1
    fmt, value = FORMATS[target.dtype], arguments.number("diag_val", value)
    if math.isfinite(value):
        arguments.check_fits("diag_val", value, fmt)
    size = int(offset) + math.prod(target.result.shape)
    if (count - 1) * period >= size:
        raise ValueError(f"diag_num={count} with diag_step={step} does not fit in {size} elements")
    return Diagonal(range(0, count * period, period), fmt.encode(value))
