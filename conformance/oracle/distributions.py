"""The continuous distributions, before any rounding."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

PARAMETERS = {
    "uniform": ("low", "high"),
    "normal": ("mean", "std"),
    "truncated_normal": ("mean", "std", "low", "high"),
}
_LOG_ROOT_TAU = math.log(math.tau) / 2


@dataclass(frozen=True)
class Uniform:
    low: float = 0.0
    high: float = 1.0
    closed: bool = False
    """Whether `high` itself may be drawn."""

    def __post_init__(self) -> None:
        if not (self.low < self.high and math.isfinite(self.high - self.low)):
            raise ValueError(
                f"low and high must be finite, with low < high, got low={self.low}, high={self.high}"
            )

    def __str__(self) -> str:
        return f"uniform on {interval(self)}"

    @property
    def tolerance(self) -> float:
        """How far correct float32 arithmetic, on a source of 24 bits, may move the CDF."""
        return 2.0**-22 * max(1, max(abs(self.low), abs(self.high)) / (self.high - self.low))

    def mass(self, start: ArrayLike, stop: ArrayLike) -> np.ndarray:
        return (np.clip(stop, self.low, self.high) - np.clip(start, self.low, self.high)) / (
            self.high - self.low
        )

    def quantile(self, u: ArrayLike) -> np.ndarray:
        return self.low + np.asarray(u) * (self.high - self.low)

    def upper_quantile(self, tail: float) -> float:
        return self.high - tail * (self.high - self.low)

    def standard(self) -> tuple["Uniform", float, float]:
        """A standard distribution, and the shift and scale that turn it into this one."""
        return Uniform(), self.low, self.high - self.low


@dataclass(frozen=True)
class Normal:
    """A normal distribution, truncated to [low, high]. The window may lie far out in one tail."""

    mean: float = 0.0
    std: float = 1.0
    low: float = -math.inf
    high: float = math.inf
    closed: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not math.isfinite(self.mean):
            raise ValueError(f"mean must be finite, got {self.mean}")
        if not 0 < self.std < math.inf:
            raise ValueError(f"std must be positive and finite, got {self.std}")
        if not self.low < self.high:
            raise ValueError(f"low must be less than high, got low={self.low}, high={self.high}")

    def __str__(self) -> str:
        name = f"normal with mean {self.mean:.6g} and std {self.std:.6g}"
        return f"{name}, truncated to {interval(self)}" if is_bounded(self) else name

    @cached_property
    def tolerance(self) -> float:
        """As for `Uniform`. Float32's error grows with the size of the values against their spread."""
        mode = min(max(self.mean, self.low), self.high)
        peak = math.exp(-(self._z(mode) ** 2) / 2 - self._log_window) / self.std
        return 2.0**-20 * max(1, max(abs(self.mean), abs(mode)) * peak)

    def mass(self, start: ArrayLike, stop: ArrayLike) -> np.ndarray:
        start, stop = np.clip(start, self.low, self.high), np.clip(stop, self.low, self.high)
        return np.exp(self._log_mass(start, stop) - self._log_window)

    def quantile(self, u: ArrayLike) -> np.ndarray:
        # Each value comes from the smaller of its two tails, where the logarithm keeps every digit.
        with np.errstate(divide="ignore"):
            below = np.logaddexp(special.log_ndtr(self._z(self.low)), np.log(u) + self._log_window)
            above = np.logaddexp(
                special.log_ndtr(-self._z(self.high)), np.log1p(np.negative(u)) + self._log_window
            )
        z = np.copysign(special.ndtri_exp(np.minimum(below, above)), below - above)
        return np.clip(self.mean + self.std * z, self.low, self.high)

    def upper_quantile(self, tail: float) -> float:
        return -float(Normal(-self.mean, self.std, -self.high, -self.low).quantile(tail))

    def standard(self) -> tuple["Normal", float, float]:
        return Normal(0, 1, float(self._z(self.low)), float(self._z(self.high))), self.mean, self.std

    def _z(self, x: ArrayLike) -> np.ndarray:
        return (np.asarray(x) - self.mean) / self.std

    @cached_property
    def _log_window(self) -> float:
        return float(self._log_mass(np.float64(self.low), np.float64(self.high)))

    def _log_mass(self, start: ArrayLike, stop: ArrayLike) -> np.ndarray:
        with np.errstate(
            all="ignore"
        ):  # Both forms are computed everywhere, and each has places where it fails.
            a, b, width = self._z(start), self._z(stop), np.subtract(stop, start) / self.std
            outer, inner = special.log_ndtr(np.minimum(a, -b)), special.log_ndtr(np.minimum(b, -a))
            wide = np.where(inner > outer, inner + np.log(-np.expm1(outer - inner)), -np.inf)
            middle = a + width / 2
            narrow = np.log(width) - middle**2 / 2 - _LOG_ROOT_TAU + np.log1p(width**2 * (middle**2 - 1) / 24)
            return np.where((width > 0) & (width * np.maximum(1, np.abs(middle)) < 2e-3), narrow, wide)


@dataclass(frozen=True)
class Gamma:
    alpha: float
    beta: float = 1.0
    low: float = 0.0
    high: float = math.inf
    closed: ClassVar[bool] = True
    tolerance: ClassVar[float] = 2.0**-20

    def mass(self, start: ArrayLike, stop: ArrayLike) -> np.ndarray:
        below = [special.gammainc(self.alpha, self.beta * np.maximum(x, 0)) for x in (start, stop)]
        return np.maximum(below[1] - below[0], 0)

    def quantile(self, u: ArrayLike) -> np.ndarray:
        return special.gammaincinv(self.alpha, u) / self.beta

    def upper_quantile(self, tail: float) -> float:
        return float(special.gammainccinv(self.alpha, tail)) / self.beta

    def standard(self) -> tuple["Gamma", float, float]:
        return Gamma(self.alpha), 0.0, 1 / self.beta


Distribution = Uniform | Normal | Gamma


def is_bounded(distribution: Distribution) -> bool:
    return math.isfinite(distribution.low) or math.isfinite(distribution.high)


def interval(distribution: Distribution) -> str:
    return f"[{distribution.low:.6g}, {distribution.high:.6g}{']' if distribution.closed else ')'}"


def reach(distribution: Distribution, tail: float) -> tuple[float, float]:
    """The points beyond which each tail holds the probability `tail`."""
    return float(distribution.quantile(tail)), distribution.upper_quantile(tail)


def named(name: str, **parameters: float) -> Distribution:
    """The distribution of the sampler `name` with these keywords, and that sampler's defaults."""
    if name not in PARAMETERS:
        raise ValueError(f"distribution must be one of {', '.join(PARAMETERS)}, got {name!r}")
    for keyword, value in parameters.items():
        if keyword not in PARAMETERS[name]:
            raise TypeError(f"{name} takes {', '.join(PARAMETERS[name])}, got {keyword}={value!r}")
    if name == "uniform":
        return Uniform(parameters.get("low", 0.0), parameters.get("high", 1.0))
    whole = Normal(parameters.get("mean", 0.0), parameters.get("std", 1.0))
    if name == "normal":
        return whole
    low, high = whole.mean - 2 * whole.std, whole.mean + 2 * whole.std
    return replace(whole, low=parameters.get("low", low), high=parameters.get("high", high))
