"""Float64 functions from Taylor series. Unlike libm's, they vectorise and are the same everywhere.

Each is good to a few units in the last place, and meets no subnormal number.
"""

import math

import numpy as np

from impl.backends.cpu.random.substreams import inlined, joined
from impl.core.formats import FLOAT64

MANTISSA_BITS, BIAS = FLOAT64.mantissa_bits, FLOAT64.bias
MANTISSA_MASK = (1 << MANTISSA_BITS) - 1

_ONE, _ROOT_HALF = FLOAT64.encode(1.0), FLOAT64.encode(math.sqrt(0.5))
_LN2, _LN2_HIGH, _LN2_LOW = 0.6931471805599453, 0.6931471803691238, 1.9082149292705877e-10
# Highest power first.
_ATANH = tuple(2 / k for k in range(19, 0, -2))
_EXP = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_SINE = tuple((-1) ** (k // 2) / math.factorial(k) for k in range(21, 0, -2))


@inlined
def bits_of(x: float) -> int:
    return np.float64(x).view(np.int64)  # type: ignore[return-value]


@inlined
def float_of(bits: int | np.int64) -> float:
    return np.int64(bits).view(np.float64)


@inlined
def unit_interval(high: np.uint32, low: np.uint32) -> float:
    """Exactly `(k + 1/2) / 2**52`, where `k` is the top 52 bits of two words."""
    return float_of(_ONE | np.int64(joined(high, low) >> np.uint64(12))) - (1 - 2.0**-53)


@inlined
def log(x: float) -> float:
    """For a positive, normal `x`."""
    exponent = (bits_of(x) - _ROOT_HALF) >> MANTISSA_BITS
    mantissa = float_of(bits_of(x) - (exponent << MANTISSA_BITS))
    ratio = (mantissa - 1) / (mantissa + 1)
    return np.int32(exponent) * _LN2 + ratio * _polynomial(ratio * ratio, _ATANH)


@inlined
def split_exp(x: float) -> tuple[float, int]:
    """`m` near 1 and `k` with `exp(x) = m * 2**k`, for `-2**20 < x <= 0`."""
    power = np.int32(x * (1 / _LN2) - 0.5)
    return _polynomial(x - power * _LN2_HIGH - power * _LN2_LOW, _EXP), power  # type: ignore[return-value]


@inlined
def sine(x: float) -> float:
    """For `|x| <= pi / 2`."""
    return x * _polynomial(x * x, _SINE)


@inlined
def _polynomial(x: float, coefficients: tuple[float, ...]) -> float:
    total = coefficients[0]
    for index in range(1, len(coefficients)):
        total = total * x + coefficients[index]
    return total
