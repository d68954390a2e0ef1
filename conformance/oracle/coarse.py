"""A law seen through a few hundred equal cells: cheap, and blind to how the values were rounded."""

from dataclasses import dataclass

import numpy as np

from conformance.oracle.distributions import Distribution, reach
from conformance.oracle.formats import Format

CELLS = 255
GROSS = 2.0**-6
"""A CDF that is further off than this is grossly wrong."""
NEVER = 1e-19
"""A tail that all the draws of a run together do not reach."""


@dataclass(frozen=True)
class CoarseLaw:
    """Cell k starts at `start + k * width`. The outermost cells go on to `least` and `most`."""

    start: float
    width: float
    probabilities: np.ndarray
    least: float
    most: float
    tolerance: float = GROSS
    """How far the CDF of any sampler that is not grossly wrong may be from that of `probabilities`."""
    discrete: bool = False
    """Only the cells' starts are possible."""

    @classmethod
    def of(cls, distribution: Distribution, format: Format) -> "CoarseLaw":
        edges, width = np.linspace(*reach(distribution, 1e-4), CELLS + 1, retstep=True)
        probabilities = distribution.mass(np.r_[-np.inf, edges[1:-1]], np.r_[edges[1:-1], np.inf])
        steps = np.abs(edges[1:]) * 2.0**-format.fraction_bits
        least, most = reach(distribution, NEVER)
        # A value that is rounded past a bound is the business of the checks on ranges.
        least -= abs(least) * GROSS + width * 1e-6
        most += abs(most) * GROSS + width * 1e-6
        return cls(edges[0], width, probabilities, least, most, GROSS + np.max(probabilities * steps / width))

    @classmethod
    def among(cls, count: int, start: float = 0, step: float = 1) -> "CoarseLaw":
        """So many equally likely values, `step` apart."""
        cells, last = min(count, CELLS), start + (count - 1) * step
        return cls(
            start, step * count / cells, np.full(cells, 1 / cells), start, last, discrete=cells == count
        )

    @property
    def values(self) -> np.ndarray:
        return self.start + self.width * np.arange(len(self.probabilities))

    @property
    def ceiling(self) -> float:
        """No cell is likelier than this."""
        return float(self.probabilities.max()) + 2 * self.tolerance

    def cells(self, x: np.ndarray) -> np.ndarray:
        """The cell of each value, as uint8. An impossible value gets `CELLS`."""
        with np.errstate(all="ignore"):
            place = x.astype(np.float32)
            possible = (place >= np.float32(self.least)) & (place <= np.float32(self.most))
            place -= np.float32(self.start)
            place /= np.float32(self.width)
            cells = place.clip(0, len(self.probabilities) - 1).astype(np.uint8)
        if self.discrete:
            possible &= cells == place
        cells[~possible] = CELLS
        return cells
