"""Binary floating-point formats as data, and exact rounding of single numbers on the host.

An *ordinal* is a value's signed rank: 0 for zero, 1 for the smallest subnormal, -1 for its negative.
Working on ordinals keeps the host's results the same when flush-to-zero is on.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np
import numpy.typing as npt

Integers = TypeVar("Integers", int, npt.NDArray[np.int64])


@dataclass(frozen=True)
class Format:
    name: str
    exponent_bits: int
    mantissa_bits: int
    specials: Literal["ieee", "nan", "unsigned nan", "none"] = "ieee"
    """The patterns that are no numbers: IEEE's infinities and NaNs; a NaN as the last of each sign; one NaN
    in the place of -0; or none."""

    @property
    def width(self) -> int:
        return 1 + self.exponent_bits + self.mantissa_bits

    @property
    def itemsize(self) -> int:
        """A format of under 8 bits lies in the low bits of a byte."""
        return -(-self.width // 8)

    @property
    def kind(self) -> str:
        """The lanes that hold its patterns."""
        return f"u{8 * self.itemsize}"

    @property
    def has_infinity(self) -> bool:
        return self.specials == "ieee"

    @property
    def has_nan(self) -> bool:
        return self.specials != "none"

    @property
    def has_negative_zero(self) -> bool:
        return self.specials != "unsigned nan"

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - self.has_negative_zero

    @property
    def least_exponent(self) -> int:
        """The smallest subnormal is 2 to this power."""
        return 1 - self.bias - self.mantissa_bits

    @property
    def sign_bit(self) -> int:
        return 1 << (self.width - 1)

    @property
    def top(self) -> int:
        """The pattern and the ordinal of the largest finite value. The next is infinity, or else a NaN."""
        reserved = 1 << self.mantissa_bits if self.has_infinity else self.specials == "nan"
        return self.sign_bit - 1 - reserved

    @property
    def infinity(self) -> int:
        """The pattern and the ordinal of +inf. Larger magnitudes are NaNs."""
        if not self.has_infinity:
            raise ValueError(f"{self.name} has no infinity")
        return self.top + 1

    @property
    def nan(self) -> int:
        if not self.has_nan:
            raise ValueError(f"{self.name} has no NaN")
        return self.top + 1 | self.has_infinity << (self.mantissa_bits - 1)

    @property
    def largest(self) -> float:
        return self.value(self.top)

    @property
    def largest_exponent(self) -> int:
        return (self.top >> self.mantissa_bits) - self.bias

    def is_nan(self, patterns: Integers) -> bool | npt.NDArray[np.bool_]:
        """For unsigned patterns."""
        if not self.has_negative_zero:
            return patterns == self.nan
        return patterns & (self.sign_bit - 1) > self.top + self.has_infinity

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
        """The pattern nearest to `x`, by `cast`'s default rules for overflow. Zeros keep their sign."""
        if math.isnan(x) or (math.isinf(x) and not self.has_infinity):
            return self.nan
        magnitude = (
            self.infinity if math.isinf(x) else min(self.ordinal(abs(x)), self.top + self.has_infinity)
        )
        is_negative = math.copysign(1, x) < 0 and (magnitude or self.has_negative_zero)
        return magnitude | self.sign_bit if is_negative else magnitude


BFLOAT16 = Format("bfloat16", exponent_bits=8, mantissa_bits=7)
FLOAT16 = Format("float16", exponent_bits=5, mantissa_bits=10)
FLOAT32 = Format("float32", exponent_bits=8, mantissa_bits=23)
FLOAT64 = Format("float64", exponent_bits=11, mantissa_bits=52)
FORMATS = {
    fmt.name: fmt
    for fmt in (
        BFLOAT16,
        FLOAT16,
        FLOAT32,
        FLOAT64,
        Format("float8_e5m2", 5, 2),
        Format("float8_e4m3fn", 4, 3, "nan"),
        Format("float8_e4m3fnuz", 4, 3, "unsigned nan"),
        Format("float8_e5m2fnuz", 5, 2, "unsigned nan"),
        Format("float6_e2m3fn", 2, 3, "none"),
        Format("float6_e3m2fn", 3, 2, "none"),
        Format("float4_e2m1fn", 2, 1, "none"),
    )
}


@dataclass(frozen=True)
class BlockFormat:
    """Runs of `size` elements, each with one scale."""

    name: str
    element: Format
    size: int = 32
    scale: Format | None = None
    """None for MX's E8M0: `2**(byte - 127)`, where 255 is NaN."""

    @property
    def per_byte(self) -> int:
        return 8 // self.element.width


BLOCK_FORMATS = {
    blocks.name: blocks
    for blocks in (
        BlockFormat("mxfp8_e4m3", FORMATS["float8_e4m3fn"]),
        BlockFormat("mxfp8_e5m2", FORMATS["float8_e5m2"]),
        BlockFormat("mxfp6_e2m3", FORMATS["float6_e2m3fn"]),
        BlockFormat("mxfp6_e3m2", FORMATS["float6_e3m2fn"]),
        BlockFormat("mxfp4", FORMATS["float4_e2m1fn"]),
        BlockFormat("nvfp4", FORMATS["float4_e2m1fn"], size=16, scale=FORMATS["float8_e4m3fn"]),
    )
}
