"""Counts of samples, gathered a chunk at a time, beside the laws that they might follow."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from conformance.oracle.distributions import Distribution
from conformance.oracle.formats import FORMATS
from conformance.oracle.grid import grid_for
from conformance.oracle.laws import Law, legitimate_laws
from conformance.stats.comparison import Comparison

BLOCK = 2**18


class Histogram:
    """Memory does not grow with the number of samples. `own_law` allows nearest with clamp alone."""

    def __init__(self, distribution: Distribution, dtype: str, *, own_law: bool = False) -> None:
        self.distribution = distribution
        self.grid = grid_for(FORMATS[dtype], distribution)
        self.own_law = own_law
        self.counts = np.zeros(self.grid.size, np.int64)
        self.not_finite = 0
        self.nearest = next(legitimate_laws(distribution, self.grid))

    def add(self, x: np.ndarray) -> None:
        flat = x.reshape(-1)
        for start in range(0, flat.size, BLOCK):
            counts = self.grid.count(flat[start : start + BLOCK])
            self.counts += counts[:-1]
            self.not_finite += int(counts[-1])

    @property
    def n(self) -> int:
        """The number of finite samples."""
        return int(self.counts.sum())

    def laws(self) -> Iterator[Law]:
        """The legitimate laws. Most samples fit the first, so the others are computed on demand."""
        yield self.nearest
        yield from self._other_laws

    def against(self, law: Law) -> Comparison:
        used = np.flatnonzero((self.counts > 0) | (law.probabilities > 0))
        cells = slice(max(used[0] - 1, 0), used[-1] + 2)
        values, tolerance = self.grid.values[cells], self.distribution.tolerance
        return Comparison(
            values,
            self.counts[cells],
            law.probabilities[cells],
            tolerance,
            binned=self.grid.format.width > 16,
        )

    @cached_property
    def _other_laws(self) -> list[Law]:
        return [] if self.own_law else list(legitimate_laws(self.distribution, self.grid))[1:]
