"""The shortest decimal for a float, in integer arithmetic, so that flush-to-zero cannot change it."""

import math

from impl.core.formats import FLOAT64, Format

_GUARD_BITS = FLOAT64.mantissa_bits + 2
"""Bits kept below a midpoint between two values: enough for half a float64 step."""


def shortest(magnitude: int, fmt: Format) -> tuple[str, int]:
    """The significant digits and the first one's power of ten, for a finite pattern without its sign.

    No decimal with fewer digits reads back as that pattern, and none with as many is closer to it.
    """
    if magnitude == 0:
        return "0", 0
    low, value, high, denominator = _interval(magnitude, fmt)
    power = math.floor(math.log10(value) - math.log10(denominator)) + 1
    unit, scale = denominator * 10 ** max(power, 0), 10 ** max(-power, 0)
    while True:
        count, rest = divmod(value * scale, unit)
        upper_is_closer = 2 * rest + count % 2 > unit
        for candidate in (count + upper_is_closer, count + 1 - upper_is_closer):
            # Above the value's own leading digit, 1e-40 would hide the closer 9e-41.
            if count and low * scale <= candidate * unit <= high * scale:
                return str(candidate).rstrip("0"), power + len(str(candidate)) - 1
        power, scale = power - 1, scale * 10


def _interval(magnitude: int, fmt: Format) -> tuple[int, int, int, int]:
    """Over one denominator: the least number that rounds to the value, the value, and the greatest."""
    below, value, above = (_in_smallest_steps(magnitude + step, fmt) for step in (-1, 0, 1))
    low, high = below + value << _GUARD_BITS, value + above << _GUARD_BITS
    if magnitude % 2:  # Midpoints round to the even neighbour, and so does all that float64 rounds to one.
        low, high = low + _margin(low, fmt), high - _margin(high, fmt)
    return low, value << _GUARD_BITS + 1, high, 1 << fmt.bias + fmt.mantissa_bits + _GUARD_BITS


def _in_smallest_steps(magnitude: int, fmt: Format) -> int:
    steps, exponent = fmt.split(magnitude)
    return steps << exponent - fmt.least_exponent


def _margin(midpoint: int, fmt: Format) -> int:
    return 1 if fmt is FLOAT64 else 1 + (1 << midpoint.bit_length() - _GUARD_BITS)
