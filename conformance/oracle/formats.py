"""Floating-point formats as integers, so that flush-to-zero cannot touch the oracle.

A value's *ordinal* is its signed position among the values of its format: 0 for both zeros, 1 for the
smallest subnormal, `top` for the largest finite value, `top + 1` for infinity and more for NaN.
"""

from dataclasses import dataclass

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Format:
    name: str
    dtype: np.dtype
    exponent_bits: int
    fraction_bits: int

    @property
    def width(self) -> int:
        return 1 + self.exponent_bits + self.fraction_bits

    @property
    def top(self) -> int:
        return ((2**self.exponent_bits - 1) << self.fraction_bits) - 1

    @property
    def largest(self) -> float:
        return float(self.value(self.top))

    @property
    def _least_exponent(self) -> int:
        return 2 - 2 ** (self.exponent_bits - 1)

    def bits(self, x: np.ndarray) -> np.ndarray:
        return x.view(f"u{self.width // 8}")

    def patterns(self) -> np.ndarray:
        """Every bit pattern of a 16-bit format, in the order of the bits."""
        return np.arange(2**16, dtype=np.uint16).view(self.dtype)

    def ordinals(self, x: np.ndarray) -> np.ndarray:
        signed = x.view(f"i{self.width // 8}").astype(np.int64)
        magnitude = signed & (2 ** (self.width - 1) - 1)
        return np.where(signed < 0, -magnitude, magnitude)

    def is_subnormal(self, x: np.ndarray) -> np.ndarray:
        magnitudes = np.abs(self.ordinals(x))
        return (magnitudes > 0) & (magnitudes < 2**self.fraction_bits)

    def value(self, ordinals: ArrayLike) -> np.ndarray:
        """The float64 value of each ordinal."""
        magnitude = np.abs(ordinals)
        finite = np.minimum(magnitude, self.top)
        binade = np.maximum((finite >> self.fraction_bits) - 1, 0)
        significand = (finite - (binade << self.fraction_bits)).astype(np.float64)
        value = np.ldexp(significand, (binade + self._least_exponent - self.fraction_bits).astype(np.int32))
        beyond = np.where(magnitude == self.top + 1, np.inf, np.nan)
        return np.copysign(np.where(magnitude > self.top, beyond, value), ordinals)

    def widen(self, x: np.ndarray) -> np.ndarray:
        """`x` in float64, with the signs of its zeros."""
        return np.copysign(self.value(self.ordinals(x)), x.view(f"i{self.width // 8}"))

    def pack(self, magnitudes: ArrayLike, negative: ArrayLike) -> np.ndarray:
        """The array with these unsigned ordinals and signs."""
        word = np.dtype(f"u{self.width // 8}")
        sign = np.asarray(negative).astype(word) << word.type(self.width - 1)
        return (np.asarray(magnitudes).astype(word) | sign).view(self.dtype)

    def split(self, x: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The ordinal at or below finite `abs(x)`, and the exact fraction of a step that is left over."""
        magnitude = np.abs(np.asarray(x, np.float64))
        exponent = np.frexp(np.maximum(magnitude, 2.0**self._least_exponent))[1] - 1
        fraction, whole = np.modf(np.ldexp(magnitude, self.fraction_bits - exponent))
        binade = exponent.astype(np.int64) - self._least_exponent
        return (binade << self.fraction_bits) + whole.astype(np.int64), fraction

    def nearest(self, x: ArrayLike) -> np.ndarray:
        """The ordinal nearest to finite `x`, ties to even. It may be that of an infinity."""
        below, fraction = self.split(x)
        magnitude = np.minimum(
            below + ((fraction > 0.5) | ((fraction == 0.5) & (below & 1 == 1))), self.top + 1
        )
        return np.where(np.signbit(x), -magnitude, magnitude)

    def floor(self, x: ArrayLike) -> np.ndarray:
        """The ordinal at or below finite `x`."""
        below, fraction = self.split(x)
        return np.clip(np.where(np.signbit(x), -below - (fraction > 0), below), -self.top - 1, self.top)

    def inside(self, low: float, high: float, closed: bool) -> tuple[int, int]:
        """The first and last finite ordinals from `low` up to `high`. If there is none, they are reversed."""
        first = -self.top if low < -self.largest else -int(self.floor(-low))
        if high > self.largest:
            return first, self.top
        return first, int(self.floor(high)) if closed else -int(self.floor(-high)) - 1

    def rounded(self, x: float) -> float:
        return float(self.value(self.nearest(x))) if np.isfinite(x) else x

    def array(self, values: ArrayLike) -> np.ndarray:
        """Any float64 values in this format, rounded once to nearest."""
        x = np.asarray(values, np.float64)
        finite = np.isfinite(x)
        beyond = self.top + 1 + (np.isnan(x).astype(np.int64) << (self.fraction_bits - 1))
        return self.pack(
            np.where(finite, np.abs(self.nearest(np.where(finite, x, 0))), beyond), np.signbit(x)
        )


FORMATS = {
    format.name: format
    for format in (
        Format("bfloat16", np.dtype(ml_dtypes.bfloat16), 8, 7),
        Format("float16", np.dtype(np.float16), 5, 10),
        Format("float32", np.dtype(np.float32), 8, 23),
        Format("float64", np.dtype(np.float64), 11, 52),
    )
}
DTYPES_16BIT = ("bfloat16", "float16")
FLOATS = (*DTYPES_16BIT, "float32")
"""The dtypes under test, with float32 as a control."""


def widen(x: np.ndarray) -> np.ndarray:
    """An array of any of the formats in float64. Other arrays come back as they are."""
    return FORMATS[x.dtype.name].widen(x) if x.dtype.name in FORMATS else x
