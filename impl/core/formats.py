"""Binary floating-point formats as data, and exact rounding of single numbers on the host.

An *ordinal* is a value's signed rank: 0 for zero, 1 for the smallest subnormal, -1 for its negative.
Working on ordinals keeps the host's results the same when flush-to-zero is on.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import numpy.typing as npt

Integers = TypeVar("Integers", int, npt.NDArray[np.int64])


@dataclass(frozen=True)
class Format:
    name: str
    exponent_bits: int
    mantissa_bits: int

    @property
    def width(self) -> int:
        return 1 + self.exponent_bits + self.mantissa_bits

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    @property
    def least_exponent(self) -> int:
        """The smallest subnormal is 2 to this power."""
        return 1 - self.bias - self.mantissa_bits

    @property
    def sign_bit(self) -> int:
        return 1 << (self.width - 1)

    @property
    def infinity(self) -> int:
        """The pattern and the ordinal of +inf. Larger magnitudes are NaNs."""
        return self.sign_bit - (1 << self.mantissa_bits)

    @property
    def largest(self) -> float:
        return self.value(self.infinity - 1)

    def ordinal(self, x: float, to_integer: Callable[[float], int] = round) -> int:
        """Round a finite `x` with `round` (ties to even), `math.floor` or `math.ceil`."""
        if x == 0:
            return 0
        binade = max(math.frexp(x)[1] - 2 + self.bias, 0)
        steps = to_integer(math.ldexp(x, -self.least_exponent - binade))
        below = binade << self.mantissa_bits
        return steps + below if x > 0 else steps - below

    def split(self, ordinal: Integers) -> tuple[Integers, Integers]:
        """The integers `m` and `e` for which the value is `m * 2**e`."""
        field = abs(ordinal) >> self.mantissa_bits
        binade = field - (field > 0)
        steps = abs(ordinal) - (binade << self.mantissa_bits)
        return steps - 2 * steps * (ordinal < 0), binade + self.least_exponent

    def value(self, ordinal: int) -> float:
        return math.ldexp(*self.split(ordinal))

    def pattern(self, ordinal: int) -> int:
        return self.sign_bit | -ordinal if ordinal < 0 else ordinal

    def encode(self, x: float) -> int:
        """The pattern nearest to `x`. Zeros keep their sign, and overflow gives infinity."""
        if math.isnan(x):
            return self.infinity | 1 << (self.mantissa_bits - 1)
        magnitude = self.infinity if math.isinf(x) else min(self.ordinal(abs(x)), self.infinity)
        return magnitude | self.sign_bit if math.copysign(1, x) < 0 else magnitude


BFLOAT16 = Format("bfloat16", exponent_bits=8, mantissa_bits=7)
FLOAT16 = Format("float16", exponent_bits=5, mantissa_bits=10)
FLOAT32 = Format("float32", exponent_bits=8, mantissa_bits=23)
FLOAT64 = Format("float64", exponent_bits=11, mantissa_bits=52)
FORMATS = {fmt.name: fmt for fmt in (BFLOAT16, FLOAT16, FLOAT32, FLOAT64)}
