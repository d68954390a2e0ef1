"""Evenly spaced flat positions that hold one value."""

import math
from typing import NamedTuple

import numpy as np

from impl.core import arguments
from impl.core.layout import reach
from impl.ops.constant import pattern_of
from impl.ops.parameters import refuse_derivative
from impl.ops.scatter import set_points
from impl.ops.target import Target

_PIECE = 1 << 13


class Diagonal(NamedTuple):
    positions: range
    """Counted from the start of the whole draw."""
    offset: int
    pattern: int

    def write(self, target: Target) -> None:
        """Set the positions that fall in the part of the array that `target` holds."""
        if not target.backend:
            return
        shape, first, step = target.view.shape, target.indexing.first, self.positions.step
        stop = min(first + reach(shape, target.indexing.steps(shape))[1] + 1, self.positions.stop)
        near = range(first + -first % step - self.offset, stop - self.offset, step)
        for start in range(0, len(near), _PIECE):
            flat = np.fromiter(near[start : start + _PIECE], np.int64)
            set_points(target, np.unravel_index(flat, target.result.shape) if shape else (), self.pattern)


def checked_diagonal(target: Target, offset: int, count: int, step: int, value: float) -> Diagonal:
    count = arguments.integer("diag_num", count, low=0)
    period = arguments.integer("diag_step", step, low=0) + 1
    refuse_derivative("diag_val", value)
    pattern = pattern_of(value, target.view.dtype, "diag_val")
    size = int(offset) + math.prod(target.result.shape)
    if (count - 1) * period >= size:
        raise ValueError(f"diag_num={count} with diag_step={step} does not fit in {size} elements")
    return Diagonal(range(0, count * period, period), int(offset), pattern)
