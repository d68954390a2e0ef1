"""Rounding to a format, in ways that flush-to-zero cannot touch."""

from typing import Final

from impl.core.formats import BFLOAT16, FLOAT32, Format
from impl.maps.lanes import Lane, clamp, maximum, minimum, where

NEAREST: Final = "nearest"
TOWARD_ZERO: Final = "toward_zero"
STOCHASTIC: Final = "stochastic"
MODES = (NEAREST, TOWARD_ZERO, STOCHASTIC)


def unpack(magnitude: Lane, fmt: Format) -> tuple[Lane, Lane]:
    """The significand of a signless pattern, moved to the top of its lane, and its top bit's exponent."""
    field = magnitude >> fmt.mantissa_bits
    binade = maximum(field, 1)
    significand = magnitude - ((binade - 1) << fmt.mantissa_bits)
    return significand << (magnitude.width - 1 - fmt.mantissa_bits), _signed(binade) - fmt.bias


def normalised(significand: Lane, exponent: Lane) -> tuple[Lane, Lane]:
    """The same number with its top bit set, unless it is zero."""
    step = significand.width
    while step := step // 2:
        room = (significand >> (significand.width - step)).equals(0)
        significand = where(room, significand << step, significand)
        exponent = where(room, exponent - step, exponent)
    return significand, exponent


def pack(significand: Lane, exponent: Lane, fmt: Format, mode: str, word: Lane | None = None) -> Lane:
    """Round to a signless pattern. The top bit must be set, unless the result is subnormal.

    Overflow gives the pattern after the largest value's.
    """
    width, kind = significand.width, significand.kind
    field = exponent + fmt.bias
    shift = (maximum(1 - field, 0) + (width - 1 - fmt.mantissa_bits)).view(kind)
    below = (clamp(field, 1, (fmt.top >> fmt.mantissa_bits) + 1) - 1).view(kind) << fmt.mantissa_bits
    truncated = where(significand > 0, below + _shifted_right(significand, shift), 0)
    if mode == TOWARD_ZERO:
        return minimum(truncated, fmt.top)

    fraction = where(
        shift <= width, significand << (width - shift), _shifted_right(significand, shift - width)
    )
    threshold = (1 << (width - 1)) - (truncated & 1)
    if word is not None:
        random_threshold = ~(word.to(kind) << (width - 32))
        threshold = where(truncated < fmt.top, random_threshold, threshold)
    return minimum(where(fraction > threshold, truncated + 1, truncated), fmt.top + 1)


def round_magnitude(magnitude: Lane, fmt: Format, mode: str, word: Lane | None = None) -> Lane:
    """`pack` for a signless float32 pattern. To a narrow format, all float32 subnormals round to zero."""
    if fmt.width > 8 or mode == TOWARD_ZERO:
        return pack(*unpack(magnitude, FLOAT32), fmt, mode, word)
    return _narrow_nearest(magnitude, fmt) if word is None else _narrow_stochastic(magnitude, fmt, word)


def _narrow_nearest(magnitude: Lane, fmt: Format) -> Lane:
    """Adding a power of two whose last place is a step of `fmt` leaves the rounded steps in the low bits."""
    dropped = FLOAT32.mantissa_bits - fmt.mantissa_bits
    least_normal = FLOAT32.encode(fmt.value(1 << fmt.mantissa_bits))
    magnitude = minimum(magnitude, FLOAT32.encode(fmt.value(fmt.top + 1)))
    binade = maximum(magnitude & FLOAT32.infinity, least_normal)
    anchor = binade + (dropped << FLOAT32.mantissa_bits)
    steps = (magnitude.view("f32") + anchor.view("f32")).view("u32") - anchor
    return steps + ((binade - least_normal) >> dropped)


def _narrow_stochastic(magnitude: Lane, fmt: Format, word: Lane) -> Lane:
    """`fixed` is the pattern, with `point` bits of fraction below it."""
    least_field = FLOAT32.bias + 1 - fmt.bias
    field = minimum(magnitude >> FLOAT32.mantissa_bits, least_field)
    fixed = magnitude - ((field - 1) << FLOAT32.mantissa_bits)
    point = FLOAT32.mantissa_bits - fmt.mantissa_bits + least_field - field
    fraction = _shifted_left(fixed, 32 - point) | _shifted_right(fixed, point - 32)
    truncated = _shifted_right(fixed, point)
    rounded = minimum(where(fraction > ~word, truncated + 1, truncated), fmt.top)
    midpoint = FLOAT32.encode((fmt.largest + fmt.value(fmt.top + 1)) / 2)
    return where(magnitude <= midpoint - fmt.top % 2, rounded, fmt.top + 1)


def round_float32(bits: Lane, fmt: Format, mode: str, word: Lane | None = None) -> Lane:
    """`pack` for the pattern of a finite float32, with its sign, by the shortest way to the same bits."""
    if mode == NEAREST and (narrowed := bits.emitter.narrow(bits.view("f32"), fmt)) is not None:
        return narrowed
    magnitude = bits & (FLOAT32.sign_bit - 1)
    if fmt != BFLOAT16:
        return with_sign(round_magnitude(magnitude, fmt, mode, word), bits, fmt)
    if mode != TOWARD_ZERO:
        increment = ((bits >> 16) & 1) + 0x7FFF
        bits += increment if word is None else where(magnitude < fmt.top << 16, word >> 16, increment)
    return bits.emitter.halves(bits)[1]


def nearest(x: Lane, fmt: Format, bounds: tuple[Lane, Lane] | None = None) -> Lane:
    """The pattern nearest to a float32 that is not NaN, within `bounds`.

    The bounds are values of `fmt`, so clamping before and after rounding are the same.
    """
    if fmt != FLOAT32 and (narrowed := x.emitter.narrow(x, fmt, bounds)) is not None:
        return narrowed
    bits = (clamp(x, *bounds) if bounds else x).view("u32")
    return bits if fmt == FLOAT32 else round_float32(bits, fmt, NEAREST)


def sign_of(bits: Lane, fmt: Format) -> Lane:
    """The top bit of a lane, moved to where `fmt` keeps its sign."""
    return (bits >> (bits.width - fmt.width)) & fmt.sign_bit


def with_sign(magnitude: Lane, bits: Lane, fmt: Format) -> Lane:
    """A signless pattern, with the top bit of `bits` as its sign."""
    sign = sign_of(bits, fmt)
    return (sign if fmt.has_negative_zero else where(magnitude > 0, sign, 0)) | magnitude


def _shifted_left(x: Lane, shift: Lane) -> Lane:
    return where(shift < x.width, x << shift, 0)


def _shifted_right(x: Lane, shift: Lane) -> Lane:
    return where(shift < x.width, x >> shift, 0)


def _signed(x: Lane) -> Lane:
    return x.view(f"i{x.width}")
