"""The cells in which samples are counted: one for each finite 16-bit value, or bins for wider formats."""

import functools
import math

import numpy as np
from numpy.typing import ArrayLike

from conformance.oracle.distributions import Distribution, reach
from conformance.oracle.formats import Format


class Grid:
    """Cell k holds the ordinals from `starts[k]` up to the next start. Cell `size` is for the non-finite."""

    def __init__(self, format: Format, starts: np.ndarray) -> None:
        self.format = format
        self.starts = starts
        self.size = len(starts)
        self.values = format.value(starts)
        previous = format.value(starts[1:] - 1)
        # Cell k receives the real numbers from edges[k] to edges[k + 1].
        self.edges = {
            "nearest": _unbounded(previous / 2 + self.values[1:] / 2),
            "down": _unbounded(self.values[1:]),
            "toward zero": _unbounded(np.where(starts[1:] > 0, self.values[1:], previous)),
        }

    def cell(self, ordinals: ArrayLike) -> np.ndarray:
        """The cells of ordinals, with infinities in the outermost ones."""
        return np.maximum(np.searchsorted(self.starts, ordinals, side="right") - 1, 0)

    def inside(self, distribution: Distribution) -> slice:
        """The cells within the distribution's bounds."""
        first, last = self.format.inside(distribution.low, distribution.high, distribution.closed)
        return slice(int(self.cell(first)), int(self.cell(last)) + 1) if first <= last else slice(0, 0)

    def cells(self, x: np.ndarray) -> np.ndarray:
        """The cell of each sample, as uint16."""
        return self._cell_of_pattern.take(self.format.bits(x))

    def count(self, x: np.ndarray) -> np.ndarray:
        patterns = np.bincount(self.format.bits(x), minlength=2**16)
        return np.bincount(self._cell_of_pattern, patterns).astype(np.int64)

    @functools.cached_property
    def _cell_of_pattern(self) -> np.ndarray:
        ordinals = self.format.ordinals(self.format.patterns())
        return np.where(np.abs(ordinals) > self.format.top, self.size, self.cell(ordinals)).astype(np.uint16)


class Bins(Grid):
    """Some 2^15 bins of equal width, split at the bounds so that values outside them are counted exactly."""

    def __init__(self, format: Format, distribution: Distribution) -> None:
        low, high = np.clip(reach(distribution, 1e-30), -format.largest, format.largest)
        far = format.floor(max(abs(low), abs(high)))
        step = float(format.value(far) - format.value(far - 1))
        self._width = 2.0 ** math.ceil(math.log2(max((high - low) / 2**15, 2 * step)))
        self._first, self._last = math.ceil(low / self._width), math.floor(high / self._width)
        regular = format.floor(np.arange(self._first, self._last + 1) * self._width)
        splits: set[int] = set()
        for bounds in (distribution.low, distribution.high), rounded_bounds(distribution, format):
            for closed in (False, True):
                first, last = format.inside(*bounds, closed)
                splits |= {first, last + 1}
        self._splits = format.value(
            np.setdiff1d([s for s in splits if abs(s) < format.top], regular).astype(int)
        )
        super().__init__(format, np.sort(np.r_[-format.top, regular, format.floor(self._splits)]))

    def cells(self, x: np.ndarray) -> np.ndarray:
        finite = np.isfinite(x)
        wide = np.where(finite, x, 0).astype(np.float64)
        ends = (self._first - 1) * self._width, self._last * self._width
        held = np.clip(wide, *ends)
        steps = np.floor(held / self._width)
        steps -= (steps == 0) & (held < 0)  # The division may underflow.
        cells = (steps - (self._first - 1)).astype(np.uint16)
        for split in self._splits:
            cells += wide >= split
        cells[~finite] = self.size
        return cells

    def count(self, x: np.ndarray) -> np.ndarray:
        return np.bincount(self.cells(x), minlength=self.size + 1)


def grid_for(format: Format, distribution: Distribution) -> Grid:
    return every_value(format) if format.width == 16 else Bins(format, distribution)


@functools.cache
def every_value(format: Format) -> Grid:
    return Grid(format, np.arange(-format.top, format.top + 1))


def rounded_bounds(distribution: Distribution, format: Format) -> tuple[float, float]:
    return format.rounded(distribution.low), format.rounded(distribution.high)


def _unbounded(edges: np.ndarray) -> np.ndarray:
    return np.r_[-np.inf, edges, np.inf]
