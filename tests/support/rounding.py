"""Rounding in exact fractions: slow, and independent of the kernels."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np


def neighbours(x, dtype):
    """The magnitudes at or below and above `|x|`, as if the exponent had no upper limit."""
    info, magnitude = ml_dtypes.finfo(dtype), abs(Fraction(x))
    exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
    exponent -= Fraction(2) ** exponent > magnitude
    step = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    return magnitude // step * step, step


def rounded(x, dtype, rounding, word=None):
    if isinstance(x, float) and (not math.isfinite(x) or x == 0):
        return x
    largest = Fraction(float(ml_dtypes.finfo(dtype).max))
    below, step = neighbours(x, dtype)
    fraction = (abs(Fraction(x)) - below) / step
    if rounding == "toward_zero":
        return math.copysign(min(below, largest), x)
    if rounding == "stochastic" and below < largest:
        up = math.floor(fraction * 2**32) + int(word) >= 2**32
    else:
        up = fraction > 0.5 or (fraction == 0.5 and below / step % 2 == 1)
    magnitude = below + up * step
    return math.copysign(magnitude if magnitude <= largest else math.inf, x)


def as_float64(x):
    with np.errstate(invalid="ignore"):
        return np.asarray(x).astype(np.float64)


def assert_same_values(seen, expected):
    seen, expected = as_float64(seen), as_float64(expected)
    np.testing.assert_array_equal(seen, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(seen)[numbers], np.signbit(expected)[numbers])
