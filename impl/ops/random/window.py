"""A normal law cut to a window, and its inverse CDF in float64."""

import math
from typing import NamedTuple

import numpy as np

from impl.core.first_use import import_module

_ROOT_HALF = math.sqrt(0.5)
_FARTHEST = 1e100


class Window(NamedTuple):
    mean: float
    std: float
    low: float
    high: float

    @property
    def anchor(self) -> float:
        """The point of the window that is nearest the mean."""
        return min(max(self.mean, self.low), self.high)

    @property
    def distance(self) -> float:
        """From the mean to the anchor, in sigmas, kept where its square is finite."""
        return min(max((self.anchor - self.mean) / self.std, -_FARTHEST), _FARTHEST)

    def quantile(self, below: np.ndarray, above: np.ndarray) -> np.ndarray:
        """The values with these shares of the mass below and above them."""
        if self.anchor == self.mean:
            lower, upper = (self.low - self.mean) / self.std, (self.high - self.mean) / self.std
            return self.mean + self.std * _around_mean(lower, upper, below, above)
        width = (self.high - self.low) / self.std
        if self.anchor == self.low:
            return self.low + self.std * _into_tail(self.distance, width, below, above)
        return self.high - self.std * _into_tail(-self.distance, width, above, below)


def _around_mean(lower: float, upper: float, below: np.ndarray, above: np.ndarray) -> np.ndarray:
    special = import_module("scipy.special")  # Slow to import, and few calls need it.
    left, right = special.erf(lower * _ROOT_HALF), special.erf(upper * _ROOT_HALF)
    if upper - lower < 1:
        return special.erfinv(left * above + right * below) / _ROOT_HALF
    mass = (right - left) / 2
    under, over = special.ndtr(lower) + below * mass, special.ndtr(-upper) + above * mass
    return np.copysign(special.ndtri(np.minimum(under, over)), under - over)


def _into_tail(start: float, width: float, near: np.ndarray, far: np.ndarray) -> np.ndarray:
    """Sigmas past `start`, for a window that begins there and leads away from the mean."""
    special = import_module("scipy.special")
    if start < 30 and width > 1e-3:
        beyond = special.ndtr(-start - width)
        return -special.ndtri(beyond + far * (special.ndtr(-start) - beyond)) - start

    # The hazard is almost straight over a narrow or far window, so Simpson's rule integrates it.
    def hazard(t: np.ndarray | float) -> np.ndarray:
        return math.sqrt(2 / math.pi) / special.erfcx((start + t) * _ROOT_HALF)

    def integral(t: np.ndarray | float) -> np.ndarray:
        return t / 6 * (hazard(0) + 4 * hazard(t / 2) + hazard(t))

    whole = float(integral(min(width, 2)))
    lost = near * -math.expm1(-whole)
    wanted = np.where(lost < 0.5, -np.log1p(-lost.clip(max=0.5)), -np.log(far + near * math.exp(-whole)))
    t = wanted / hazard(0)
    for _ in range(3):
        t = t - (integral(t) - wanted) / hazard(t)
    return t
